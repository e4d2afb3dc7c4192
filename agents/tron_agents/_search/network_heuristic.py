"""A network's value as a heuristic for compiled searches."""

import numpy as np

from tron_agents._networks.mlp import MAX_LAYERS, Mlp, forward
from tron_agents._search.scores import HALF_WON
from tron_env import InputError
from tron_env._core.game import View
from tron_env._core.hooks import evaluate, observe, players_in
from tron_env._jit import Array, Record, inline, kernel, lowest_bit, record, scratch, variant
from tron_env._jit.dense import LANES

TAG = "network heuristic"
BUFFER_SIZE = 2048  # for the activations of any layer
_SURE = 0.99  # the most that an unbounded value can claim without a proof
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
        observation=view.record.dtype,  # numba takes a field named `view` for numpy's method
        bounded=np.int64,
        layers=np.int64,
        sizes=(np.int64, MAX_LAYERS + 1),
        parameters=(np.float32, max(_MIN_PARAMETERS, 1 << size.bit_length())),
    )
    weights = np.zeros(1, dtype)
    weights["observation"] = view.record
    weights["bounded"] = network.bounded
    weights["layers"] = len(network.sizes) - 1
    weights["sizes"][0, : len(network.sizes)] = network.sizes
    weights["parameters"][0, :size] = network.parameters
    return weights


@inline
def evaluate_observation(weights: Record, activations: Array) -> float:
    """The evaluation that `to_value` turns into the network's value of `activations`."""
    factors = scratch(BUFFER_SIZE, np.float32)
    rows = scratch(BUFFER_SIZE, np.int32)
    forward(weights.sizes[: weights.layers + 1], weights.parameters[:], activations, factors, rows)
    if weights.bounded:  # The search squashes it as the network does.
        return float(activations[0]) * HALF_WON
    value = max(-_SURE, min(float(activations[0]), _SURE))
    return value / (1 - abs(value)) * HALF_WON


@kernel
def _observe_and_evaluate(weights: Record, state: Record, seat: int) -> float:
    activations = scratch(BUFFER_SIZE, np.float32)
    observe(weights.observation, state, seat, activations[: weights.sizes[0]])
    return evaluate_observation(weights, activations)


@variant(evaluate, TAG)
def _evaluate(weights: Record, state: Record, seat: int) -> float:
    """Only active seats are in the data, so the others share the mover's value, negated."""
    if state.active >> seat & 1:
        return _observe_and_evaluate(weights, state, seat)
    mover = lowest_bit(state.active)
    return -_observe_and_evaluate(weights, state, mover) / (players_in(state) - 1)
