"""Agents that play by a network: one of their own, or else the shipped one for each game."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tron_agents._agent import Agent
from tron_env import InputError
from tron_env._game import Game
from tron_env._jit import Array

if TYPE_CHECKING:
    from tron_agents._checkpoint import Needs

SHIPPED = Path(__file__).parent / "weights"  # AGENT-GAME.safetensors
Forward = Callable[[Array], Array]  # from observations [B, ...] to the value and logits [B, 1 + A]


class Brain:
    """A network with what it needs to see a game."""

    def __init__(self, forward: Forward, needs: "Needs") -> None:
        self.forward, self.needs = forward, needs
        self.example, self.view = needs.position(), needs.view()


class Learned(Agent):
    _kind: str  # its name among the shipped weights
    _own: Brain | None = None

    def _using(self, forward: Forward, needs: "Needs") -> Self:
        """With this network in place of the shipped ones."""
        self._own = Brain(forward, needs)
        self._home = self._own.example.game, self._own.example.players
        return self

    def _plays(self, game: str) -> bool:
        return super()._plays(game) if self._own else game in _shipped_games(self._kind)

    def _brain(self, game: Game) -> Brain:
        brain = self._own or _shipped(self._kind, game.name)
        if game.name != brain.example.game:
            raise InputError(f"it was trained for {brain.example.game}; play that, not {game.name}")
        return brain


def _shipped_games(kind: str) -> list[str]:
    return [file.stem.removeprefix(f"{kind}-") for file in sorted(SHIPPED.glob(f"{kind}-*"))]


@functools.cache
def _shipped(kind: str, game: str) -> Brain:
    from tron_agents._checkpoint import Checkpoint  # Other bots start faster without pydantic.

    if game not in (games := _shipped_games(kind)):
        raise InputError(
            f"its shipped weights are for {' and '.join(games)}, not for {game}; "
            "make your own with `tron train`"
        )
    checkpoint = Checkpoint(SHIPPED / f"{kind}-{game}.safetensors")
    return Brain(checkpoint.mlp(), checkpoint.needs)
