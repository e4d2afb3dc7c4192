"""The ways in which a line-up is seated for each opening."""

import itertools
from collections.abc import Sequence

import numpy as np

from tron_env._jit import Array

Lineup = tuple[int, ...]  # the agents of one game, by index; one with several seats is repeated
Teams = Sequence[Sequence[int]]  # the seats of each team


def rotations(lineup: Lineup) -> Array:
    """[P, P] the agent in each seat, for each cyclic shift."""
    return np.array([np.roll(lineup, shift) for shift in range(len(lineup))])


def by_seat(agents: Sequence[int], teams: Teams) -> Lineup:
    """The line-up in which each of `agents` has all the seats of one team."""
    seated = {seat: agent for agent, team in zip(agents, teams, strict=True) for seat in team}
    return tuple(seated[seat] for seat in sorted(seated))


def permutations(lineup: Lineup, names: Sequence[str], teams: Teams = ()) -> Array:
    """[R, P] the agent in each seat, for each distinct permutation. Teams stay together.

    Rotations keep who moves after whom, so they are enough only if there are no other permutations.
    Otherwise the order goes by name, so that the order of the arguments does not change the seeds.
    """
    if 0 < len(teams) < len(lineup):
        sides = tuple(lineup[team[0]] for team in teams)
        return np.array([by_seat(order, teams) for order in permutations(sides, names)])
    by_name = sorted(lineup, key=names.__getitem__)
    distinct = list(dict.fromkeys(itertools.permutations(by_name)))
    return rotations(lineup) if len(distinct) == len(lineup) else np.array(distinct)
