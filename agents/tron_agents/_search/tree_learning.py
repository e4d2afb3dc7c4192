"""What the method `treestrap` needs of a game: self-play that labels the nodes of its searches."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from tron_agents._networks.mlp import Mlp
from tron_env._jit import Array


class TreeGames(NamedTuple):
    positions: int  # It plays whole games until it has so many.
    nodes: int  # for each search
    explore: float  # the share of moves that are drawn by their visits
    inner: float  # the share of a tree's inner nodes that are kept
    td_lambda: float


class TreeLabeller(ABC):
    observation: str  # one-hot inputs, with which `neural` searches whole turns
    position_bytes: int

    @abstractmethod
    def play(self, network: Mlp, starts: Array, games: TreeGames, seed: int) -> tuple[Array, Array]:
        """Positions [B] in its own format, and their values [B] for the seat to move.

        Each game begins from one of the states `starts`.
        """

    @abstractmethod
    def inputs(self, positions: Array) -> tuple[Array, Array]:
        """The int32 indices of the inputs that are set, and each position's offset [B + 1]."""
