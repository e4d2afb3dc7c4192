"""The inputs of a "foveal" network: `ego` cell by cell near the head, and pooled farther away."""

import numpy as np

from tron_env._jit import Array, kernel, scratch

_FOVEA = 4  # the radius of the square that is kept cell by cell
_BLOCK = 3  # the side of the squares that are pooled, one of which is centred on the head
_GAIN = 3.0  # for the planes of other players, whose few cells would otherwise be learned slowly
_MAX_PADDED_SIDE = 144


def foveal_size(shape: tuple[int, ...]) -> int:
    """The length of what `foveate` makes of one observation."""
    planes, side, _ = shape
    return (planes - 1) * (min(side, 2 * _FOVEA + 1) ** 2 + _blocks(side) ** 2)


def foveate(obs: Array) -> Array:
    """float32 [B, size] from `ego` [B, C, S, S]: for each plane its fovea, and then its blocks.

    The plane of the own head never changes, and is left out. That of the blocked cells is inverted
    and averaged, so that all beyond the map is 0.
    """
    out = np.empty((len(obs), foveal_size(obs.shape[1:])), np.float32)
    planes = np.ascontiguousarray(obs, np.uint8).reshape(*obs.shape[:2], obs.shape[2] ** 2)
    _foveate(planes, obs.shape[2], _blocks(obs.shape[2]), out)
    return out


def _blocks(side: int) -> int:
    """The number along one side, which is odd."""
    return -(-side // _BLOCK) | 1


@kernel
def _foveate(planes: Array, side: int, blocks: int, out: Array) -> None:
    margin = max(0, side // 2 - _FOVEA)
    padding = (blocks * _BLOCK - side) // 2
    sums = scratch(_MAX_PADDED_SIDE, np.uint8)  # of the columns in a row of blocks
    for row in range(len(planes)):
        k = 0
        for channel in range(planes.shape[1]):
            if channel == 1:
                continue
            plane = planes[row, channel]
            invert = np.uint8(channel == 0)
            near, far = (1.0, 1 / _BLOCK**2) if invert else (_GAIN, _GAIN)
            for y in range(margin, side - margin):
                for x in range(margin, side - margin):
                    out[row, np.uint64(k)] = near * (plane[np.uint64(y * side + x)] ^ invert)
                    k += 1
            for top in range(-padding, side, _BLOCK):
                sums[:] = 0
                for y in range(max(0, top), min(side, top + _BLOCK)):
                    for x in range(side):
                        sums[np.uint64(padding + x)] += plane[np.uint64(y * side + x)] ^ invert
                for left in range(0, blocks * _BLOCK, _BLOCK):
                    out[row, np.uint64(k)] = far * (sums[left] + sums[left + 1] + sums[left + 2])
                    k += 1
