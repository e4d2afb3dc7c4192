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
    """The line-up of an agent for each team, or of one for each seat, team after team."""
    seats = [seat for team in teams for seat in team]
    return tuple(np.repeat(agents, len(seats) // len(agents))[np.argsort(seats)].tolist())


def permutations(lineup: Lineup, names: Sequence[str], teams: Teams = ()) -> Array:
    """[R, P] the agent in each seat, for each distinct permutation. Teams stay together.

    Rotations keep who moves after whom, so they are enough only if there are no other permutations.
    Otherwise the order goes by name, so that the order of the arguments does not change the seeds.
    """
    if 0 < len(teams) < len(lineup):
        sides = [[lineup[seat] for seat in team] for team in teams]
        orders = {side[0]: dict.fromkeys(itertools.permutations(side)) for side in sides}
        return np.array(
            [
                by_seat(list(itertools.chain(*seated)), teams)
                for firsts in permutations(tuple(side[0] for side in sides), names)
                for seated in itertools.product(*(orders[first] for first in firsts))
            ]
        )
    by_name = sorted(lineup, key=names.__getitem__)
    distinct = list(dict.fromkeys(itertools.permutations(by_name)))
    return rotations(lineup) if len(distinct) == len(lineup) else np.array(distinct)
