"""Fixed sets of generated maps."""

import pytest

import tron_agents
import tron_env
from tron_env import InputError

SET = "generated:size=9-14,seed=7,count=6"


def starts(source, **options):
    env = tron_env.BatchEnv(200, map=source, **options)
    env.reset()
    return list(env.states())


def walls(positions):
    return {tuple(c == "#" for c in one.to_text().partition("seat")[0]) for one in positions}


def test_the_seed_fixes_the_walls_and_not_the_starts():
    first = starts(SET, seed=0)
    assert len(walls(first)) == len({one.map_name for one in first}) == 6
    assert len(set(first)) > 100
    assert walls(starts(SET, seed=999, players=4)) == walls(first)
    assert walls(starts(SET.replace("count=6", "count=2"), seed=0)) < walls(first)
    assert not walls(starts(SET.replace("seed=7", "seed=8"), seed=0)) & walls(first)


def test_sets_of_one_size_have_one_observation_space_and_stand_in_lists():
    one = "generated:size=7-16,seed=0,count=1"
    assert tron_env.BatchEnv(1, map=one).observation_space.shape == (3, 16, 16)
    assert len(walls(starts([SET, "room:7x7", one], seed=0))) == 8


def test_a_match_plays_every_map_of_a_set(tmp_path):
    tron_agents.match("greedy", "random", map=SET, games=12, save=tmp_path / "games.jsonl")
    assert (
        len(walls(replay.start for replay in tron_agents.load_replays(tmp_path / "games.jsonl")))
        == 6
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("seed=1", "both a seed and a count"),
        ("count=5", "both a seed and a count"),
        ("seed=-1,count=5", "seed"),
        ("seed=1,count=0", "count must be"),
        ("size=9,style=empty,seed=1,count=2", "ran out of different maps after 1;"),
    ],
)
def test_a_bad_set_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        tron_env.new_position(map=f"generated:{settings}")
