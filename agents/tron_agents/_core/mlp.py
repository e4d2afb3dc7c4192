"""Running a trained MLP in numba, with no torch."""

from collections.abc import Mapping

import numpy as np

from tron_env._internal import LANES, Array, inline, kernel, sum_rows

MAX_LAYERS = 17


class Mlp:
    """Dense layers with ReLU between them. Output 0 is the value, and the rest are the logits."""

    def __init__(self, tensors: Mapping[str, Array], depth: int, logits: bool) -> None:
        """`tensors` have torch's names and shapes, for `depth` hidden layers."""
        names = [[f"trunk.{2 * k}"] for k in range(depth)] + [["value", "policy"][: 1 + logits]]
        layers = [
            np.vstack([np.c_[tensors[f"{n}.weight"], tensors[f"{n}.bias"]] for n in stacked])
            for stacked in names
        ]
        self.sizes = np.array([layers[0].shape[1] - 1, *map(len, layers)], np.int64)
        self.table = np.concatenate([_in_blocks(layer) for layer in layers], dtype=np.float32)
        self.room = int(self.sizes.max()) + LANES  # the length that `forward` needs in its arrays

    def __call__(self, observations: Array) -> Array:
        """[B, outputs] for observations [B, ...]."""
        seen = observations.reshape(len(observations), self.sizes[0])
        out = np.empty((len(seen), self.sizes[-1]), np.float32)
        work = np.empty((2, self.room), np.float32)
        _forward_all(self.sizes, self.table, seen, out, work, np.empty(self.room, np.int32))
        return out


def _in_blocks(layer: Array) -> Array:
    """From [outputs, inputs and bias] to a flat [blocks of outputs, inputs and bias, LANES]."""
    padded = np.pad(layer, ((0, -len(layer) % LANES), (0, 0)))
    return padded.reshape(-1, LANES, layer.shape[1]).swapaxes(1, 2).ravel()


@inline
def forward(sizes: Array, table: Array, signal: Array, factors: Array, rows: Array) -> None:
    """Turn the inputs in `signal` into the outputs. Inputs that are zero cost next to nothing."""
    at = 0
    for layer in range(len(sizes) - 1):
        inputs, count = sizes[layer], np.uint64(0)
        for k in range(np.uint64(inputs)):
            factors[count], rows[count] = signal[k], k
            count += np.uint64(signal[k] > 0 if layer else signal[k] != 0)
        factors[count], rows[count] = 1, inputs
        for first in range(0, sizes[layer + 1], LANES):
            sum_rows(signal[first:], table[at:], rows, factors, np.int64(count) + 1)
            at += (inputs + 1) * LANES


@kernel
def _forward_all(
    sizes: Array, table: Array, seen: Array, out: Array, work: Array, rows: Array
) -> None:
    signal = work[0]
    for i in range(len(seen)):
        for k in range(seen.shape[1]):
            signal[k] = seen[i, k]
        forward(sizes, table, signal, work[1], rows)
        for k in range(out.shape[1]):
            out[i, k] = signal[k]
