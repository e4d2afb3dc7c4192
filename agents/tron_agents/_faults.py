"""What becomes of an agent's errors in a game."""

from collections.abc import Callable, Hashable
from typing import TypeVar

from tron_agents._agent import Agent, checked_action
from tron_agents._user_code import describe
from tron_env import Position
from tron_env._stepping import FORFEIT

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Faults(dict[K, str]):
    """By place, the first error of the agent there, which then forfeits. Without a `referee`,
    errors are raised instead.
    """

    def __init__(self, referee: bool = True) -> None:
        self.referee = referee

    def guarded(self, place: K, call: Callable[..., T], *args: object) -> T | None:
        try:
            return call(*args)
        except (Exception, SystemExit) as error:
            if not self.referee:
                raise
            self.setdefault(place, describe(error))
            return None

    def ask(self, place: K, agent: Agent, position: Position, seat: int) -> int:
        """A legal action, or FORFEIT."""
        action = (
            None if place in self else self.guarded(place, checked_action, agent, position, seat)
        )
        return FORFEIT if action is None else action
