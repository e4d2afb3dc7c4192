"""Running a trained MLP in numba, with no torch."""

import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from tron_agents._networks.network import Network, NetworkOutput, State, unpack_outputs
from tron_env._jit import Array, inline, kernel
from tron_env._jit.dense import LANES, sum_rows
from tron_env._util.threads import run_chunks

MAX_LAYERS = 17
_MIN_CHUNK_PRODUCTS = 10_000_000  # about 0.2 ms, which is worth another thread


def layer_sizes(inputs: int, hidden: Sequence[int], actions: int) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer, by its name in torch."""
    sizes = {f"trunk.{2 * k}": pair for k, pair in enumerate(itertools.pairwise([inputs, *hidden]))}
    return {**sizes, "value": (hidden[-1], 1), "policy": (hidden[-1], actions)}


class Mlp(Network):
    """Dense layers with ReLU between them. The last has the value, and then the logits."""

    def __init__(
        self,
        tensors: Mapping[str, Array],
        depth: int,
        *,
        logits: bool,
        bounded: bool,
        encoder: Callable[[Array], Array] | None = None,
    ) -> None:
        """`tensors` have torch's names and shapes, for `depth` hidden layers after `encoder`."""
        self.bounded = bounded
        self._encoder = encoder
        heads = ["value", "policy"] if logits else ["value"]
        names = [[f"trunk.{2 * k}"] for k in range(depth)] + [heads]
        layers = [
            np.vstack([np.c_[tensors[f"{n}.weight"], tensors[f"{n}.bias"]] for n in stacked])
            for stacked in names
        ]
        self.sizes = np.array([layers[0].shape[1] - 1, *map(len, layers)], np.int64)
        self.parameters = np.concatenate([_in_blocks(layer) for layer in layers], dtype=np.float32)
        self.buffer_size = int(self.sizes.max()) + LANES  # of the arrays that `forward` works in

    def __call__(self, obs: Array, state: State = (), threads: int = 1) -> NetworkOutput:
        inputs = (self._encoder(obs) if self._encoder else obs).reshape(len(obs), self.sizes[0])
        out = np.empty((len(obs), self.sizes[-1]), np.float32)

        def run(start: int, stop: int, thread: int) -> None:
            activations, factors = np.empty((2, self.buffer_size), np.float32)
            buffers = activations, factors, np.empty(self.buffer_size, np.int32)
            rows = slice(start, stop)
            _forward_batch(self.sizes, self.parameters, inputs[rows], out[rows], *buffers)

        run_chunks(run, len(obs), threads, 1 + _MIN_CHUNK_PRODUCTS // len(self.parameters))
        return unpack_outputs(out, self.bounded)

    def compiled(self) -> "Mlp":
        return super().compiled() if self._encoder else self


def _in_blocks(layer: Array) -> Array:
    """From [outputs, inputs and bias] to a flat [blocks of outputs, inputs and bias, LANES]."""
    padded = np.pad(layer, ((0, -len(layer) % LANES), (0, 0)))
    return padded.reshape(-1, LANES, layer.shape[1]).swapaxes(1, 2).ravel()


@inline
def forward(
    sizes: Array, parameters: Array, activations: Array, factors: Array, rows: Array
) -> None:
    """Turn the inputs in `activations` into the outputs, in place.

    Each layer lists its nonzero inputs in `factors` and `rows`, and sums only those weights.
    """
    offset = 0
    for layer in range(len(sizes) - 1):
        inputs = sizes[layer]
        count = np.uint64(0)
        for k in range(np.uint64(inputs)):
            factors[count], rows[count] = activations[k], k
            count += np.uint64(activations[k] > 0 if layer else activations[k] != 0)  # ReLU
        factors[count], rows[count] = 1, inputs  # the bias
        for first in range(0, sizes[layer + 1], LANES):
            sum_rows(activations[first:], parameters[offset:], rows, factors, np.int64(count) + 1)
            offset += (inputs + 1) * LANES


@kernel
def _forward_batch(
    sizes: Array,
    parameters: Array,
    obs: Array,
    out: Array,
    activations: Array,
    factors: Array,
    rows: Array,
) -> None:
    for i in range(len(obs)):
        for k in range(obs.shape[1]):
            activations[k] = obs[i, k]
        forward(sizes, parameters, activations, factors, rows)
        for k in range(out.shape[1]):
            out[i, k] = activations[k]
