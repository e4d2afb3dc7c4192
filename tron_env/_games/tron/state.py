"""The record of a Tron game, and the same as plain arrays for Python to read and write."""

import functools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tron_env._core.hooks import state_record
from tron_env._jit import Array, bitboard

NORTH, EAST, SOUTH, WEST = range(4)
DIRECTIONS = ("N", "E", "S", "W")
MAX_SIDE = bitboard.SIZES[-1]
FREE, WALL = -2, -1  # in `Board.cells`, where 0 to 3 are the seats' trails
TEAMS = ((0, 2), (1, 3))
TEAM_MASKS = (0b0101, 0b1010)


@functools.cache
def state_dtype(rules: str, size: int, players: int, teams: bool) -> np.dtype[Any]:
    """One dtype for each rule set, bitboard size and number of players, and for teams."""
    item, rows = bitboard.field(size)
    # A seat that has crashed goes on `playing` until its team is out or has won.
    team_fields = {"teams": np.int8, "crashed": np.int8} if teams else {}
    return state_record(
        "tron",
        rules,
        players=players,
        blocked=(item, rows),  # walls, trails, and all that lies outside the board
        trails=(item, (players, rows)),  # heads included
        height=np.int8,
        width=np.int8,
        x=(np.int8, players),  # a seat that is out keeps the last cell that it held
        y=(np.int8, players),
        heading=(np.int8, players),
        start_x=(np.int8, players),
        start_y=(np.int8, players),
        **team_fields,
    )


def has_teams(state: Array) -> bool:
    return "teams" in (state.dtype.names or ())


@dataclass(frozen=True)
class Board:
    rules: str  # "classic" or "codingame"
    cells: Array  # [H, W] FREE, WALL or a seat
    heads: Array  # [P, 2] as x, y
    starts: Array  # [P, 2]
    headings: Array  # [P]
    returns: Array  # [P]
    playing: int
    active: int
    teams: bool = False
    crashed: int = 0  # in a game with teams

    @property
    def alive(self) -> int:
        return self.playing & ~self.crashed

    def shows_head(self, seat: int) -> bool:
        if self.teams:
            return not self.crashed >> seat & 1
        return bool(self.playing >> seat & 1 or self.returns[seat] == 1)

    @staticmethod
    def empty(rules: str, walls: Array, players: int, teams: bool = False) -> "Board":
        """A board without players."""
        origins = np.zeros((players, 2), int)
        everyone = (1 << players) - 1
        active = everyone if rules == "classic" else 1
        cells = np.where(walls, WALL, FREE)
        headings = np.full(players, NORTH)
        returns = np.zeros(players)
        return Board(rules, cells, origins, origins, headings, returns, everyone, active, teams)

    @staticmethod
    def of(state: Array) -> "Board":
        game = state[0]
        players = len(game["returns"])
        shape = (game["height"], game["width"])
        cells = np.where(bitboard.to_grid(game["blocked"], *shape), WALL, FREE)
        for seat in range(players):
            cells[bitboard.to_grid(game["trails"][seat], *shape)] = seat
        return Board(
            "classic" if "classic" in game.dtype.names else "codingame",
            cells,
            np.stack([game["x"], game["y"]], axis=1).astype(int),
            np.stack([game["start_x"], game["start_y"]], axis=1).astype(int),
            game["heading"].astype(int),
            game["returns"].copy(),
            int(game["playing"]),
            int(game["active"]),
            has_teams(state),
            int(game["crashed"]) if has_teams(state) else 0,
        )

    def with_starts(self, starts: Array) -> "Board":
        cells = self.cells.copy()
        cells[starts[:, 1], starts[:, 0]] = np.arange(len(starts))
        return replace(self, cells=cells, heads=starts, starts=starts)

    def padded(self, height: int, width: int) -> "Board":
        """With walls added to the right and below."""
        cells = np.full((height, width), WALL)
        cells[: self.cells.shape[0], : self.cells.shape[1]] = self.cells
        return replace(self, cells=cells)

    def state(self) -> Array:
        size = next(size for size in bitboard.SIZES if size >= max(self.cells.shape))
        players = len(self.heads)
        state = np.zeros(1, state_dtype(self.rules, size, players, self.teams))
        game = state[0]
        game["playing"], game["active"] = self.playing, self.active
        game["height"], game["width"] = self.cells.shape
        game["blocked"] = bitboard.from_grid(self.cells != FREE, size, outside=True)
        for seat in range(players):
            game["trails"][seat] = bitboard.from_grid(self.cells == seat, size)
        game["x"], game["y"] = self.heads.T
        game["start_x"], game["start_y"] = self.starts.T
        game["heading"] = self.headings
        game["returns"] = self.returns
        if self.teams:
            game["teams"] = len(TEAMS)
            game["crashed"] = self.crashed
        return state
