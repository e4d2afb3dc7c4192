"""Teacher data, imitation, the league, expert iteration and evolution, each in small."""

import errno
import io
import shutil
import tracemalloc

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.train.helpers import algorithm_of, assert_twins, kill_at
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_env import InputError
from tron_train import load_network, train
from tron_train._config import load
from tron_train._config.tables import TeacherConfig, ViewConfig
from tron_train._distil import labelling, shards

ROOM = "room:10x10"
EVALUATION = {"times": 0, "final_games": 200, "against": ["start"]}
TEACHER = {"agent": "alphabeta:depth=2,table_mb=1,contempt=0", "games": 64, "shards": 2}
LOCAL = {"env": {"map": ROOM, "observation": "local", "actions": "relative"}}
TINY = {
    "teacher": {**LOCAL, "method": "teacher", "samples": 5000, "teacher": TEACHER},
    "imitation": {**LOCAL, "method": "imitation", "samples": 15_000, "teacher": TEACHER},
    "league": {
        **LOCAL,
        "method": "league",
        "samples": 150_000,
        "ppo": {"num_envs": 128, "rollout": 16, "minibatch": 256},
        "league": {"ladder": ["random", "hugger", "greedy"], "past": 2},
    },
    "neural": {
        "method": "expert",
        "samples": 15_000,
        "env": {"map": ROOM, "observation": "regions"},
        "network": {"hidden": [64, 32], "bounded": True},
        "teacher": {**TEACHER, "agent": "greedy"},
        "imitation": {"policy": 0, "window": 8, "reuse": 12, "learning_rate": 0.004},
        "expert": {"nodes": 60, "games": 100},
    },
    "evolution": {**load.read("evolution"), "env": {"map": ROOM}, "samples": 4000},
}
TINY["evolution"]["evolution"]["games"] = 20


def run(recipe, folder, resume=False, progress=None, **overrides):
    data = {**TINY[recipe], "evaluation": EVALUATION}
    return train(data, folder, resume=resume, overrides=overrides, progress=progress)


def logged(result, name):
    return [row[f"train/{name}"] for row in result.history if f"train/{name}" in row]


def same_tensors(*folders):
    first, second = (Checkpoint(folder).tensors for folder in folders)
    return first.keys() == second.keys() and all((first[k] == second[k]).all() for k in first)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {recipe: run(recipe, folder / recipe) for recipe in TINY}


@pytest.mark.parametrize("recipe", ["imitation", "league", "neural", "evolution"])
def test_it_learns_and_its_folder_is_that_agent(runs, recipe):
    result = runs[recipe]
    assert result.evaluation.opponents[0].ci95[0] > 0.55
    scores = [
        tron_agents.match(f"{spec}", "random", map=ROOM, games=40).agents[0]
        for spec in (result.folder, result.folder / "agent.safetensors")
    ]
    assert scores[0].openings == scores[1].openings
    assert scores[0].score > 0.7


def test_the_league_climbs_its_ladder_and_prefers_those_it_loses_to(runs):
    rungs = logged(runs["league"], "rung")
    assert (rungs[0], rungs[-1]) == (1, 3)
    algorithm = algorithm_of(runs["league"].config)
    algorithm.restore(Checkpoint(runs["league"].folder).tensors)
    itself, random, _, greedy, *past = algorithm._opponents.weights()
    assert (itself, greedy > 2 * random, min(past) > 0) == (0.3, True, True)
    position = tron_env.new_position(map=ROOM, seed=0)
    earlier, later = (one.probabilities(position, 0) for one in algorithm._opponents.agents[-2:])
    assert np.abs(earlier - later).max() > 0.01


def test_expert_iteration_keeps_only_a_network_that_wins(runs, tmp_path):
    assert max(logged(runs["neural"], "score_against_kept")) > 0.5
    diverging = {
        "samples": 1,
        "imitation.learning_rate": 1.0,
        "start_from": str(runs["neural"].folder),
    }
    result = run("neural", tmp_path, **diverging)
    assert logged(result, "score_against_kept")[0] < 0.5
    assert same_tensors(*(r.folder / "agent.safetensors" for r in (result, runs["neural"])))


