"""`Replay`: a played game."""

from collections.abc import Iterator
from dataclasses import dataclass

from tron_env import Position
from tron_env._stepping import FORFEIT


@dataclass(frozen=True)
class Replay:
    start: Position
    agents: tuple[str, ...]  # by seat
    seed: int
    moves: tuple[tuple[int, ...], ...]  # for each step, the active seats' actions; -1 gives up

    def positions(self) -> Iterator[Position]:
        """The start, and the position after each step."""
        position = self.start
        yield position
        for step in self.moves:
            moves = dict(zip(position.active, step, strict=True))
            legal = {
                seat: a for seat, a in moves.items() if a != FORFEIT and a in position.legal(seat)
            }
            if len(legal) < len(moves):
                position = position.forfeit(*moves.keys() - legal.keys())
            if legal and not position.over:
                position = position.play(*legal.values())
            yield position

    @property
    def end(self) -> Position:
        *_, last = self.positions()
        return last
