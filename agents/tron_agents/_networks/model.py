"""`Model`: a network, with what it observes and what its outputs mean."""

import functools
from dataclasses import dataclass

import numpy as np

from tron_agents._networks.network import Network, NetworkOutput, State
from tron_env import InputError, Position, States
from tron_env._core.game import View
from tron_env._core.hooks import potential
from tron_env._core.options import Observation
from tron_env._core.position import game_of, record_of
from tron_env._core.states import Layout, layout_of, records_of, wrap_records
from tron_env._jit import Array, kernel
from tron_env._util.validate import check_array

_LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    observation: Observation | None = None  # by default the game's first
    actions: str | None = None
    example: Position | None = None  # of the game that it was trained for, if that is known
    any_board: bool = True  # whether it takes planes of every size
    has_policy: bool = True
    # The value is the game's return less the potential times this. None if it is of another reward.
    shaping: float | None = 0.0
    digest: str | None = None  # of its weights, if they came from a checkpoint or a learner

    @functools.cached_property
    def view(self) -> View:
        """In the game that it was trained for."""
        return self._layout.view(self.observation, self.actions)

    def view_in(self, states: States) -> View:
        return layout_of(states).view(self.observation, self.actions)

    def fit(self, states: States) -> States:
        """The states in a size that the network takes."""
        if self.example is None:
            return states
        view = self.view
        if (view.whole_board or view.radius) and states.players != self.example.players:
            raise InputError(f"it observes {self.example.players} players; play with as many")
        if not view.whole_board or self.any_board:
            return states
        layout = self._layout
        try:
            return wrap_records(layout, layout.fit(layout.game, records_of(states)))
        except InputError as error:
            if view.function and self.view_in(states).shape == view.shape:
                return states  # The user's function has one shape for all boards.
            raise InputError(f"it has a network of a fixed size: {error}") from None

    def predict(self, states: States, obs: Array, state: State = ()) -> NetworkOutput:
        """For observations [B, ...] of `states`. The logits are float32 and finite."""
        layout = layout_of(states)
        output = self.network(obs, state, layout.threads)
        shape = len(obs), len(layout.game.action_names)
        return output._replace(logits=_finite("its logits", output.logits, shape))

    def check_value(self) -> None:
        """Refuse a value that a search cannot turn into the game's."""
        if self.shaping is None:
            raise InputError(
                "its value predicts its own reward and not the game's result, so a search cannot "
                "use it; train a built-in network, which learns both"
            )

    def game_values(self, output: NetworkOutput, states: States, pairs: Array) -> Array:
        """[B] the return that each (game, seat) in `pairs` can expect."""
        if output.value is None:
            raise InputError("its network must return (logits, value)")
        values = _finite("its value", output.value, (len(pairs),))
        if self.shaping:
            _add_potentials(records_of(states), pairs, self.shaping, values)
        return values

    @functools.cached_property
    def _layout(self) -> Layout:
        assert self.example
        return Layout(game_of(self.example), record_of(self.example))


def _finite(what: str, output: object, shape: tuple[int, ...]) -> Array:
    """A copy, with the largest numbers in place of infinite ones."""
    array = check_array(what, output, shape, np.float32)
    if np.isnan(array).any():
        raise InputError(f"its network returned NaN in {what}")
    return array.clip(-_LARGEST, _LARGEST, out=array)


@kernel
def _add_potentials(states: Array, pairs: Array, weight: float, values: Array) -> None:
    for k in range(len(pairs)):
        values[k] += weight * potential(states[pairs[k, 0]], pairs[k, 1])
