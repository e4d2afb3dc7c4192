"""Openings: a map, fair starts and some seeded random actions."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_env._core.game import Game, Setup, check_options, checked_setup
from tron_env._core.hooks import alive, key, random_opening, start
from tron_env._core.rng import STREAM, mix, wrapping_mul_add
from tron_env._core.states import join
from tron_env._jit import Array, kernel

SUITE_VERSION = 1
_SUITE_SEED = -SUITE_VERSION  # No environment or match takes a negative seed.
_FIRST_ROUNDS = 2
_ATTEMPTS = 24


@dataclass(frozen=True)
class Openings:
    """A match's openings on one map."""

    map_name: str
    numbers: Array  # [K] their indices among all the match's openings
    states: Array  # [K]
    keys: Array  # [K] their hashes

    def __getitem__(self, part: Array) -> "Openings":
        return Openings(self.map_name, self.numbers[part], self.states[part], self.keys[part])


@kernel
def _open(
    sources: Array,
    seed: int,
    numbers: Array,
    rounds: Array,
    streams: Array,
    states: Array,
    keys: Array,
) -> None:
    """Make opening `numbers[k]` by `rounds[k]` of random play. Its key is 0 if a seat is out."""
    for k in range(len(numbers)):
        state = states[k]
        stream = streams[0]
        stream.counter = mix(
            wrapping_mul_add(mix(wrapping_mul_add(mix(seed), numbers[k], 1)), rounds[k], 1)
        )
        start(state, sources[0], stream)
        everyone = alive(state)
        random_opening(state, rounds[k], stream)
        keys[k] = key(state) if alive(state) == everyone else 0


def _make(setup: Setup, seed: int, numbers: Array, rounds: Array) -> tuple[Array, Array]:
    states = np.zeros(len(numbers), setup.state.dtype)
    keys = np.zeros(len(numbers), np.int64)
    _open(setup.sources, seed, numbers, rounds, np.zeros(1, STREAM), states, keys)
    return states, keys


def _on_one_map(setup: Setup, seed: int, numbers: Array) -> Openings:
    """The first has no random actions. Duplicates are drawn again, with more of them."""
    rounds = np.where(np.arange(len(numbers)) == 0, 0, _FIRST_ROUNDS)
    states, keys = _make(setup, seed, numbers, rounds)
    for attempt in range(1, _ATTEMPTS + 1):
        order = np.argsort(rounds, kind="stable")  # Of duplicates, the earliest drawn stays.
        again = np.ones(len(keys), bool)
        again[order[np.unique(keys[order], return_index=True)[1]]] = False
        again |= keys == 0
        if not again.any():
            break
        rounds[again] = _FIRST_ROUNDS + attempt if attempt < _ATTEMPTS else 0
        states[again], keys[again] = _make(setup, seed, numbers[again], rounds[again])
    return Openings(setup.names[0], numbers, states, keys)


def plain_starts(setup: Setup, count: int, seed: int) -> Array:
    """[count] starts with no random actions."""
    return _make(setup, seed, np.arange(count), np.zeros(count, np.int64))[0]


def fair_setups(game: Game, options: Mapping[str, Any]) -> list[Setup]:
    """One setup for each map."""
    check_options(game, options)
    return [checked_setup(game, one) for one in game.fair_options(options)]


def openings(setups: list[Setup], count: int, seed: int | None) -> list[Openings]:
    """`count` openings that take the maps in turn. With no seed they are the suite's."""
    seed = _SUITE_SEED if seed is None else seed
    shares = [np.arange(first, count, len(setups)) for first in range(min(count, len(setups)))]
    return [
        _on_one_map(setup, seed, numbers) for setup, numbers in zip(setups, shares, strict=False)
    ]


def joined(game: Game, parts: list[Openings]) -> list[Openings]:
    """The openings of all maps that fit in one batch together, in order and with no map's name."""
    groups = defaultdict(list)
    for part in parts:
        groups[part.states.dtype, str(game.options_like(part.states[:1]))].append(part)
    wholes = []
    for group in groups.values():
        numbers = np.concatenate([part.numbers for part in group])
        keys = np.concatenate([part.keys for part in group])
        states = join(part.states for part in group)
        wholes.append(Openings("", numbers, states, keys)[numbers.argsort()])
    return wholes
