"""The wire protocols of the two contests, from the referee's side and from the bot's."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tron_env import InputError, Position
from tron_env._core.game import find_game
from tron_env._core.position import record_of
from tron_env._games.tron.maps import check_size, read_map, swapped
from tron_env._games.tron.state import FREE, WALL, Board
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_int

_GRID = (20, 30)
_LONGEST_RETRACED = 32
_HEADINGS = {(0, -1): 0, (1, 0): 1, (0, 1): 2, (-1, 0): 3}


class Line(NamedTuple):
    number: int
    text: str


def _numbered(lines: Iterator[str]) -> Iterator[Line]:
    return itertools.starmap(Line, enumerate(lines, 1))


def _numbers(line: Line, count: int, what: str) -> list[int]:
    number, text = line
    try:
        numbers = [int(word) for word in text.split()]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise InputError(f"line {number}: expected {what}, not {text[:60]!r}; check --protocol")
    return numbers


def _following(header: Line, lines: Iterator[Line], count: int) -> list[Line]:
    taken = list(itertools.islice(lines, count))
    if len(taken) < count:
        raise InputError(f"it ends in the middle of the turn that begins on line {header.number}")
    return taken


def _non_blank(lines: Iterator[Line]) -> Iterator[Line]:
    return (line for line in lines if line.text.strip())


def _read_board(header: Line, lines: Iterator[Line], before: Board | None) -> Board:
    """It detects a swapped width and height before it waits for rows that would never come."""
    name = f"the board on line {header.number}"
    width, height = _numbers(header, 2, "WIDTH HEIGHT")
    check_size(name, width, height)
    rows = [text for _, text in _following(header, lines, min(width, height))]
    if width != height and all(
        len(row.rstrip()) == height and row.rstrip()[-1] == "#" for row in rows
    ):
        raise swapped(name, width, height)
    rows += [text for _, text in _following(header, lines, height - len(rows))]
    marks = [(x, y) for y, row in enumerate(rows) for x, mark in enumerate(row) if mark == "1"]
    alone = len(marks) == 1 and not any("2" in row for row in rows)
    if alone and before and before.cells.shape == (height, width):  # The opponent has crashed.
        trails = [row.replace("1", "#") for row in rows]
        walls = read_map([header.text, *trails], name, header.number).walls
        board = Board.empty("classic", walls, 2).with_starts(np.array([*marks, before.heads[1]]))
        return replace(board, playing=0b01, returns=np.array([0.0, -1.0]))
    parsed = read_map([header.text, *rows], name, header.number)
    if len(parsed.starts) != 2 or parsed.width != width:
        raise InputError(f"{name} must be {width} wide, and show the players 1 and 2")
    return Board.empty("classic", parsed.walls, 2).with_starts(np.array(parsed.starts))


def _with_headings(before: Board | None, board: Board) -> Board:
    """`board` with the headings that its heads took to get there."""
    if before is None:
        return board
    steps = map(tuple, (board.heads - before.heads).tolist())
    headings = [_HEADINGS.get(step, old) for step, old in zip(steps, before.headings, strict=True)]
    return replace(board, headings=np.array(headings))


class Protocol(ABC):
    """What a referee and a bot say to each other."""

    name: str
    game: str
    answers: Sequence[str]  # by action id
    move_ms: float
    first_move_ms = 3000

    @abstractmethod
    def check(self, position: Position) -> None:
        """Refuse a game that the protocol cannot describe."""

    @abstractmethod
    def prompt(self, position: Position, seat: int) -> str:
        """What the referee sends when it is the bot's turn."""

    @abstractmethod
    def turns(self, lines: Iterator[str]) -> Iterator[tuple[Position, int]]:
        """The bot's side: the position and its own seat, for each prompt in `lines`.

        The position is over if the referee asks the last survivor for another move.
        """

    def catch_up(self, position: Position, seat: int) -> Iterator[str]:
        """The prompts of the turns before an opening, for a bot that must have seen them."""
        return iter(())

    def steps(self, before: Position, after: Position) -> Iterator[tuple[Position, dict[int, int]]]:
        """The position and the actions of each step between two of a bot's turns.

        A seat that has gone is taken to have forfeited, as no protocol tells its last move.
        """
        headings = Board.of(record_of(after)).headings.tolist()
        alive = after.playing or (after.returns.index(1),)
        for _ in range(before.players):
            actions = {seat: headings[seat] for seat in before.active if seat in alive}
            if gone := set(before.active) - set(alive):
                before = before.forfeit(*gone)
            else:
                before = before.play(*actions.values())
            if before.over or before.active == after.active:
                yield after, actions
                return
            yield before, actions

    def survivors_move(self, position: Position, seat: int) -> int:
        """What the winner answers when it is asked again: onto a free cell, if there is one."""
        board = Board.of(record_of(position))
        free = np.pad(board.cells == FREE, 1)
        x, y = board.heads[seat] + 1
        return next((move for (dx, dy), move in _HEADINGS.items() if free[y + dy, x + dx]), 0)

    def _position(self, board: Board, seat: int) -> Position:
        if board.playing == 1 << seat:
            returns = np.where(np.arange(len(board.returns)) == seat, 1.0, board.returns)
            board = replace(board, returns=returns, playing=0, active=0)
        return Position(find_game(self.game), board.state())


