import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tron_agents
import tron_env
from tests.train.helpers import stages_of
from tron_agents._networks import checkpoint
from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_train import train
from tron_train._config import load

TINY = {
    "samples": 4000,
    "env.map": "room:9x9",
    "ppo.num_envs": 64,
    "ppo.rollout": 16,
    "ppo.minibatch": 256,
    "evaluation": {"times": 2, "games": 20, "final_games": 20, "against": ["random"]},
}
PLANES = {"env.observation": "planes", "env.actions": "absolute", "network.hidden": [16]}
CONV = {**PLANES, "network.kind": "conv", "network.channels": 8, "network.blocks": 1}


def run(folder, resume=False, **overrides):
    return train("quick", folder, resume=resume, overrides={**TINY, **overrides})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), samples=150_000)


def test_self_play_learns(trained, tmp_path):
    run(tmp_path, samples=1, **{"ppo.learning_rate": 1e-9})
    before, after = (
        tron_agents.evaluate(folder, "random", map="room:9x9", games=600).opponents[0]
        for folder in (tmp_path, trained.folder)
    )
    assert after.ci95[0] > max(before.ci95[1], 0.72)


def test_a_run_leaves_logs_and_results(trained):
    logs = EventAccumulator(str(trained.folder / "tensorboard")).Reload()
    assert logs.Scalars("score/random")[-1].step == trained.samples
    results = json.loads((trained.folder / "results.json").read_text())
    assert results["opponents"][0]["score"] == trained.evaluation.opponents[0].score


@pytest.mark.parametrize(
    "overrides",
    [
        {"opponents": {"self": 1, "greedy": 1, "random": 2}, "env.shaping": 0.1},
        {
            "env.game": "codingame",
            "env.map": "open:5x4",
            "opponents": {"random": 1},
        },
        CONV,
    ],
)
def test_a_seed_repeats_a_run(tmp_path, overrides):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        run(tmp_path / name, seed=seed, **overrides)
    a, b, c = (Checkpoint(tmp_path / name).tensors["network.policy.weight"] for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_a_policy_plays_its_best_move_unless_given_a_temperature(trained):
    now = tron_env.new_position(map="room:40x30", seed=0)
    cold, hot = (tron_agents.make(f"{trained.folder}{s}", seed=0) for s in ("", ":temperature=50"))
    assert len({cold.act(now, 0) for _ in range(30)}) == 1
    assert {hot.act(now, 0) for _ in range(60)} == set(np.flatnonzero(now.action_mask(0)))


def test_a_network_plays_the_boards_that_it_can_take(tmp_path):
    fixed, conv = (
        tron_agents.make(run(tmp_path / k, **o).folder) for k, o in (("a", PLANES), ("b", CONV))
    )
    small, large = (tron_env.new_position(map=name, seed=0) for name in ("room:7x8", "room:12x12"))
    for agent, position in ((fixed, small), (conv, large)):
        position = position.play(*(agent.act(position, seat) for seat in (0, 1)))
        assert not position.action_mask(0).all()
        assert ((agent.probabilities(position, 0) > 0) == position.action_mask(0)).all()
    with pytest.raises(InputError, match="fixed size"):
        fixed.act(large, 0)
    with pytest.raises(InputError, match="observes 2 players"):
        tron_agents.match(conv, "random", players=3)
    with pytest.raises(InputError, match="trained for tron"):
        tron_agents.match(conv, "random", game="codingame")


def test_results_are_never_overwritten_silently(tmp_path):
    first = run(tmp_path / "run")
    stored = (tmp_path / "run/checkpoint.safetensors").read_bytes()
    with pytest.raises(InputError, match="add --resume"):
        run(tmp_path / "run")
    with pytest.raises(InputError, match=r"ppo\.epochs = 1, not 3"):
        run(tmp_path / "run", resume=True, **{"ppo.epochs": 3})
    with pytest.raises(InputError, match="no checkpoint"):
        run(tmp_path, resume=True)
    assert (tmp_path / "run/checkpoint.safetensors").read_bytes() == stored
    longer = run(tmp_path / "run", resume=True, samples=8000)
    assert longer.samples >= 8000
    assert longer.history[: len(first.history)] == first.history


def test_a_full_disk_or_a_broken_loss_leaves_the_checkpoint_intact(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    samples = run(tmp_path).samples
    with monkeypatch.context() as patch, pytest.raises(InputError, match="No space left"):
        patch.setattr("os.fsync", full)
        run(tmp_path, resume=True, samples=8000)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="finite"):
        patch.setattr("torch.nn.functional.mse_loss", lambda a, b: a.sum() * torch.inf)
        run(tmp_path, resume=True, samples=8000)
    assert Checkpoint(tmp_path).metadata.standing.samples == samples


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"ppo.epoch": 3}, "did you mean 'ppo.epochs'"),
        ({"sample": 3}, "did you mean 'samples'"),
        ({"ppo.gamma": 2}, "ppo.gamma: Input should be less"),
        ({"ppo.epochs": "many"}, "ppo.epochs"),
        ({"samples": 1.5}, "samples: Input should be a valid integer"),
        ({"env.mapp": "x"}, "did you mean 'map'"),
        ({"env.seed": 1}, "unknown tron option 'seed'"),
        ({"env.observation": "locale"}, "did you mean 'local'"),
        ({"network.kind": "conv"}, "needs planes"),
        ({"opponents": {"gredy": 1}}, "did you mean 'greedy'"),
        ({"opponents": {"self": 0}}, "weight above 0"),
        ({"evaluation.final_against": ["randm"]}, "did you mean 'random'"),
        ({"env.observation": "planes"}, "heading"),
        ({"ppo.anneal": False}, "optimizer.schedule"),
        ({"device": "cuda:99"}, "not available"),
        ({"ppo.num_envs": 65536, "ppo.rollout": 4096}, "GiB"),
    ],
)
def test_a_bad_config_is_refused_before_anything_is_written(tmp_path, overrides, message):
    with pytest.raises(InputError, match=f"quick.*{message}"):
        run(tmp_path / "run", **overrides)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_reads_the_same_from_notepad(tmp_path, encoding):
    text = load.shipped()["quick"].read_text()
    (tmp_path / "mine.toml").write_text(text, encoding, newline="\r\n")
    assert stages_of(tmp_path / "mine.toml") == stages_of("quick")


