"""An MLP's first layer in int16, which takes half the instructions and half the cache."""

import numpy as np

from tron_agents._networks.mlp import Mlp
from tron_env._jit import Array, inline, scratch
from tron_env._jit.dense import LANES
from tron_env._jit.quantised import SHORT_LANES, add_products

MAX_INPUTS = 256
WEIGHT_SCALE = 1 << 12  # for `multiply`: weights saturate at 8, and sums at 32
_INPUT_SCALE = 1 << 14
_SUM_SCALE = WEIGHT_SCALE * _INPUT_SCALE >> 16


def split_first_layer(mlp: Mlp) -> tuple[Array, Array]:
    """Its weights [inputs and bias, padded outputs], and the parameters of the other layers."""
    inputs, width = mlp.sizes[:2]
    size = -(-width // LANES) * LANES * (inputs + 1)
    layer = np.hstack(list(mlp.parameters[:size].reshape(-1, inputs + 1, LANES)))
    return np.pad(layer, ((0, 0), (0, -layer.shape[1] % SHORT_LANES))), mlp.parameters[size:].copy()


def quantised(layer: Array, scale: int) -> Array:
    """int16, flat [blocks of outputs, rows, SHORT_LANES]."""
    blocks = layer.reshape(len(layer), -1, SHORT_LANES).swapaxes(0, 1).ravel()
    return np.asarray((blocks * scale).round().clip(-(2**15), 2**15 - 1), np.int16)


@inline
def multiply(
    table: Array, biases: Array, inputs: int, used: int, width: int, activations: Array
) -> None:
    """Turn the inputs in `activations`, from -1 to 1, into the layer's outputs after ReLU.

    All inputs after the first `used` count as 0.
    """
    factors = scratch(MAX_INPUTS, np.int16)
    sums = scratch(SHORT_LANES, np.int16)
    nonzero = np.int32(0)
    for k in range(np.uint64(used)):
        factors[k] = np.int32(activations[k] * np.float32(_INPUT_SCALE))
        nonzero += np.int32(factors[k] != 0)
    lost = np.float32(nonzero / 2)  # Each product is rounded down.
    for first in range(0, width, SHORT_LANES):
        add_products(sums, table[first * inputs :], factors, used)
        outputs, bias = activations[first:], biases[first:]
        for k in range(SHORT_LANES):
            total = (np.float32(sums[k]) + lost) * np.float32(1 / _SUM_SCALE) + bias[k]
            outputs[k] = max(total, np.float32(0))
