"""The value of a board by an MLP on `distances`, from the list of the inputs that are set.

The first layer is quantised to int16. As in NNUE, the sum over the edges that are used at the root
is computed once for a search.
"""

from typing import NamedTuple

import numpy as np

from tron_agents._networks.mlp import Mlp, forward
from tron_agents._networks.quantised import quantised, split_first_layer
from tron_agents._search.budget import aligned_zeros
from tron_env import InputError
from tron_env._games.paper_hockey.board import mouth
from tron_env._games.paper_hockey.distances import (
    INPUTS,
    MAX_ACTIVE,
    first_layer,
    list_edges,
    list_points,
    orientation,
)
from tron_env._jit import Array, Record, inline, kernel, scratch, widen
from tron_env._jit.quantised import SHORT_LANES, add_rows
from tron_env._jit.uint128 import bit, load

WON = 10.0  # a proven win; the network's values are between -1 and 1
_SCALE = 512  # of the first layer, whose sums saturate at 64
_MAX_WIDTH = 512
_BUFFER_SIZE = _MAX_WIDTH + SHORT_LANES
_BIAS = INPUTS
_ROOT = INPUTS + 1  # four rows: the bias and the root's edges, by orientation
_BLOCK = (_ROOT + 4) * SHORT_LANES


class QuantisedMlp(NamedTuple):
    first: Array  # int16, flat [blocks of outputs, rows, SHORT_LANES]
    sizes: Array  # of the other layers, as in `Mlp`
    parameters: Array
    bounded: bool


def quantised_mlp(mlp: Mlp) -> QuantisedMlp:
    if mlp.sizes[1:].max() > _MAX_WIDTH:
        raise InputError(f"for this search, each layer must be {_MAX_WIDTH} wide at most")
    layer, others = split_first_layer(mlp)
    table = quantised(np.pad(layer, ((0, 4), (0, 0))), _SCALE)
    first = aligned_zeros(table.dtype, len(table))
    first[:] = table
    return QuantisedMlp(first, mlp.sizes[1:].copy(), others, mlp.bounded)


@kernel
def set_root(network: QuantisedMlp, root: Record) -> None:
    rows = scratch(MAX_ACTIVE, np.int32)
    rows[0] = _BIAS
    for image in range(4):
        listed = 1
        for slope in range(4):
            listed = list_edges(load(root.used[slope]), slope, image, rows, listed)
        for start in range(0, len(network.first), _BLOCK):
            block = network.first[start:]
            add_rows(block[(_ROOT + image) * SHORT_LANES :], block, rows, listed)


@inline
def _output(network: QuantisedMlp, rows: Array, listed: int) -> float:
    sums = scratch(SHORT_LANES, np.int16)
    activations = scratch(_BUFFER_SIZE, np.float32)
    for block in range(len(network.first) // _BLOCK):
        add_rows(sums, network.first[block * _BLOCK :], rows, listed)
        outputs = activations[block * SHORT_LANES :]
        for k in range(SHORT_LANES):
            outputs[k] = np.float32(max(sums[k], np.int16(0))) * np.float32(1 / _SCALE)
    factors = scratch(_BUFFER_SIZE, np.float32)
    forward(
        network.sizes, network.parameters, activations, factors, scratch(_BUFFER_SIZE, np.int32)
    )
    return float(activations[0])


@kernel
def evaluate(network: QuantisedMlp, root: Record, board: Record) -> float:
    """For the seat to move: WON if it can score, and -WON if it has no point to end its turn on."""
    layer = first_layer(board)
    untouched = load(board.untouched)
    if (layer | bit(board.puck)) & ~untouched & mouth(board, widen(board.seat)):
        return WON
    if not layer & untouched:
        return -WON
    image = orientation(board)
    rows = scratch(MAX_ACTIVE, np.int32)
    rows[0] = _ROOT + image
    listed = 1
    for slope in range(4):
        edges = load(board.used[slope]) ^ load(root.used[slope])
        listed = list_edges(edges, slope, image, rows, listed)
    output = _output(network, rows, list_points(board, layer, image, rows, listed))
    return output / (1 + abs(output)) if network.bounded else max(-1.0, min(output, 1.0))
