"""`ModelSpec`: a network's architecture and inputs, as a checkpoint records them."""

import functools
import itertools
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import AfterValidator, Field, InstanceOf

from tron_agents._networks.foveal import foveal_size, foveate
from tron_agents._networks.graph import GraphNetwork, layer_sizes
from tron_agents._networks.mlp import MAX_LAYERS, Mlp
from tron_agents._storage.schema import StrictModel
from tron_agents._user_code.functions import FunctionName, short_name
from tron_env import BatchEnv, InputError, Position
from tron_env._core.batch_env import engine_of
from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import View
from tron_env._core.position import game_of, record_of
from tron_env._jit import Array
from tron_env._util.errors import error_context

Width = Annotated[int, Field(ge=1, le=8192)]


class NetworkConfig(StrictModel):
    kind: Literal["mlp", "foveal", "conv", "graph", "gru", "lstm"] = "mlp"
    hidden: Annotated[list[Width], Field(min_length=1, max_length=MAX_LAYERS - 1)] = [128, 64]
    channels: Annotated[int, Field(ge=1, le=512)] = 32
    blocks: Annotated[int, Field(ge=0, le=40)] = 2
    bounded: bool = False  # whether the value is z / (1 + |z|) rather than z
    factory: InstanceOf[str] | None = None  # a user's, which replaces all the above


def _check_shape(shape: list[int]) -> list[int]:
    if not shape or min(shape) < 1 or math.prod(shape) >= 2**31:
        raise ValueError("it is empty or too large")
    return shape


class InputSpace(StrictModel):
    """The result of a user's observation function, so that the network loads without it."""

    shape: Annotated[list[int], Field(max_length=32), AfterValidator(_check_shape)]
    high: Literal[1, 255] | None = None  # of uint8, or else it is float32


class ModelSpec(StrictModel):
    """What an agent needs beside the weights: the network's architecture, and its inputs."""

    agent: Literal["policy", "neural"]
    observation: InstanceOf[str]  # a built-in one, or the name of a user's function
    actions: str
    network: NetworkConfig
    example: str  # a position of the game, size and players that it was trained on
    inputs: InputSpace | None = None  # only for a function
    scale: Annotated[float, Field(gt=0, le=1)] | None = (
        None  # by which a built-in network multiplies
    )

    @classmethod
    def of(
        cls,
        agent: Literal["policy", "neural"],
        network: NetworkConfig,
        env: BatchEnv,
        name: str | None,
    ) -> Self:
        """For training in `env`, whose observation has this `name` in the recipe."""
        view = engine_of(env).view
        high: Any = int(view.high) if view.dtype == np.uint8 else None
        return cls(
            agent=agent,
            observation=name if name and view.function else view.observation,
            actions=view.actions,
            network=NetworkConfig.model_validate_json(network.model_dump_json()),
            example=env.position(0).to_text(),
            inputs=InputSpace(shape=list(view.shape), high=high) if view.function else None,
            scale=1 / view.high if view.observation == "pixels" and not network.factory else None,
        )

    @property
    def runs_in_numba(self) -> bool:
        return self.network.kind in ("mlp", "foveal") and not self.network.factory

    @property
    def is_graph(self) -> bool:
        return self.network.kind == "graph" and not self.network.factory

    @property
    def format(self) -> int:
        is_old_kind = self.network.kind in ("mlp", "conv")
        return 1 if is_old_kind and not (self.network.factory or self.inputs or self.scale) else 2

    def signature(self) -> str:
        """What two runs must have in common for one to start from the weights of the other."""
        inputs = (
            f"{short_name(self.observation) if self.inputs else self.observation}, {self.actions}"
        )
        if self.network.factory:
            return f"{inputs}, the network {short_name(self.network.factory)}"
        shape = self.view().shape[:1] if self.network.kind == "conv" else self.view().shape
        return f"{inputs}, inputs {shape}, {self.network.model_dump(exclude={'factory'})}"

    def spaces(self) -> tuple[Box, Discrete[Any]]:
        return self.view().space(), Discrete(len(game_of(self.position()).action_names))

    def position(self) -> Position:
        return Position.from_text(self.example)

    def view(self) -> View:
        """With a user's function that has not been confirmed, it only describes the inputs."""
        example = self.position()
        view_of = functools.partial(game_of(example).checked_view, record_of(example))
        if isinstance(self.observation, FunctionName):
            return view_of(self.observation.function, self.actions)
        if self.inputs is None:
            return view_of(self.observation, self.actions)
        view = replace(view_of(None, self.actions), shape=tuple(self.inputs.shape))
        if self.inputs.high:
            return replace(view, dtype=np.uint8, low=0, high=self.inputs.high)
        return replace(view, dtype=np.float32, low=-np.inf, high=np.inf)

    def board_graph(self) -> BoardGraph:
        example = self.position()
        game = game_of(example)
        with error_context("network.kind 'graph'"):
            if self.inputs:
                raise InputError("it needs one of the game's own observations, not a function")
            if not self.network.blocks:
                raise InputError("it needs network.blocks of 1 or more")
            view = self.view()
            graph = game.board_graph(record_of(example), view)
            last_input = max(graph.point_inputs.max(), graph.global_inputs.max())
            if last_input >= view.size or graph.terms[:, 0].max() >= len(game.action_names):
                raise InputError(f"{game.name} lists an input or an action that it does not have")
        return graph

    def dense_inputs(self) -> int:
        """The inputs of an MLP's first layer."""
        view = self.view()
        if self.network.kind != "foveal":
            return view.size
        if self.inputs or not view.observation.startswith("ego"):
            raise InputError("network.kind 'foveal' needs the observation 'ego' of Tron")
        if self.agent != "policy":
            raise InputError("network.kind 'foveal' is for policies; for `neural` use 'mlp'")
        return foveal_size(view.shape)

    def layer_sizes(self) -> dict[str, tuple[int, int]]:
        """The inputs and outputs of each linear layer of an MLP or a graph network, by name."""
        config = self.network
        if self.is_graph:
            return layer_sizes(self.board_graph(), config.channels, config.blocks, config.hidden)
        pairs = itertools.pairwise([self.dense_inputs(), *config.hidden])
        sizes = {f"trunk.{2 * k}": pair for k, pair in enumerate(pairs)}
        actions = int(self.spaces()[1].n)
        return {**sizes, "value": (config.hidden[-1], 1), "policy": (config.hidden[-1], actions)}

    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """Those of an MLP or a graph network."""
        prefix = "layers." if self.is_graph else ""
        shapes: dict[str, tuple[int, ...]] = {}
        for name, (inputs, outputs) in self.layer_sizes().items():
            shapes[f"{prefix}{name}.weight"] = outputs, inputs
            shapes[f"{prefix}{name}.bias"] = (outputs,)
        if self.is_graph:
            shapes["embedding"] = len(self.board_graph().point_inputs), self.network.channels
        return shapes

    def graph_network(self, weights: Mapping[str, Array]) -> GraphNetwork:
        config = self.network
        actions = int(self.spaces()[1].n)
        return GraphNetwork(weights, self.board_graph(), config.blocks, len(config.hidden), actions)

    def mlp(self, weights: Mapping[str, Array]) -> Mlp:
        """The network for numba. For a search it has only the value head."""
        if self.scale:
            weights = {**weights, "trunk.0.weight": self.scale * weights["trunk.0.weight"]}
        encoder = foveate if self.network.kind == "foveal" else None
        return Mlp(weights, len(self.network.hidden), self.agent == "policy", encoder)
