"""A network's value as a heuristic for compiled searches."""

import numpy as np

from tron_agents._core.mlp import MAX_LAYERS, Mlp, forward
from tron_agents._search.scores import HALF_WON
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
BUFFER_SIZE = 2048  # for the activations of any layer
_MIN_PARAMETERS = 1 << 14  # Networks that round up to the same size share their kernels.


def weights_of(network: Mlp, view: View) -> Array:
    """[1] the record that selects this heuristic, for a network that needs no logits."""
    if network.buffer_size > BUFFER_SIZE:
        raise InputError(
            f"for a search, the observation and each layer must be {BUFFER_SIZE - LANES:,} at most"
        )
    size = len(network.parameters)
    dtype = record(
        TAG,
        view=view.record.dtype,
        layers=np.int64,
        sizes=(np.int64, MAX_LAYERS + 1),
        parameters=(np.float32, max(_MIN_PARAMETERS, 1 << size.bit_length())),
    )
    weights = np.zeros(1, dtype)
    weights["view"] = view.record
    weights["layers"] = len(network.sizes) - 1
    weights["sizes"][0, : len(network.sizes)] = network.sizes
    weights["parameters"][0, :size] = network.parameters
    return weights


@inline
def evaluate_observation(weights: Record, activations: Array) -> float:
    """The network's output for the observation in `activations`, on the scale of a heuristic."""
    factors = scratch(BUFFER_SIZE, np.float32)
    rows = scratch(BUFFER_SIZE, np.int32)
    forward(weights.sizes[: weights.layers + 1], weights.parameters[:], activations, factors, rows)
    return float(activations[0]) * HALF_WON


@kernel
def _observe_and_evaluate(weights: Record, state: Record, seat: int) -> float:
    activations = scratch(BUFFER_SIZE, np.float32)
    observe(weights.view, state, seat, activations[: weights.sizes[0]])
    return evaluate_observation(weights, activations)


@variant(evaluate, TAG)
def _evaluate(weights: Record, state: Record, seat: int) -> float:
    return _observe_and_evaluate(weights, state, seat)
