"""`ModelSpec`: a network's architecture, inputs and outputs, as a checkpoint records them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import AfterValidator, Field

from tron_agents._networks.foveal import foveal_size
from tron_agents._networks.mlp import MAX_LAYERS
from tron_agents._storage.schema import StrictModel
from tron_agents._user_code.code_ref import CodeRef
from tron_env import BatchEnv, InputError, Position
from tron_env._core.batch_env import engine_of
from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import View
from tron_env._core.position import game_of, record_of
from tron_env._core.states import Layout
from tron_env._util.errors import error_context

Factory = Callable[[Box, Discrete[Any]], Any]  # a user's, which makes a torch module
Width = Annotated[int, Field(ge=1, le=8192)]


class NetworkConfig(StrictModel):
    kind: Literal["mlp", "foveal", "conv", "graph", "gru", "lstm"] = "mlp"
    """One of the built-in networks."""
    hidden: Annotated[list[Width], Field(min_length=1, max_length=MAX_LAYERS - 1)] = [128, 64]
    """The dense layers."""
    channels: Annotated[int, Field(ge=1, le=512)] = 32
    """The features of each cell or point, in `conv` and `graph`."""
    blocks: Annotated[int, Field(ge=0, le=40)] = 2
    """Their residual blocks, or rounds of message passing."""
    bounded: bool = False
    """Whether the value is squashed into (-1, 1). A new `expert` or `treestrap` run has `true`."""
    factory: CodeRef | None = None
    """Your own network, as `py:FILE.py:name`, in place of the other keys."""

    def unused_keys(self) -> dict[str, str]:
        """The keys that have no effect on this network, each with the reason."""
        if self.factory:
            return {key: "the factory makes the network" for key, _ in self if key != "factory"}
        if self.kind in ("conv", "graph"):
            return {}
        return dict.fromkeys(["channels", "blocks"], "it is for the kind conv or graph")


def _check_shape(shape: list[int]) -> list[int]:
    if not shape or min(shape) < 1 or math.prod(shape) >= 2**31:
        raise ValueError("it is empty or too large")
    return shape


class InputSpace(StrictModel):
    """The result of a user's observation function, so that the network loads without it."""

    shape: Annotated[list[int], Field(max_length=32), AfterValidator(_check_shape)]
    high: Literal[1, 255] | None = None  # of uint8, or else it is float32


class ModelSpec(StrictModel):
    """What an agent needs beside the weights. Code is named, and is loaded only by a user."""

    agent: Literal["policy", "neural"]
    observation: str | CodeRef  # a built-in one, or a user's function
    observation_version: int = 1
    actions: str
    network: NetworkConfig
    example: str  # a position of the game, size and players that it was trained on
    inputs: InputSpace | None = None  # only for a function
    scale: Annotated[float, Field(gt=0, le=1)] | None = None  # for a built-in network's inputs
    # The value head predicts the game's return or the sum of another reward, less the potential
    # times `shaping`.
    value: Literal["return", "reward"] = "return"
    shaping: float = 0.0

    @classmethod
    def of(cls, network: NetworkConfig, env: BatchEnv, name: object, **more: Any) -> Self:
        """For training in `env`, with the user's observation `name` if it has one."""
        view = engine_of(env).view
        high: Any = int(view.high) if view.dtype == np.uint8 else None
        return cls(
            observation=name if isinstance(name, CodeRef) else view.observation,
            observation_version=view.version,
            actions=view.actions,
            network=network,
            example=env.position(0).to_text(),
            inputs=InputSpace(shape=list(view.shape), high=high) if view.function else None,
            scale=1 / view.high if view.observation == "pixels" and not network.factory else None,
            **more,
        )

    @property
    def takes_any_board(self) -> bool:
        """Whether the network takes planes of every size."""
        return self.network.kind == "conv" and not self.network.factory

    def signature(self) -> str:
        """What two runs must have in common for one to start from the weights of the other."""
        observation = getattr(self.observation, "name", self.observation)
        inputs = f"{observation} (version {self.observation_version}), {self.actions}"
        if self.network.factory:
            return f"{inputs}, the network {self.network.factory.name}"
        shape = self.view().shape[:1] if self.takes_any_board else self.view().shape
        return f"{inputs}, inputs {shape}, {self.network.model_dump(exclude={'factory'})}"

    @property
    def factory(self) -> Factory | None:
        return self.network.factory.function if self.network.factory else None

    def num_actions(self) -> int:
        return len(game_of(self.position()).action_names)

    def spaces(self) -> tuple[Box, Discrete[Any]]:
        return self.view().space(), Discrete(self.num_actions())

    def position(self) -> Position:
        return Position.from_text(self.example)

    def view(self) -> View:
        """For a user's function, it only describes the inputs."""
        example = self.position()
        layout = Layout(game_of(example), record_of(example))
        if self.inputs is None:
            return layout.view(str(self.observation), self.actions)
        view = replace(layout.view(None, self.actions), shape=tuple(self.inputs.shape))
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
        return foveal_size(view.shape)