@pytest.mark.parametrize("recipe", ["imitation", "neural", "evolution"])
def test_a_stopped_run_resumes_to_the_same_end(runs, recipe, tmp_path):
    with pytest.raises(SystemExit):
        run(recipe, tmp_path, progress=kill_at(1 / 3), checkpoint_seconds=0)
    assert Checkpoint(tmp_path).metadata.standing.samples < runs[recipe].samples
    assert run(recipe, tmp_path, resume=True).samples == runs[recipe].samples
    assert same_tensors(tmp_path, runs[recipe].folder)


def test_shards_are_the_same_wherever_they_are_made(runs, tmp_path):
    run(
        "teacher", tmp_path / "run", workers=2, samples=1, evaluation={"times": 0, "final_games": 2}
    )
    env = tron_env.BatchEnv(1, observation="local", actions="relative")
    for name in ("0000000.npz", "0000001.npz"):
        here, there = (
            shards.read(f / "data" / name, env) for f in (tmp_path / "run", runs["teacher"].folder)
        )
        assert all(map(np.array_equal, here, there))


def test_labels_are_the_teachers_values(runs):
    with np.load(runs["teacher"].folder / "data/0000000.npz") as shard:
        values, action, mask = shard["values"], shard["action"], shard["mask"]
    assert (values[np.arange(len(action)), action] == values.max(axis=1)).all()
    assert (values[~mask] <= 0).all()
    with pytest.raises(InputError, match="not an agent"):
        tron_agents.make(runs["teacher"].folder)


def labels(student=None, **settings):
    config = TeacherConfig(games=32, explore=0, **settings)
    env = ViewConfig(map=ROOM, observation="local", actions="relative")
    job = labelling.LabelJob(env, config, tron_agents.make(TEACHER["agent"]), student, 1.0)
    return np.load(io.BytesIO(labelling.label_and_encode(job, seed=0)[1]))


def test_a_poor_student_and_resigning_shorten_the_labelled_games():
    whole = len(labels()["value"])
    assert len(labels(tron_agents.make("random"))["value"]) < 0.7 * whole
    assert len(labels(resign=0.1)["value"]) < 0.9 * whole


def test_the_value_targets_of_simultaneous_moves_are_zero_sum():
    shard = labels(td_lambda=0)
    assert shard["values"].max(axis=1).reshape(-1, 2).sum(axis=1).min() < -0.1
    assert np.abs(shard["value"].reshape(-1, 2).sum(axis=1)).max() < 1e-2


def test_an_off_policy_step_cuts_the_lambda_return():
    yes, no, one = np.ones((1, 1), bool), np.zeros((1, 1), bool), np.ones((1, 1))
    steps = [(yes, 0.1 * one, yes[0], no), (yes, 0.2 * one, no[0], no), (no, 0 * one, no[0], yes)]
    assert labelling._lambda_returns(steps, one, 0.5) == pytest.approx([0.1, 0.6])


def test_imitation_from_stored_data_needs_no_more_memory_for_more(runs, tmp_path):
    peaks = []
    for copies in (4, 40):
        (data := tmp_path / f"{copies}/data").mkdir(parents=True)
        for k in range(copies):
            shutil.copy(runs["teacher"].folder / "data/0000000.npz", data / f"{k}.npz")
        tracemalloc.start()
        settings = {
            "imitation.data": str(data.parent),
            "samples": 1000 * copies,
            "imitation.reuse": 2,
        }
        result = run("imitation", tmp_path / f"run{copies}", **settings)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
    assert logged(result, "agreement")[-1] > 0.7


def test_ppo_starts_from_an_imitation(runs, tmp_path):
    start = {"start_from": str(runs["imitation"].folder), "samples": 1, "ppo.learning_rate": 1e-9}
    run("league", tmp_path / "a", **start)
    first, second = (load_network(f) for f in (tmp_path / "a", runs["imitation"].folder))
    assert torch.allclose(first.policy.weight, second.policy.weight, atol=1e-6)
    with pytest.raises(InputError, match=r"start_from.*but this run has"):
        run("league", tmp_path / "b", **start, **{"network.hidden": [8]})


