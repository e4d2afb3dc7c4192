"""A seed gives the observations, rewards and play that it gave in the releases."""

import pytest

from tests.release import cases, searches
from tests.release.cases import recorded


@pytest.mark.parametrize(("game", "observation", "mode"), cases.VIEWS)
def test_observations_masks_and_rewards(game, observation, mode):
    expected = recorded("views")[f"{game} {observation} {mode}"]
    assert cases.batch_trace(game, observation, mode) == expected


@pytest.mark.parametrize("game", cases.GAMES)
def test_shaped_rewards(game):
    assert cases.shaped_trace(game) == recorded("shaping")[game]


@pytest.mark.parametrize("game", cases.GAMES)
def test_gymnasium_against_random(game):
    assert cases.gymnasium_trace(cases.make_gymnasium(game)) == recorded("gymnasium")[game]


@pytest.mark.parametrize(("game", "spec"), cases.PLAYERS)
def test_levels_and_shipped_networks_play_the_same_moves(game, spec):
    pinned = {"neural:nodes=300": "neural:nodes=300,version=1", "policy": "policy:version=1"}
    assert cases.play_of(game, pinned.get(spec, spec)) == recorded("play")[f"{game} {spec}"]


@pytest.mark.parametrize("name", searches.SEARCHES)
def test_the_search_signature(name):
    assert searches.SEARCHES[name]() == recorded("searches")[name]
