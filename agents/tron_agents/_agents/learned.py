"""Agents that play by a network: one of their own, or else the shipped one for each game."""

import copy
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tron_agents._core.built_in import BuiltIn
from tron_agents._networks.graph import GraphNetwork
from tron_agents._networks.mlp import Mlp
from tron_agents._networks.shipped import VERSION, shipped_files
from tron_agents._networks.torch_network import TorchNetwork
from tron_env import InputError, States
from tron_env._core.game import Game, View
from tron_env._core.position import game_of, record_of
from tron_env._core.states import Layout, layout_of, records_of, wrap_records
from tron_env._util.validate import check_int

if TYPE_CHECKING:
    from tron_agents._networks.spec import ModelSpec

Network = Mlp | GraphNetwork | TorchNetwork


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
    _version: int | None = None  # of the shipped weights, if one was asked for

    def set_version(self, version: int | None) -> None:
        self._version = None if version is None else check_int("version", version, 1, VERSION)

    def pinned(self, version: int) -> Self:
        """A copy that plays this version of the shipped weights, unless it names other weights."""
        agent = copy.copy(self)
        agent.set_version(self._version or version)
        return agent

    def with_network(self, network: Network, spec: "ModelSpec") -> Self:
        """With this network in place of the shipped ones."""
        if self._version is not None:
            raise InputError("version chooses among the shipped weights; leave it out for a run")
        self._own = Model(network, spec)
        self.set_trained_for(self._own.example)
        self.radius = self._own.view.radius
        return self

    def plays(self, game: str) -> bool:
        return super().plays(game) if self._own else game in self.shipped_files()

    def shipped_files(self) -> Mapping[str, Path]:
        """The weights that it plays each game with; none if it has a network of its own."""
        return {} if self._own else shipped_files(self._kind, self._version or VERSION)

    def _model(self, game: Game) -> Model:
        model = self._own or _shipped(self._kind, self._version or VERSION, game.name)
        if game.name != model.example.game:
            raise InputError(f"it was trained for {model.example.game}; play that, not {game.name}")
        return model


@functools.cache
def _shipped(kind: str, version: int, game: str) -> Model:
    # Other bots start faster without pydantic.
    from tron_agents._networks.checkpoint import Checkpoint

    if game not in (files := shipped_files(kind, version)):
        if game in shipped_files(kind):
            raise InputError(f"version {version} has no weights for {game}; leave out version")
        raise InputError(
            f"its shipped weights are for {', '.join(sorted(files))}, not for {game}; "
            "make your own with `tron train`"
        )
    checkpoint = Checkpoint(files[game])
    spec = checkpoint.spec
    return Model(checkpoint.graph_network() if spec.is_graph else checkpoint.mlp(), spec)
