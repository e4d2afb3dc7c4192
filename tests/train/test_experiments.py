"""Optimisers, logs, kept checkpoints, held-out maps and stages."""

import json

import numpy as np
import pytest
import torch

import tron_agents
from tests.train.helpers import algorithm_of, kill_at, rows_of
from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_train import load_network, train
from tron_train._ppo.episodes import EpisodeStats

RECIPE = {
    "samples": 6000,
    "device": "cpu",
    "checkpoint_seconds": 0,
    "env": {"map": "room:9x9", "observation": "local", "actions": "relative"},
    "network": {"hidden": [16]},
    "ppo": {"num_envs": 16, "rollout": 16, "minibatch": 128},
    "evaluation": {"times": 2, "games": 10, "final_games": 10, "against": ["random"]},
}
STAGES = [
    {
        "method": "imitation",
        "samples": 1500,
        "teacher": {"agent": "greedy", "games": 8, "shards": 1},
    },
    {"samples": 1500, "opponents": {"random": 1}, "ppo": {"learning_rate": 1e-9}},
    {"method": "league", "env": {"map": "room:7x7"}, "league": {"ladder": ["random"]}},
]


def test_the_diagnostics_are_in_the_csv_file(tmp_path):
    result = train({**RECIPE, "opponents": {"self": 1, "greedy": 1}}, tmp_path)
    rows = rows_of(tmp_path)
    assert rows == result.history
    assert (tmp_path / "metrics.csv").read_text().startswith("samples,seconds,")
    last = rows[-1]
    assert last["losses/approx_kl"] > 0
    assert "train/approx_kl" not in last
    assert 0.1 < last["losses/entropy"] < np.log(4)
    assert -1 < last["losses/explained_variance"] < 1
    assert -1 < last["charts/episodic_return"] < 0 < last["charts/episodic_length"] < 25
    assert last["score/random"] == pytest.approx(
        last["win_rate/random"] + last["draw_rate/random"] / 2
    )
    outcomes = ("win_rate", "draw_rate", "loss_rate")
    wins, draws, losses = (
        np.mean([row[key] for row in rows if key in row])
        for key in (f"rollout/{outcome}/greedy" for outcome in outcomes)
    )
    assert wins + draws + losses == pytest.approx(1)
    assert losses > 1.5 * wins


def test_episodes_are_counted_across_rollouts():
    stats = EpisodeStats(num_envs=1, players=1, opponents=0)

    def report(reward, active, ended):
        arrays = (np.reshape(a, (-1, 1, 1)) for a in (reward, np.bool_(active), np.bool_(ended)))
        metrics = stats.report(*arrays, ["self"])
        return [metrics.get(f"charts/episodic_{name}") for name in ("return", "length")]

    assert report([1, 2], [1, 0], [0, 0]) == [None, None]
    assert report([4, 8, 16], [1, 1, 1], [1, 1, 0]) == [7.5, 1.5]
    assert report([32], [1], [1]) == [48, 2]


def test_a_killed_run_resumes_with_consistent_logs_and_checkpoints(tmp_path):
    recipe = {**RECIPE, "keep_checkpoints": 4}
    with pytest.raises(SystemExit):
        train(recipe, tmp_path, progress=kill_at(0.3))
    saved = Checkpoint(tmp_path).metadata.standing
    with pytest.raises(SystemExit):
        train({**recipe, "checkpoint_seconds": 99}, tmp_path, resume=True, progress=kill_at(0.8))
    with (tmp_path / "metrics.csv").open("a") as file:
        file.write("59")
    result = train({**recipe, "samples": 6001}, tmp_path, resume=True)
    assert rows_of(tmp_path) == result.history
    assert result.history[: len(saved.history)] == saved.history

    def kept():
        return [int(path.stem) for path in sorted(tmp_path.glob("checkpoints/*"))]

    before = kept()
    assert before == pytest.approx([1750, 3250, 4750, 6250], abs=250)
    train({**recipe, "samples": 12_000}, tmp_path, resume=True)
    assert kept() == pytest.approx([*before, 9250, 12_250], abs=250)
    first, *_, last = sorted(tmp_path.glob("checkpoints/*"))
    assert tron_agents.match(first, last, map="room:9x9", games=2).games == 2
    weights = [load_network(run).policy.weight for run in (first, last, tmp_path)]
    assert (torch.equal(*weights[:2]), torch.equal(*weights[1:])) == (False, True)


