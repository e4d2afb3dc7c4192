"""The starts that exploitability is averaged over."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tron_agents._arena.openings import fair_setups, plain_starts
from tron_agents._ground_truth.best_response import state_bytes
from tron_agents._search.equilibrium.nodes import check_two_players
from tron_env import States
from tron_env._core.game import Game
from tron_env._core.hooks import players_of
from tron_env._core.states import Layout, wrap_records

_DRAWS = 4096
_MAX_LISTED = 128  # With no more distinct starts than this, the draws miss one in 10**12 times.


@dataclass(frozen=True)
class MapStarts:
    name: str
    states: States
    complete: bool  # whether they are all of the map's starts, each once, and not a sample


def map_starts(game: Game, options: Mapping[str, Any], seed: int) -> list[MapStarts]:
    """For each map its own starts, or else the fair ones that matches draw from."""
    found = []
    for setup in fair_setups(game, options):
        check_two_players(players_of(setup.state))
        names = np.full(_DRAWS, setup.names[0], object)
        drawn = wrap_records(Layout(game, setup.state), plain_starts(setup, _DRAWS, seed), names)
        distinct = np.unique(state_bytes(drawn), return_index=True)[1]
        complete = len(distinct) <= _MAX_LISTED
        states = drawn[distinct] if complete else drawn[:_MAX_LISTED]
        found.append(MapStarts(setup.names[0], states, complete))
    return found


def at_most(maps: list[MapStarts], count: int, rng: np.random.Generator) -> list[MapStarts]:
    """Up to `count` starts that count equally: all of them, or a sample spread over the maps."""
    sizes = {len(one.states) for one in maps}
    if len(sizes) == 1 and len(maps) * max(sizes) <= count:
        return maps
    shares = np.bincount(np.resize(rng.permutation(len(maps)), count), minlength=len(maps))
    return [
        MapStarts(one.name, one.states[np.resize(rng.permutation(len(one.states)), share)], False)
        for one, share in zip(maps, shares.tolist(), strict=True)
        if share
    ]
