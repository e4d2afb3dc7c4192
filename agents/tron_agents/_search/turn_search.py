"""A game's own search over whole turns: for `neural`, and as self-play for `treestrap`."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from tron_agents._networks.mlp import Mlp
from tron_agents._networks.model import Model
from tron_agents._search.budget import Budget
from tron_env._jit import Array


class TreeGames(NamedTuple):
    positions: int  # It plays whole games until it has so many.
    nodes: int  # for each search
    explore: float  # the share of moves that are drawn at random
    inner: float  # the share of a tree's inner nodes that are kept
    td_lambda: float


class TurnSearch(ABC):
    observation: str  # the one-hot inputs of its network
    position: np.dtype[Any]

    def can_evaluate(self, model: Model) -> bool:
        return model.view.observation == self.observation

    @abstractmethod
    def init_search(self, budget: Budget, network: Mlp, plans: Array) -> tuple[Array, Any]:
        """The bot and the memory of `neural`.

        Unless the int64 table `plans` is empty, it searches only at the first step of a turn.
        """

    @abstractmethod
    def play(self, network: Mlp, starts: Array, games: TreeGames, seed: int) -> tuple[Array, Array]:
        """Positions [B] in its own format, and their values [B] for the seat to move.

        Each game begins from one of the states `starts`.
        """

    @abstractmethod
    def inputs(self, positions: Array) -> tuple[Array, Array]:
        """The int32 indices of the inputs that are set, and each position's offset [B + 1]."""
