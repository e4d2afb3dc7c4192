"""The base of batched agents that remember their game: recurrent networks and frame stacks."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from tron_agents._core.built_in import Batched
from tron_agents._core.turns import Turns
from tron_env import BatchEnv, Position, States
from tron_env._core.engine import Engine
from tron_env._jit import Array

Memory = tuple[Array, ...]  # each [B, ...], with a row for each (game, seat)


class Stateful(Batched):
    """Keeps a row of memory for each (game, seat), and still acts for all its games in one call.

    In a `BatchEnv` a row lasts as long as its game. For `act` it lasts until `on_start` for that
    seat. `States` have no past, so there each action starts from the initial memory.
    """

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        self._by_engine: WeakKeyDictionary[Engine, _Table] = WeakKeyDictionary()
        self._by_seat: dict[int, Memory] = {}

    def initial_memory(self, states: States, count: int) -> Memory:
        """New arrays, with `count` rows for the start of a game. Empty if it remembers nothing."""
        raise NotImplementedError

    def select_with_memory(
        self, states: States, pairs: Array, rng_keys: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        """`select_actions`, with the memory before and after."""
        raise NotImplementedError

    def select_actions(self, states: States, pairs: Array, rng_keys: Array) -> Array:
        memory = self.initial_memory(states, len(pairs))
        return self.select_with_memory(states, pairs, rng_keys, memory)[0]

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        self._by_seat.pop(seat, None)

    def act_batch(self, env: BatchEnv | States, seats: Array | None = None) -> Array:
        turns = Turns.in_batch(env, seats)
        return turns.scatter(self.answer(turns) if turns.engine else super().answer(turns))

    def answer(self, turns: Turns) -> Array:
        states, pairs, engine = turns.states, turns.pairs, turns.engine
        table = self._by_engine.get(engine) if engine else None
        first = () if table else self.initial_memory(states, 1)
        if not (table or first) or not len(pairs):
            return super().answer(turns)
        keys = self._rng_keys(turns)
        if engine is None:
            seat = int(pairs[0, 1])
            memory = self._by_seat.get(seat, first)
            actions, self._by_seat[seat] = self.select_with_memory(states, pairs, keys, memory)
            return actions
        if table is None:
            table = self._by_engine[engine] = _Table(len(states) * states.players, first)
        rows = pairs[:, 0] * states.players + pairs[:, 1]
        if len(new := table.advance(rows, engine.origins["serial"][pairs[:, 0]], keys)):
            table.restart(new, self.initial_memory(states, len(new)))
        actions, memory = self.select_with_memory(states, pairs, keys, table.load(rows))
        table.store(rows, memory)
        return turns.to_mode(actions)

    def __getstate__(self) -> dict[str, Any]:
        """A copy of an environment with this opponent goes on with a copy of its memory."""
        return {**vars(self), "_by_engine": list(self._by_engine.items())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _by_engine=WeakKeyDictionary(state["_by_engine"]))


class _Table:
    """The memory in one batch, from before and after each row's last action.

    So a seat that is asked twice in one step, as by a referee after a fault, advances once.
    """

    def __init__(self, size: int, like: Memory) -> None:
        self._parts = [np.zeros((2 * size, *part.shape[1:]), part.dtype) for part in like]
        self._before = 2 * np.arange(size)  # an index into the parts; that of "after" is this ^ 1
        self._serials = np.full(size, -1)
        self._step_keys = np.zeros(size, np.int64)

    def advance(self, rows: Array, serials: Array, step_keys: Array) -> Array:
        """Returns the rows in a new game. Serials change with each game, keys with each step."""
        new_game = self._serials[rows] != serials
        self._before[rows] ^= self._step_keys[rows] != step_keys
        self._serials[rows] = serials
        self._step_keys[rows] = step_keys
        return np.asarray(rows[new_game])

    def restart(self, rows: Array, initial: Memory) -> None:
        self._write(self._before[rows], initial)

    def load(self, rows: Array) -> Memory:
        return tuple(part.take(self._before[rows], axis=0) for part in self._parts)

    def store(self, rows: Array, memory: Memory) -> None:
        self._write(self._before[rows] ^ 1, memory)

    def _write(self, indices: Array, memory: Memory) -> None:
        for part, values in zip(self._parts, memory, strict=True):
            part[indices] = values
