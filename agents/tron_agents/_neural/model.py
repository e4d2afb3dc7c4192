"""Agents that play by a network: one of their own, or else the shipped one for each game."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tron_agents._core.built_in import BuiltIn
from tron_agents._core.mlp import Mlp
from tron_agents._core.torch_network import TorchNetwork
from tron_env import InputError, States
from tron_env._internal import (
    Game,
    Layout,
    View,
    game_of,
    layout_of,
    record_of,
    records_of,
    wrap_records,
)

if TYPE_CHECKING:
    from tron_agents._neural.checkpoint import ModelSpec

SHIPPED = Path(__file__).parents[1] / "weights"  # AGENT-GAME.safetensors
Network = Mlp | TorchNetwork


class Model:
    """A network with its observation and action mode."""

    def __init__(self, network: Network, spec: "ModelSpec") -> None:
        self.network = network
        self.spec = spec
        self.example = spec.position()
        self.view = spec.view()
        self._layout = Layout(game_of(self.example), record_of(self.example))

    def view_in(self, states: States) -> View:
        return layout_of(states).view(
            self.view.function or self.view.observation, self.view.actions
        )

    def fit(self, states: States) -> States:
        """The states in a size that the network takes."""
        has_planes = self.view.whole_board or self.view.radius
        if has_planes and states.players != self.example.players:
            raise InputError(f"it observes {self.example.players} players; play with as many")
        if not self.view.whole_board or self.spec.network.kind == "conv":
            return states
        layout = self._layout
        try:
            return wrap_records(layout, layout.fit(layout.game, records_of(states)))
        except InputError as error:
            if self.view.function and self.view_in(states).shape == self.view.shape:
                return states  # The user's function has one shape for all boards.
            raise InputError(f"it has a network of a fixed size: {error}") from None


class Learned(BuiltIn):
    _kind: str  # its name among the shipped weights
    _own: Model | None = None

    def with_network(self, network: Network, spec: "ModelSpec") -> Self:
        """With this network in place of the shipped ones."""
        self._own = Model(network, spec)
        self.set_trained_for(self._own.example)
        self.radius = self._own.view.radius
        return self

    def plays(self, game: str) -> bool:
        return super().plays(game) if self._own else game in _shipped_games(self._kind)

    def _model(self, game: Game) -> Model:
        model = self._own or _shipped(self._kind, game.name)
        if game.name != model.example.game:
            raise InputError(f"it was trained for {model.example.game}; play that, not {game.name}")
        return model


def _shipped_games(kind: str) -> list[str]:
    return [file.stem.removeprefix(f"{kind}-") for file in sorted(SHIPPED.glob(f"{kind}-*"))]


@functools.cache
def _shipped(kind: str, game: str) -> Model:
    # Other bots start faster without pydantic.
    from tron_agents._neural.checkpoint import Checkpoint

    if game not in (games := _shipped_games(kind)):
        raise InputError(
            f"its shipped weights are for {' and '.join(games)}, not for {game}; "
            "make your own with `tron train`"
        )
    checkpoint = Checkpoint(SHIPPED / f"{kind}-{game}.safetensors")
    return Model(checkpoint.mlp(), checkpoint.spec)
