"""A network's value as a heuristic for compiled searches."""

import numpy as np

from tron_agents._networks.mlp import MAX_LAYERS, forward
from tron_agents._networks.model import Model
from tron_agents._networks.quantised import WEIGHT_SCALE, multiply, quantised, split_first_layer
from tron_agents._search.scores import HALF_WON, from_value
from tron_env import InputError
from tron_env._core.hooks import evaluate, observe, players_in
from tron_env._jit import Array, Record, hook, inline, kernel, lowest_bit, record, scratch, variant
from tron_env._jit.dense import LANES

TAG = "network heuristic"
BUFFER_SIZE = 2048  # for the activations of any layer
_SURE = 0.99  # the most that an unbounded value can claim without a proof
_MIN_PARAMETERS = 1 << 14  # Networks that round up to the same size share their kernels.


def weights_of(model: Model, is_native: bool) -> Array:
    """[1] the record that selects this heuristic.

    `is_native` is for the observation `Searches.native`, and so for `evaluate_quantised`.
    """
    network = model.network.compiled()
    if network.buffer_size > BUFFER_SIZE:
        raise InputError(
            f"for a search, the observation and each layer must be {BUFFER_SIZE - LANES:,} at most"
        )
    arrays = {"parameters": network.parameters}
    if is_native:
        layer, others = split_first_layer(network)
        table = quantised(layer[:-1], WEIGHT_SCALE)
        arrays = {"parameters": others, "table": table, "biases": layer[-1]}
    fields = {
        name: (array.dtype, max(_MIN_PARAMETERS, 1 << len(array).bit_length()))
        for name, array in arrays.items()
    }
    dtype = record(
        TAG,
        observation=model.view.record.dtype,  # numba takes a field named `view` for numpy's method
        bounded=np.int64,
        knows_places=np.int64,
        layers=np.int64,
        sizes=(np.int64, MAX_LAYERS + 1),
        **fields,
    )
    weights = np.zeros(1, dtype)
    weights["observation"] = model.view.record
    weights["bounded"] = network.bounded
    weights["knows_places"] = is_native or bool(model.example and model.example.players > 2)
    weights["layers"] = len(network.sizes) - 1
    weights["sizes"][0, : len(network.sizes)] = network.sizes
    for name, array in arrays.items():
        weights[name][0, : len(array)] = array
    return weights


@hook
def knows_places(weights: Record) -> bool:
    """Whether an evaluation stands for the seat's return, with the seats that are out counted in.

    Any other is only a lead over the rivals that are left.
    """
    return False


@variant(knows_places, TAG)
def _knows_places(weights: Record) -> bool:
    return bool(weights.knows_places)


@inline
def evaluate_observation(weights: Record, activations: Array, first: int) -> float:
    """The evaluation that `to_value` turns into the network's value, from layer `first` on."""
    factors = scratch(BUFFER_SIZE, np.float32)
    rows = scratch(BUFFER_SIZE, np.int32)
    sizes = weights.sizes[first : weights.layers + 1]
    forward(sizes, weights.parameters[:], activations, factors, rows)
    if weights.bounded:  # The search squashes it as the network does.
        return float(activations[0]) * HALF_WON
    return from_value(max(-_SURE, min(float(activations[0]), _SURE)))


@inline
def evaluate_quantised(weights: Record, activations: Array, used: int) -> float:
    """The values of the observation after the first `used` count as 0."""
    inputs, width = weights.sizes[0], weights.sizes[1]
    multiply(weights.table[:], weights.biases[:], inputs, used, width, activations)
    return evaluate_observation(weights, activations, 1)


@kernel
def _observe_and_evaluate(weights: Record, state: Record, seat: int) -> float:
    activations = scratch(BUFFER_SIZE, np.float32)
    observe(weights.observation, state, seat, activations[: weights.sizes[0]])
    return evaluate_observation(weights, activations, 0)


@variant(evaluate, TAG)
def _evaluate(weights: Record, state: Record, seat: int) -> float:
    """Only active seats are in the data, so the others share the mover's value, negated."""
    if state.active >> seat & 1:
        return _observe_and_evaluate(weights, state, seat)
    mover = lowest_bit(state.active)
    return -_observe_and_evaluate(weights, state, mover) / (players_in(state) - 1)