@pytest.mark.parametrize("kind", ["adam", "adamw", "rmsprop", "sgd"])
def test_an_optimiser_decays_weights_and_resumes(kind, tmp_path):
    optimizer = {"kind": kind, "weight_decay": 10, "schedule": "constant"}
    recipe = {**RECIPE, "samples": 1000, "optimizer": optimizer}
    overrides = {"evaluation.times": 0}
    initial = algorithm_of(recipe).network.trunk[0].weight.norm()
    train(recipe, tmp_path, overrides=overrides)
    stored = Checkpoint(tmp_path).tensors
    train(recipe, tmp_path, overrides=overrides, resume=True)
    assert all(np.array_equal(Checkpoint(tmp_path).tensors[k], v) for k, v in stored.items())
    assert load_network(tmp_path).trunk[0].weight.norm() < 0.95 * initial


@pytest.mark.parametrize(
    ("schedule", "factor"), [("linear", 2 / 3), ("cosine", 0.75), ("constant", 1)]
)
def test_the_schedule_sets_the_learning_rate(schedule, factor):
    ppo = algorithm_of(RECIPE, {"optimizer.schedule": schedule})
    ppo.update(0, 1 / 3)
    rates = [one.param_groups[0]["lr"] for one in ppo.learner.optimizer._optimizers.values()]
    assert rates == pytest.approx([factor * ppo.config.ppo.learning_rate] * 2)


def test_scores_come_from_the_held_out_maps(tmp_path):
    held_out = {"samples": 1, "evaluation.map": "room:7x7"}
    result = train(RECIPE, tmp_path / "a", overrides=held_out)
    assert {replay.start.map_name for replay in result.evaluation.replays} == {"room:7x7"}
    too_large = {
        "evaluation.map": "room:11x11",
        "env.observation": "flat",
        "env.actions": "absolute",
    }
    with pytest.raises(InputError, match=r"evaluation\.map: .*fixed size"):
        train(RECIPE, tmp_path / "b", overrides=too_large)


def test_each_stage_starts_from_the_last_and_a_kill_resumes_within_one(tmp_path):
    recipe = {**RECIPE, "samples": 1500, "stages": STAGES, "keep_checkpoints": 3}
    for fraction in (0.2, 0.5):
        with pytest.raises(SystemExit):
            train(recipe, tmp_path, resume=True, progress=kill_at(fraction))
    with pytest.raises(InputError, match=r"stages\.1: the run has ppo\.epochs = 1, not 3"):
        train(recipe, tmp_path, resume=True, overrides={"stages.1.ppo.epochs": 3})
    result = train(recipe, tmp_path, resume=True, overrides={"stages.2.ppo.epochs": 3})
    rows = rows_of(tmp_path)[1:]
    for stage, key in enumerate(["train/agreement", "rollout/win_rate/random", "train/rung"]):
        assert all(key in row for row in rows if row["train/stage"] == stage)
    ends = [max(row["samples"] for row in rows if row["train/stage"] == k) for k in range(3)]
    assert np.diff([0, *ends]).tolist() == pytest.approx([1750] * 3, abs=250)
    runs = [tmp_path / f"stages/{k}/agent.safetensors" for k in (0, 1)] + [tmp_path]
    imitated, unchanged, last = (load_network(run).policy.weight for run in runs)
    assert torch.allclose(imitated, unchanged, atol=1e-6)
    assert 0 < (last - unchanged).abs().max() < 0.05
    assert result.evaluation.replays[0].start.map_name == "room:7x7"
    assert len(list(tmp_path.glob("checkpoints/*"))) == 3
    first, second, _ = json.loads((tmp_path / "results.json").read_text())["config"]["stages"]
    assert (first["teacher"]["games"], second["ppo"]["num_envs"]) == (8, 16)
    assert "ppo" not in first and "teacher" not in second


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ({"sample": 5}, "unknown key 'sample'"),
        ({"method": "teacher"}, "must train a network"),
        ({"league": {}}, "league is for the method league"),
        ({"network": {"hidden": [8]}}, "but the first stage has"),
        ({"opponents": {"gredy": 1}}, "did you mean 'greedy'"),
        ({"workers": 2}, "for the whole run"),
    ],
)
def test_a_bad_later_stage_is_refused_before_the_first(stage, message, tmp_path):
    with pytest.raises(InputError, match=rf"stages\.1: .*{message}"):
        train({**RECIPE, "stages": [{}, stage]}, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_score_from_nothing_but_faults_is_an_error(tmp_path):
    (tmp_path / "bot.py").write_text(
        "import tron_agents\nclass Bot(tron_agents.Agent):\n    def act(self, *_): return 1 / 0"
    )
    with pytest.raises(InputError, match=r"(?s)ended in a fault.*bot\.py.*ZeroDivisionError"):
        train(RECIPE, tmp_path / "run", overrides={"evaluation.against": [f"py:{tmp_path}/bot.py"]})
    assert rows_of(tmp_path / "run") == []
