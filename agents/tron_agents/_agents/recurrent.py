"""What recurrent networks and frame stacks remember of each game."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tron_agents._core.turns import Turns
from tron_agents._networks.network import State
from tron_env._core.engine import Engine
from tron_env._jit import Array


class RecurrentStates:
    """A row of state for each (game, seat), so that one agent acts for all its games in one call.

    In a `BatchEnv` a row lasts as long as its game. For `act` it lasts until the seat's `restart`.
    `States` have no past, so there each action starts from the initial state.
    """

    def __init__(self) -> None:
        self._by_engine: WeakKeyDictionary[Engine, _Table] = WeakKeyDictionary()
        self._by_seat: dict[int, State] = {}

    def restart(self, seat: int) -> None:
        self._by_seat.pop(seat, None)

    def load(self, turns: Turns, initial: Callable[[int], State]) -> State:
        """The state before these turns. `initial` makes so many rows for the start of a game."""
        engine = turns.engine
        if engine is None:
            kept = self._by_seat.get(int(turns.pairs[0, 1])) if turns.is_single else None
            return kept or initial(len(turns.pairs))
        if engine not in self._by_engine:
            if not (like := initial(1)):
                return ()
            self._by_engine[engine] = _Table(engine.actions.shape, like)
        return self._by_engine[engine].load(engine, turns.pairs, initial)

    def store(self, turns: Turns, state: State) -> None:
        """The state after the turns of the last `load`."""
        if state and turns.engine:
            self._by_engine[turns.engine].store(turns.pairs, state)
        elif turns.is_single:
            self._by_seat[int(turns.pairs[0, 1])] = state

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an environment with this opponent goes on with a copy of its state."""
        return {**vars(self), "_by_engine": list(self._by_engine.items())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _by_engine=WeakKeyDictionary(state["_by_engine"]))


class _Table:
    """The states in one batch, from before and after each seat's last action.

    So a seat that is asked twice in one step, as by a referee after a fault, advances once.
    """

    def __init__(self, seats: tuple[int, ...], like: State) -> None:
        size = int(np.prod(seats))
        self._parts = [np.zeros((2 * size, *part.shape[1:]), part.dtype) for part in like]
        self._before = 2 * np.arange(size).reshape(seats)  # a row of the parts; "after" is this ^ 1
        self._serials = np.full(seats, -1)  # They change with each game.
        self._step_keys = np.zeros(seats, np.int64)  # They change with each step.

    def load(self, engine: Engine, pairs: Array, initial: Callable[[int], State]) -> State:
        seats = pairs[:, 0], pairs[:, 1]
        serials = engine.origins["serial"][pairs[:, 0]]
        step_keys = engine.rng_keys(0, pairs)
        self._before[seats] ^= self._step_keys[seats] != step_keys
        rows = self._before[seats]
        if len(new := rows[self._serials[seats] != serials]):
            self._write(new, initial(len(new)))
        self._serials[seats] = serials
        self._step_keys[seats] = step_keys
        return tuple(part.take(rows, axis=0) for part in self._parts)

    def store(self, pairs: Array, state: State) -> None:
        self._write(self._before[pairs[:, 0], pairs[:, 1]] ^ 1, state)

    def _write(self, rows: Array, state: State) -> None:
        for part, values in zip(self._parts, state, strict=True):
            part[rows] = values
