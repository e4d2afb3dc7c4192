"""A network's value as a heuristic for compiled searches."""

import numpy as np

from tron_agents._core.mlp import MAX_LAYERS, Mlp, forward
from tron_agents._search.heuristics import HALF_WON
from tron_env import InputError
from tron_env._internal import (
    LANES,
    Array,
    Record,
    View,
    evaluate,
    inline,
    kernel,
    observe,
    record,
    scratch,
    variant,
)

TAG = "network heuristic"
ROOM = 2048  # for the signal in any layer
_LEAST_TABLE = 1 << 14  # Networks whose tables round up to the same size share their kernels.


def weights_of(network: Mlp, view: View) -> Array:
    """[1] the record that selects this heuristic, for a network that needs no logits."""
    if network.room > ROOM:
        raise InputError(
            f"for a search, the observation and each layer must be {ROOM - LANES:,} at most"
        )
    size = len(network.table)
    kind = record(
        TAG,
        view=view.record.dtype,
        layers=np.int64,
        sizes=(np.int64, MAX_LAYERS + 1),
        table=(np.float32, max(_LEAST_TABLE, 1 << size.bit_length())),
    )
    weights = np.zeros(1, kind)
    weights["view"], weights["layers"] = view.record, len(network.sizes) - 1
    weights["sizes"][0, : len(network.sizes)] = network.sizes
    weights["table"][0, :size] = network.table
    return weights


@inline
def score(weights: Record, signal: Array) -> float:
    """For the observation in `signal`. For a bounded value, `as_value` of it is that value."""
    factors, rows = scratch(ROOM, np.float32), scratch(ROOM, np.int32)
    forward(weights.sizes[: weights.layers + 1], weights.table[:], signal, factors, rows)
    return float(signal[0]) * HALF_WON


@kernel
def _see_and_score(weights: Record, state: Record, seat: int) -> float:
    signal = scratch(ROOM, np.float32)
    observe(weights.view, state, seat, signal[: weights.sizes[0]])
    return score(weights, signal)


@variant(evaluate, TAG)
def _evaluate(weights: Record, state: Record, seat: int) -> float:
    return _see_and_score(weights, state, seat)
