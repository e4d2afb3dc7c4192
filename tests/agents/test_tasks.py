"""The tasks of the benchmark, and their scores."""

import dataclasses
import hashlib

import gymnasium
import pytest
import torch

import tron_agents
import tron_env
from tron_agents import TASKS, task
from tron_agents._tasks.references import references
from tron_agents.sb3 import VecEnv

# A task never changes. A correction is a new version, with a line of its own here.
FROZEN = {
    ("duel", 1): "f992ecc08a88",
    ("unseen-maps", 1): "f5fc1ad88c8b",
    ("fog", 1): "598316071e0c",
    ("teams", 1): "a8fd9f03ac15",
    ("four-players", 1): "b546e21c64b8",
    ("yinsh", 1): "fdb500bc1d48",
    ("paper-soccer", 1): "2395384c6258",
    ("equilibrium", 1): "5209ef21486c",
}


def short(name, games=8):
    return dataclasses.replace(task(name), games=games)


@pytest.mark.parametrize("name", TASKS)
def test_it_is_frozen(name):
    """Its settings, its first training game, and the games of its score."""
    one = task(name)
    first = tron_env.BatchEnv(1, **one.options).reset(seed=0).observation
    games = [(game.start.to_text(), game.moves) for game in short(name).score("random").replays]
    digest = hashlib.sha256(repr((one, first.tolist(), games)).encode()).hexdigest()
    assert digest[:12] == FROZEN[name, one.version]


@pytest.mark.parametrize("name", TASKS)
def test_its_options_suit_every_environment(name):
    options = task(name).options
    shape = tron_env.BatchEnv(1, **options).observation_space.shape
    assert tron_env.parallel_env(**options).reset(seed=0)[0]["player_0"].shape == shape
    assert gymnasium.make("tron_env:Tron-v0", **options).reset(seed=0)[0].shape == shape
    assert VecEnv(2, **options).reset().shape == (2, *shape)


@pytest.mark.parametrize("name", [name for name in TASKS if not task(name).by_exploitability])
def test_training_may_use_nothing_of_the_score(name):
    one = task(name)
    assert not {*one.panel} & {*one.opponents, *one.teachers}
    if one.test_map:
        assert "split=train" in one.options["map"]
        assert "split=test" in one.test_map


def test_the_score_is_the_mean_against_the_panel_on_any_workers():
    alone, shared = (short("duel", 40).score("greedy", workers=workers) for workers in (1, 2))
    assert alone == shared
    assert alone.score == pytest.approx(sum(one.score for one in alone.opponents) / 3)
    assert alone.ci95[0] < alone.score < alone.ci95[1]


def test_only_a_mixed_strategy_solves_equilibrium():
    scores = {spec: short("equilibrium").score(spec) for spec in ("nash", "greedy")}
    assert scores["nash"].ci95 == pytest.approx((1, 1))
    assert scores["greedy"].score <= 0.5


def test_a_policy_that_sees_more_than_the_task_allows_is_marked():
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(27, 4))
    blind = tron_agents.from_function(module, "ego:radius=1", "relative")
    for agent, is_marked in ((blind, False), ("policy", True)):
        assert ("does not compare" in str(short("fog").score(agent).facts["warnings"])) == is_marked


def test_a_task_cannot_be_changed_by_accident():
    task("duel").options["map"] = "room:5x5"
    assert task("duel").options["map"] != "room:5x5"
    with pytest.raises(tron_env.InputError, match="unseen-maps"):
        tron_agents.task("unseen_maps")


def test_the_references_are_of_the_present_tasks():
    rows = references()
    assert {row["task"] for row in rows} == set(TASKS)
    for row in rows:
        assert row["task_version"] == task(row["task"]).version
        assert row["mean"] == pytest.approx(sum(row["scores"]) / len(row["scores"]), abs=1e-3)


@pytest.mark.parametrize("name", TASKS)
def test_each_task_can_be_learned_and_leaves_room(name):
    rows = {row["method"]: row for row in references() if row["task"] == name}
    seeds = {"PPO": 5, "league": 5, "teacher": 5, "MaskablePPO": 3}
    assert {method: len(rows[method]["scores"]) for method in seeds} == seeds
    best = max(map(rows.get, seeds), key=lambda row: row["mean"])
    assert rows["untrained"]["ci95"][1] < best["ci95"][0] < best["mean"] < 0.9