def test_bad_data_and_a_full_disk_get_a_message(runs, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    data = {"imitation.data": str(shutil.copytree(runs["teacher"].folder, tmp_path / "data"))}
    with pytest.raises(InputError, match="its actions is 'relative', not 'absolute'"):
        run("imitation", tmp_path / "a", **data, **{"env.actions": "absolute"})
    (tmp_path / "data/data/0000000.npz").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"0000000\.npz: not a whole shard"):
        run("imitation", tmp_path / "a", **data)
    with pytest.raises(InputError, match="cannot analyse"):
        run("teacher", tmp_path / "a", teacher={"agent": "random"})
    with pytest.raises(InputError, match="ppo is for the method ppo or league"):
        run("teacher", tmp_path / "a", ppo={})
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match=r"No space left.*intact"):
        run("teacher", tmp_path / "data", resume=True, samples=10**6)
    assert Checkpoint(tmp_path / "data").metadata.standing.samples == runs["teacher"].samples


def test_a_plug_in_evolves_but_its_checkpoint_runs_no_file(tmp_path, tron):
    (tmp_path / "mine.py").write_text(
        "import tron_agents\nfrom tron_agents import kit\n"
        "@tron_agents.heuristic('tron', greed=-0.1)\ndef hunger(weights, state, seat):\n"
        "    return weights.greed * kit.count(kit.split(state, seat)[0])\n"
    )
    evolution = {"agent": f"greedy:heuristic={tmp_path}/mine.py", "games": 20, "sigma": 1.0}
    result = run("evolution", tmp_path / "run", evolution=evolution, samples=2000)
    assert Checkpoint(result.folder).metadata.plays.settings["greed"] > 0
    refusal = tron("match", "run", "random", status=2, stdin="")  # Here it is defined already.
    assert "its heuristic is hunger" in refusal.stderr
    tron("match", "run:heuristic=mine.py", "random", "--games", 2)
    checkpoint = Checkpoint(result.folder)
    plays = checkpoint.metadata.plays.model_copy(update={"settings": {"heuristic": "mine.py"}})
    with pytest.warns(UserWarning, match="serializ"):
        metadata = checkpoint.metadata.model_copy(update={"plays": plays})
        save_checkpoint(tmp_path / "crafted", metadata, {})
    with pytest.raises(InputError, match="settings"):
        tron_agents.make(tmp_path / "crafted")


@pytest.mark.parametrize("recipe", ["imitation", "neural"])
def test_numba_runs_a_network_as_torch_does(runs, recipe):
    checkpoint = Checkpoint(runs[recipe].folder)
    spec = checkpoint.spec
    agent = tron_agents.make("random")
    env = tron_env.BatchEnv(
        64, map=ROOM, seed=0, observation=spec.observation, actions=spec.actions
    )
    env.reset()
    for _ in range(5):
        obs = env.step(agent.act_batch(env)).observation[:, 0].copy()
    assert_twins(checkpoint, load_network(checkpoint.path), obs)


def test_the_search_evaluates_its_leaves_as_torch_does(runs):
    network = load_network(runs["neural"].folder)
    now = tron_env.new_position(
        map=tron_env.Map(["        ", " 1   #  ", *[" " * 8] * 4, "    2   "])
    )
    leaves = [
        [now.play(move, reply).observe(0, "regions") for reply in range(4)] for move in range(4)
    ]
    values = network(torch.tensor(np.concatenate(leaves)))[1]
    safe = np.ix_(now.action_mask(0), now.action_mask(1))
    found = tron_agents.make(f"{runs['neural'].folder}:depth=1").analyse(now, 0).values
    assert found[now.action_mask(0)] == pytest.approx(
        values.detach().numpy().reshape(4, 4)[safe].min(1), abs=2e-3
    )
