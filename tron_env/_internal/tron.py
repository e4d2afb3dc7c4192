"""Tron's rules, floods and bitboards, for the agents that know the game."""

from tron_env._games.tron.chambers import fill_bound, fillable
from tron_env._games.tron.features import write_regions
from tron_env._games.tron.maps import check_size, read_map, swapped
from tron_env._games.tron.rules import ahead, drive, is_free, moved, open_moves, walls_beside
from tron_env._games.tron.state import EAST, FREE, MAX_SIDE, NORTH, SOUTH, WALL, WEST, Board
from tron_env._games.tron.symmetry import image
from tron_env._games.tron.teams import moves_beside_partner
from tron_env._games.tron.territory import (
    are_connected,
    count_edges,
    flood_fill,
    free_cells,
    heads,
    neighbours,
    rival_heads,
    split,
    voronoi_bfs,
    voronoi_counts,
)
from tron_env._jit.bitboard import (
    MAX_WORDS,
    Bitboard,
    cell,
    count,
    digest,
    nothing,
    one,
    put,
    row,
    take,
)