class Contest2010(Protocol):
    """Each turn the bot gets the whole board as a map, in which it is 1 and its opponent 2."""

    name = "2010"
    game = "tron"
    answers = ("1", "2", "3", "4")
    move_ms = 1000

    def check(self, position: Position) -> None:
        if position.players != 2:
            raise InputError("the 2010 protocol is for two players; use --game codingame for more")

    def prompt(self, position: Position, seat: int) -> str:
        board = Board.of(record_of(position))
        grid = np.full((len(board.cells), board.cells.shape[1] + 1), ord("\n"), np.uint8)
        grid[:, :-1] = np.where(board.cells == FREE, ord(" "), ord("#"))
        for mark, (x, y) in zip(b"12", board.heads[[seat, 1 - seat]], strict=True):
            grid[y, x] = mark
        return f"{board.cells.shape[1]} {len(grid)}\n{grid.tobytes().decode()}"

    def turns(self, lines: Iterator[str]) -> Iterator[tuple[Position, int]]:
        numbered = _numbered(lines)
        board = None
        for header in _non_blank(numbered):
            board = _with_headings(board, _read_board(header, numbered, board))
            yield self._position(board, 0), 0


class CodinGame(Protocol):
    """Each turn the bot gets every seat's start and head. It must remember the trails itself."""

    name = game = "codingame"
    answers = ("UP", "RIGHT", "DOWN", "LEFT")
    move_ms = 100

    def check(self, position: Position) -> None:
        board = Board.of(record_of(position))
        if board.teams:
            raise InputError("the CodinGame protocol cannot name a bot's partner; leave out teams")
        if board.cells.shape != _GRID or (board.cells == WALL).any():
            raise InputError("the CodinGame protocol knows only the open 30x20 grid; drop --maps")

    def prompt(self, position: Position, seat: int) -> str:
        return self._lines(Board.of(record_of(position)), seat)

    def catch_up(self, position: Position, seat: int) -> Iterator[str]:
        board = Board.of(record_of(position))
        paths = [_retrace(board, player) for player in range(position.players)]
        for turn in range(max(map(len, paths)) - 1):
            steps = [turn + (player < seat) for player in range(len(paths))]
            heads = [
                path[min(step, len(path) - 1)] for path, step in zip(paths, steps, strict=True)
            ]
            yield self._lines(replace(board, heads=np.array(heads)), seat)

    def _lines(self, board: Board, seat: int) -> str:
        points = np.hstack([board.starts, board.heads])
        points[[not board.playing >> player & 1 for player in range(len(points))]] = -1
        rows = [[len(points), seat], *points.tolist()]
        return "".join(" ".join(map(str, row)) + "\n" for row in rows)

    def turns(self, lines: Iterator[str]) -> Iterator[tuple[Position, int]]:
        non_blank = _non_blank(_numbered(lines))
        board = None
        for header in non_blank:
            players, seat = _numbers(header, 2, "N P")
            limits = (2, 4) if board is None else (len(board.heads),) * 2
            check_int(f"line {header.number}: the number of players", players, *limits)
            check_int(f"line {header.number}: the bot's seat", seat, 0, players - 1)
            rows = [
                _numbers(one, 4, "X0 Y0 X1 Y1") for one in _following(header, non_blank, players)
            ]
            with error_context(f"the turn on line {header.number}"):
                board = _with_headings(board, _updated(board, rows, seat))
            yield self._position(board, seat), seat


def _updated(before: Board | None, rows: list[list[int]], seat: int) -> Board:
    """Trails vanish first, since a head may already stand where one was."""
    board = before or Board.empty("codingame", np.zeros(_GRID, bool), len(rows))
    alive = [player for player, row in enumerate(rows) if row != [-1] * 4]
    cells, starts, heads = board.cells.copy(), board.starts.copy(), board.heads.copy()
    cells[~np.isin(cells, alive)] = FREE
    for player in alive:
        for value, side in zip(rows[player], _GRID[::-1] * 2, strict=True):
            check_int(f"a coordinate of seat {player}", value, 0, side - 1)
        starts[player], heads[player] = rows[player][:2], rows[player][2:]
        for x, y in (starts[player], heads[player]):
            if cells[y, x] not in (FREE, player):
                raise InputError(f"the seats {cells[y, x]} and {player} are both on {x} {y}")
            cells[y, x] = player
    if seat not in alive:
        raise InputError("this bot is out, so it has no move to make")
    playing = sum(1 << player for player in alive)
    returns = board.returns.copy()
    if playing & ~board.playing:
        raise InputError("a seat that was out has come back")
    last = len(rows) - 1
    gone = [player for player in range(len(rows)) if (board.playing & ~playing) >> player & 1]
    for later, player in enumerate(sorted(gone, key=lambda p: (seat - p) % len(rows))):
        returns[player] = (last - 2 * (len(alive) + later)) / last
    return Board("codingame", cells, heads, starts, board.headings, returns, playing, 1 << seat)


def _retrace(board: Board, seat: int) -> list[Array]:
    """A seat's trail from its start to its head: a walk if it is short, else in any order."""
    start, head = (tuple(points[seat].tolist()) for points in (board.starts, board.heads))
    cells = {(x, y) for y, x in np.argwhere(board.cells == seat).tolist()} - {start}

    def walks(
        path: list[tuple[int, ...]], left: set[tuple[int, int]]
    ) -> Iterator[list[tuple[int, ...]]]:
        if not left and path[-1] == head:
            yield path
        for dx, dy in _HEADINGS:
            if (step := (path[-1][0] + dx, path[-1][1] + dy)) in left:
                yield from walks([*path, step], left - {step})

    unordered = [start, *sorted(cells - {head}), head]
    found = next(walks([start], cells), unordered) if len(cells) <= _LONGEST_RETRACED else unordered
    return list(map(np.array, found))
