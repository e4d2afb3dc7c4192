"""Recipes with a task, from the sweep to the report."""

import dataclasses
import json

import pytest

import tron_agents
import tron_train
from tests.train.helpers import stages_of
from tron_agents._tasks import catalogue
from tron_env import InputError
from tron_train._config.defaults import by_game

SMALL = {"ppo": {"num_envs": 8, "rollout": 8}, "evaluation": {"times": 1}}


@pytest.fixture
def small_tasks(monkeypatch):
    tasks = [dataclasses.replace(one, samples=4000, games=20) for one in catalogue._TASKS]
    monkeypatch.setattr(catalogue, "_TASKS", tasks)


@pytest.mark.parametrize("name", tron_agents.TASKS)
@pytest.mark.parametrize(
    "own",
    [{}, {"method": "league"}, {"kickstart": {}}, {"method": "imitation"}, {"method": "alphazero"}],
)
def test_a_task_is_a_whole_recipe(name, own):
    (stage,) = stages_of({"task": name, **own})
    task = tron_agents.task(name)
    assert (stage.samples, stage.env.observation) == (task.samples, task.options["observation"])


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"env.map": "room:9x9"}, "env.map"),
        ({"env.observation": "local"}, "env.observation"),
        ({"env.radius": 3}, "env.radius"),
        ({"env.starts": "random"}, "env.starts"),
        ({"env.game": "codingame"}, "env.game"),
        ({"seconds": 10}, "seconds"),
        ({"samples": 7_000_000}, "budget"),
        ({"stages": [{"samples": 5_000_000}, {}]}, "budget"),
        ({"stages": [{}, {"env": {"map": "room:9x9"}}]}, "env.map"),
        ({"stages": [{}, {"task": "fog"}]}, "whole run"),
        ({"evaluation.against": ["random"]}, "evaluation.against"),
        ({"opponents": {"rules": 1}}, "opponent rules"),
        ({"method": "league", "league.ladder": ["expert"]}, "opponent expert"),
        ({"method": "league", "league.ladder": []}, "ladder"),
        ({"kickstart.agent": "rules"}, "teacher rules"),
        ({"method": "imitation", "imitation.data": "runs/labels"}, "imitation.data"),
        ({"method": "expert"}, "not for expert"),
        ({"task": "dual"}, "duel"),
    ],
)
def test_a_recipe_that_contradicts_its_task_is_refused(own, message):
    with pytest.raises(InputError, match=message):
        stages_of({"task": "duel"}, own)


def test_what_a_task_leaves_free():
    own = {"opponents": {"novice": 1}, "env.shaping": 1, "network.hidden": [8], "samples": 10}
    assert stages_of({"task": "duel"}, own)[0].network.hidden == [8]
    assert [stage.samples for stage in stages_of({"task": "duel", "stages": [{}, {}]})] == [3e6] * 2


@pytest.mark.usefixtures("small_tasks")
def test_a_sweep_is_compared_over_its_tasks(tron, tmp_path, monkeypatch):
    grid = {"task": ["duel", "equilibrium"], "ppo.entropy": [0.07, 0.2]}  # each a task's default
    assert not any(tron_train.sweep(SMALL, tmp_path / "s", grid=grid, seeds=2).values())
    found = json.loads(tron("report", "s", "--json", "--out", "s.html", "--export", "x").stdout)
    assert [(row["a"], row["b"], row["task"]) for row in found["differences"]] == [
        ("ppo.entropy=0.07", "ppo.entropy=0.2", task) for task in ("duel v1", "equilibrium v1")
    ]
    assert len(found["iqm"]) == 2
    assert {"reference: random", "ppo.entropy=0.07"} < {
        row["recipe"] for row in found["references"]
    }
    one_task = json.loads(tron("report", *tmp_path.glob("s/*task=duel*"), "--json").stdout)
    assert {row["recipe"] for row in one_task["means"]} == {"ppo.entropy=0.07", "ppo.entropy=0.2"}
    for row in found["scores"][::7]:
        again = tron("eval", row["run"], "--task", row["task"].split()[0], "--json")
        assert json.loads(again.stdout)["score"] == row["score"]

    monkeypatch.setitem(by_game(), "task duel", {"ppo": {"ppo": {"clip": 0.1}}})
    later = {"task": "duel", "ppo.entropy": 0.07, "seed": 2}
    tron_train.train(SMALL, tmp_path / "later", overrides=later)
    assert len(json.loads(tron("report", "s", "later", "--json").stdout)["means"]) == 5


@pytest.mark.usefixtures("small_tasks")
def test_a_result_names_its_budget_and_its_teacher(tron, tmp_path):
    recipe = {"task": "duel", "samples": 40_000, "kickstart": {}, "ppo": {"num_envs": 32}}
    result = tron_train.train(recipe | {"evaluation": {"times": 0}}, tmp_path / "a").evaluation
    assert result.summary.startswith("duel v1 at 10 times the budget, with a teacher: 0.")
    with tron_train.Run(tmp_path / "b", {"task": "duel"}) as run:
        run.log(4000, {})
        assert run.evaluate("random").evaluation.budget == 1
    found = json.loads(tron("report", "a", "b", "--json").stdout)
    assert [(row["recipe"], row["task"]) for row in found["means"]] == [
        ("a, with a teacher", "duel v1 at 10 times the budget"),
        ("b", "duel v1"),
    ]
    with tron_train.Run(tmp_path / "c", {"task": "fog"}) as run:
        run.log(100, {})
        run.evaluate("random")
    beside = json.loads(tron("report", "b", "c", "--json").stdout)["references"]
    notes = {(row["recipe"], row["task"]): row["note"] for row in beside}
    assert notes["b and 1 more", "duel v1"] == notes["reference: PPO", "fog v1"] == ""
    assert notes["b and 1 more", "fog v1"] == "only 100 of 4,000 samples"
    assert notes["reference: expert", "fog v1"] == "sees the whole board"
    assert "--games" in tron("eval", "a", "--task", "duel", "--games", 2, status=2).stderr
