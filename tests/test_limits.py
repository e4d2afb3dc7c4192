"""Work past a limit is refused before it begins. Without the refusal each would end the tests."""

from dataclasses import replace

import pytest

import tron_agents
import tron_env
import tron_train
from tron_agents import make, match
from tron_agents._parallel import pool
from tron_env import BatchEnv, InputError
from tron_env._util import memory

BIG = {"map": "open:64x64"}


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda: tron_env.new_position(map="open:65x9"), "1 to 64"),
        (lambda: tron_env.new_position(pad_to=(10**6, 10**6)), "to 64"),
        (lambda: tron_env.Map.from_text("#" * 2**21), "1 MiB"),
        (lambda: tron_env.Map.load("/dev/zero"), "line 1 is over the limit"),
        (lambda: BatchEnv(2**20 + 1), "to 1,048,576"),
        (lambda: BatchEnv(2**20, **BIG), "GiB"),
        (lambda: BatchEnv(2**20, map="open:25x25", observation="flat"), "GiB"),
        (lambda: make("alphabeta:ms=4e6"), "to 3,600,000"),
        (lambda: make("uct:nodes=10000000000000"), "to 1,000,000,000,000"),
        (lambda: make("alphabeta:depth=101"), "to 100,"),
        (lambda: make("neural:table_mb=4097"), "to 4,096"),
        (lambda: match("random", "random", games=10**7 + 1), "to 10,000,000"),
        (lambda: match("random", "random", games=10**7, **BIG), "the openings would take"),
        (lambda: tron_agents.tournament([f"uct:nodes={k + 1}" for k in range(65)]), "64"),
        (lambda: tron_agents.tournament(["random"] * 64, players=4, games=1), "games in all"),
        (lambda: tron_agents.evaluate("random", ["random"] * 3, games=4 * 10**6), "games in all"),
        (lambda: match("random", "random", workers=1025, ray="local"), "to 1,024"),
        (lambda: make("puct:table_mb=4097"), "to 4,096"),
        (lambda: tron_agents.solve(tron_env.new_position(), ms=4e6), "to 3,600,000"),
        (lambda: tron_agents.equilibrium(tron_env.new_position(), nodes=10**13), "nodes must"),
    ],
)
def test_past_a_limit(work, message):
    with pytest.raises(InputError, match=message):
        work()


@pytest.mark.parametrize(
    ("recipe", "overrides", "message"),
    [
        ("quick", {"ppo.num_envs": 2**16, "ppo.rollout": 1000}, "a rollout would take"),
        ("quick", {"network.hidden": [4096] * 8}, "parameters"),
        ("quick", {"samples": 10**400}, "samples"),
        ("quick", {"workers": 2000}, "workers"),
        (
            "teacher",
            {"teacher.games": 4096, "env": {**BIG, "observation": "flat"}},
            "lower teacher",
        ),
    ],
)
def test_a_recipe_past_a_limit_leaves_no_run(recipe, overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        tron_train.train(recipe, tmp_path, overrides=overrides)
    assert not list(tmp_path.glob("[!.]*"))


@pytest.mark.parametrize(
    "work",
    [
        lambda: make("alphabeta:table_mb=2048"),
        lambda: BatchEnv(2**17, **BIG),
        lambda: match("random", "random", workers=16),
    ],
)
def test_a_small_machine_refuses_sooner(work, monkeypatch):
    monkeypatch.setattr(memory, "machine_bytes", lambda: 2**30)
    with pytest.raises(InputError, match="over this machine's 1;"):
        work()


def test_the_default_workers_keep_the_limits(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2000)
    for size, workers in ((2**30, 4), (2**50, 1024)):
        monkeypatch.setattr(pool, "machine_bytes", lambda size=size: size)
        assert pool.cores() == workers


def test_no_saved_game_is_too_long_to_read(tmp_path):
    wordy = tron_agents.from_function(lambda obs, masks: {}["x" * 2**21])
    result = match(wordy, "random", games=2, save=tmp_path / "games")
    assert tuple(tron_agents.load_replays(tmp_path / "games")) == result.replays
    with pytest.raises(InputError, match="over the limit"):
        tron_agents.save_replays(
            tmp_path / "more", [replace(result.replays[0], agents=("x" * 2**20, ""))]
        )
