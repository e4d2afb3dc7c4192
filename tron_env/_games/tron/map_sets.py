"""Fixed sets of generated maps."""

import functools

import numpy as np

from tron_env._core.rng import STREAM, seed_streams
from tron_env._games.tron import generator
from tron_env._games.tron.generator import Generated
from tron_env._games.tron.maps import Map
from tron_env._games.tron.state import MAX_SIDE, Board
from tron_env._jit import bitboard, specialize
from tron_env._util.errors import InputError

MAX_COUNT = 100_000
_MAX_REPEATS = 1000  # in a row, after which the settings are taken to allow no more maps


@functools.lru_cache(maxsize=8)
def map_set(spec: Generated, seed: int, count: int) -> tuple[Map, ...]:
    """The first `count` different maps that the seed gives, so a larger set has the smaller."""
    source = spec.source(Board.empty("classic", np.ones((MAX_SIDE, MAX_SIDE), bool), 2).state())
    state = source["state"].copy()
    stream = np.zeros(1, STREAM)
    seed_streams(stream, np.array([seed]), np.ones(1, bool))
    draw = specialize(generator.draw_for_set, state, source, stream)
    found: dict[tuple[str, ...], None] = {}
    repeats = 0
    while len(found) < count:
        height, width = draw(state, source, stream)
        walls = bitboard.to_grid(state["blocked"][0], height, width)
        rows = tuple(np.where(walls, "#", " ").view(f"U{width}").ravel().tolist())
        repeats = repeats + 1 if rows in found else 0
        if repeats > _MAX_REPEATS:
            raise InputError(
                f"map {spec.name!r}: the generator ran out of different maps after "
                f"{len(found):,}; lower the count, or allow more sizes"
            )
        found[rows] = None
    return tuple(Map(rows, f"map {k} of {spec.name}") for k, rows in enumerate(found))
