"""The interface of a wire protocol between a referee and a bot."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

from tron_env import Position


class Protocol(ABC):
    name: str
    game: str
    answers: Sequence[str]  # by action id
    move_ms: float
    first_move_ms: float

    @abstractmethod
    def check(self, position: Position) -> None:
        """Refuse a game that the protocol cannot describe."""

    @abstractmethod
    def prompt(self, position: Position, seat: int) -> str:
        """What the referee sends when it is the bot's turn."""

    def catch_up(self, position: Position, seat: int) -> Iterator[str]:
        """The prompts of the turns before an opening, for a bot that must have seen them."""
        return iter(())

    @abstractmethod
    def steps(self, before: Position, after: Position) -> Iterator[tuple[Position, dict[int, int]]]:
        """The position and the actions of each step between two of a bot's turns."""

    @abstractmethod
    def turns(self, lines: Iterator[str]) -> Iterator[tuple[Position, int]]:
        """The bot's side: the position and its own seat, for each prompt in `lines`.

        The position is over if the referee asks the last survivor for another move.
        """

    @abstractmethod
    def survivors_move(self, position: Position, seat: int) -> int:
        """What the winner answers then."""