def test_paths_may_be_paths_with_a_tilde_and_counts_may_be_floats(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained.folder, "greedy")
    shutil.copy(load.shipped()["quick"], "mine.toml")
    Path("room.txt").write_text(tron_env.Map([" " * 9, " 1     2 ", *[" " * 9] * 7]).to_text())
    overrides = {
        **TINY,
        "samples": 1e3,
        "network.hidden": (6.4e1, np.int64(64)),
        "start_from": Path("~/greedy"),
        "env.map": Path("~/room.txt"),
        "opponents": {Path("greedy"): 1},
    }
    result = train(Path("~/mine.toml"), "~/run", overrides=overrides)
    assert (result.folder, result.config["samples"]) == (tmp_path / "run", 1000)
    assert result.config["opponents"] == {"./greedy": 1}
    assert train("mine.toml", "run", resume=True, overrides=overrides).samples == result.samples
    assert not Path("~").exists()


def test_a_run_stops_at_its_time(tmp_path):
    result = run(tmp_path, samples=10**12, seconds=0.5)
    assert result.history[-2]["seconds"] < 0.5 <= result.seconds


def test_a_damaged_checkpoint_is_refused(trained, tmp_path):
    good = trained.folder / checkpoint.FILE_NAME
    tensors = safetensors.torch.load_file(good)
    with safetensors.safe_open(good, "np") as file:
        text = file.metadata()["tron-env"]
    damaged = {
        "SafetensorError": good.read_bytes()[:-100],
        "TypeError": safetensors.torch.save(tensors),
        "upgrade": safetensors.torch.save(
            tensors, {"tron-env": text.replace('"version":3', '"version":9')}
        ),
        "size mismatch": safetensors.torch.save(
            tensors, {"tron-env": text.replace("[64,", "[8192,")}
        ),
        "finite": safetensors.torch.save({"x": torch.tensor([torch.nan])}, {"tron-env": text}),
    }
    for message, data in damaged.items():
        (tmp_path / "bad.safetensors").write_bytes(data)
        with pytest.raises(InputError, match=f"bad.safetensors.*{message}"):
            tron_agents.make(tmp_path / "bad.safetensors")
