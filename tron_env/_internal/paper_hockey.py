"""Paper hockey's bitboards and network inputs, for the agents that know the game."""

from tron_env._games.paper_hockey.board import (
    BOARD,
    CELLS,
    OFFSETS,
    edge_hash,
    mouth,
    scorer,
    use_edge,
    write_board,
)
from tron_env._games.paper_hockey.distances import (
    INPUTS,
    MAX_ACTIVE,
    first_layer,
    list_edges,
    list_inputs,
    list_points,
    orientation,
)
from tron_env._games.paper_hockey.distances import NAME as DISTANCES
from tron_env._games.paper_hockey.rules import UNTOUCHED
from tron_env._jit.sparse import SHORT_LANES, add_rows
from tron_env._jit.uint128 import bit, load
