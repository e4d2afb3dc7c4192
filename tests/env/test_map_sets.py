"""Fixed sets of generated maps, and the split into train and test."""

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import InputError
from tron_env._core.batch_env import DrivenBatch

SET = "generated:size=9-14,seed=7,count=6"


def started(count, source, **options):
    env = DrivenBatch(count, "tron", {"map": source, **options}, skip_masks=True)  # no step kernel
    env.reset()
    return env.states()


def starts(source, **options):
    return list(started(200, source, **options))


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


def shapes(source, count=1000, **options):
    """The maps of a source, each without its border and in the least of its eight orientations."""
    planes = started(count, f"generated:{source}", seed=0, **options).observe()[:, 0]
    found = set()
    for free in planes[:, 0] == planes[:, 1:].sum(axis=1):
        rows, columns = free.nonzero()
        box = free[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        images = [np.rot90(grid, k) for grid in (box, box.T) for k in range(4)]
        found.add(min((image.shape, image.tobytes()) for image in images))
    return found


def test_train_and_test_share_no_map_however_it_is_turned_or_drawn():
    train, test = (
        shapes(f"size=7-9,split={split}")
        | shapes(f"size=8,split={split}", players=4)
        | shapes(f"size=7-8,split={split},seed={seed},count=40", 200)
        for seed, split in enumerate(("train", "test"))
    )
    assert len(train) > len(test) > 100
    assert not train & test
    unsplit = shapes("size=7-9")
    assert unsplit & train and unsplit & test


@pytest.mark.parametrize("style", ["scatter", "bars", "blocks", "caves"])
def test_both_splits_have_maps_of_the_least_size(style):
    for players in 2, 4:
        train, test = (
            shapes(f"size=7,style={style},split={split}", 50, players=players)
            for split in ("train", "test")
        )
        assert train and test and not train & test


def test_the_split_never_changes():
    in_test = shapes("size=7-9,split=test")
    assert len(shapes("size=7-9") & in_test) == 175


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("seed=1", "both a seed and a count"),
        ("split=valid", "unknown split"),
        ("style=empty,split=test", "differ only in size"),
        ("count=5", "both a seed and a count"),
        ("seed=-1,count=5", "seed"),
        ("seed=1,count=0", "count must be"),
        ("size=9,style=empty,seed=1,count=2", "ran out of different maps after 1;"),
    ],
)
def test_a_bad_set_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        tron_env.new_position(map=f"generated:{settings}")
