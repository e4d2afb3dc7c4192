"""The ways in which a line-up is seated for each opening."""

import itertools
from collections.abc import Sequence

import numpy as np

from tron_env._internal import Array

Lineup = tuple[int, ...]  # the agents of one game, by index; one with several seats is repeated


def rotations(lineup: Lineup) -> Array:
    """[P, P] the agent in each seat, for each cyclic shift."""
    return np.array([np.roll(lineup, shift) for shift in range(len(lineup))])


def permutations(lineup: Lineup, names: Sequence[str]) -> Array:
    """[R, P] the agent in each seat, for each distinct permutation.

    Rotations keep who moves after whom, so they are enough only if there are no other permutations.
    Otherwise the order goes by name, so that the order of the arguments does not change the seeds.
    """
    by_name = sorted(lineup, key=names.__getitem__)
    distinct = list(dict.fromkeys(itertools.permutations(by_name)))
    return rotations(lineup) if len(distinct) == len(lineup) else np.array(distinct)
