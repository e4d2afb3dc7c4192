"""`Turns`: the seats that an agent is asked to act for, in a position or in a batch."""

from dataclasses import dataclass

import numpy as np

from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.batch_env import engine_of
from tron_env._core.engine import Engine
from tron_env._core.game import Game
from tron_env._core.position import check_seat, game_of, record_of
from tron_env._core.states import Layout, active_pairs, layout_of, wrap_records
from tron_env._jit import Array
from tron_env._util.validate import check_array


@dataclass(frozen=True)
class Turns:
    """B active seats. Their action mode is that of the `engine`, and without one absolute."""

    states: States
    pairs: Array  # int [B, 2]: a game and a seat
    engine: Engine | None = None
    is_single: bool = False  # whether `act` was called, which may go on with an earlier game

    @staticmethod
    def in_batch(batch: BatchEnv | States, seats: Array | None) -> "Turns":
        """The active ones of `seats` (bool [N, P]), or all that are active."""
        if isinstance(batch, States):
            states, engine = batch, None
        elif isinstance(batch, BatchEnv):
            engine = engine_of(batch)
            engine.check_started()
            states = engine.states
        else:
            raise InputError(f"a batch is a BatchEnv or States, not {type(batch).__name__}")
        shape = len(states), states.players
        wanted = np.ones(shape, bool) if seats is None else check_array("seats", seats, shape, bool)
        return Turns(states, active_pairs(states, wanted), engine)

    @staticmethod
    def single(position: Position, seat: int) -> "Turns":
        if not isinstance(position, Position):
            raise InputError(f"agents act on a Position, not on {type(position).__name__}")
        if check_seat(position, seat) not in position.active:
            raise InputError(f"seat {seat} does not act now; the active ones are {position.active}")
        record = record_of(position)
        states = wrap_records(Layout(game_of(position), record), record)
        return Turns(states, np.array([[0, int(seat)]]), is_single=True)

    @property
    def game(self) -> Game:
        return layout_of(self.states).game

    def position(self, game: int) -> Position:
        return self.engine.position(game) if self.engine else self.states[game]

    def to_mode(self, actions: Array) -> Array:
        """Absolute actions [B] or [B, K], in their action mode."""
        return self.engine.to_view(self.pairs, actions) if self.engine else actions

    def per_action(self, values: Array) -> Array:
        """[B, A] by absolute action, in the order of their action mode."""
        if not self.engine or self.engine.view.actions == self.engine.game.action_modes[0]:
            return values
        ordered = np.empty_like(values)
        np.put_along_axis(ordered, self.to_mode(np.indices(values.shape)[1]), values, 1)
        return ordered

    def scatter(self, values: Array) -> Array:
        """[N, P, ...] from `values` [B, ...], with zeros for the other seats."""
        full = np.zeros((len(self.states), self.states.players, *values.shape[1:]), values.dtype)
        full[self.pairs[:, 0], self.pairs[:, 1]] = values
        return full
