"""`sweep` and `tron sweep`."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import tron_agents
from tests.train.helpers import rows_of, stages_of
from tron_agents._networks.checkpoint import Checkpoint
from tron_app._cli.training import _axis
from tron_env import InputError
from tron_train import PPO, sweep
from tron_train._algorithm import Stage

RECIPE = """
samples = 600
device = "cpu"
checkpoint_seconds = 0
method = "py:mine.py:Mine"
params = { beta = 0 }
env = { map = "room:9x9", observation = "local", actions = "relative" }
network = { factory = "py:mine.py:Net" }
ppo = { num_envs = 16, rollout = 8, minibatch = 64 }
evaluation = { times = 0, against = ["random"], final_games = 4 }
"""
SOURCE = """
import os, torch, tron_train

class Mine(tron_train.PPO):
    def loss(self, batch):
        loss, metrics = super().loss(batch)
        return loss + self.params["beta"] * self.forward(batch)[0].square().mean(), metrics

    def after_update(self):
        with open("updates", "a") as file:
            file.write(".")
        if os.path.exists("stop") and os.path.getsize("updates") == os.path.getsize("stop"):
            raise KeyboardInterrupt
        1 / (self.params["beta"] + 1)

class Net(torch.nn.Module):
    def __init__(self, obs_space, action_space):
        super().__init__()
        self.layer = torch.nn.Linear(*obs_space.shape, int(action_space.n) + 1)

    def forward(self, obs):
        out = self.layer(obs)
        return out[:, 1:], out[:, 0]
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny.toml").write_text(RECIPE)
    Path("mine.py").write_text(SOURCE)


def weights(folder):
    return np.concatenate([array.ravel() for array in Checkpoint(folder).weights.values()])


def test_workers_give_the_same_weights_and_a_failed_run_ends_no_other(tron):
    arguments = "sweep", "tiny.toml", "--grid", "params.beta=-1,0,10", "--seeds", 2
    done = tron(*arguments, "--out", "two", "--workers", 2, "--json", status=1)
    errors = {row["run"]: row["error"] for row in json.loads(done.stdout)["runs"]}
    failed = [run for run, error in errors.items() if error]
    assert failed == ["two/params.beta=-1/seed-0", "two/params.beta=-1/seed-1"]
    assert "ZeroDivisionError" in errors[failed[0]] and "mine.py" in errors[failed[0]]
    alone = sweep("tiny.toml", "one", grid={"params.beta": [0, 10]}, seeds=2)
    for folder in alone:
        assert np.array_equal(weights(folder), weights(Path("two", *folder.parts[1:])))
    assert len({weights(folder).tobytes() for folder in alone}) == 4
    assert len(json.loads(tron("report", "one", "two", "--json").stdout)["means"]) == 2

    assert "name it again" in tron("report", "one", "--cross-play", 4, status=2).stderr
    done = tron("report", "one:network=mine.py:Net", "--cross-play", 4, "--json")
    (row,) = json.loads(done.stdout)["cross_play"]
    specs = [f"{folder}:network=mine.py:Net" for folder in alone]
    pairs = itertools.product(specs[::2], specs[1::2])
    scores = [tron_agents.match(*pair, map="room:9x9", games=4).agents[0].score for pair in pairs]
    assert (row["a"], row["b"]) == ("params.beta=0", "params.beta=10")
    assert row["ci95"][0] < row["mean"] == pytest.approx(np.mean(scores))


def test_a_stopped_sweep_resumes_and_repeats_no_update():
    whole = sweep("tiny.toml", "whole", seeds=1)
    each = len(rows_of(*whole))
    Path("updates").unlink()
    Path("stop").write_text("." * (each + 2))
    with pytest.raises(KeyboardInterrupt):
        sweep("tiny.toml", "cut", seeds=2)
    finished = {file: file.stat().st_mtime_ns for file in Path("cut/seed-0").iterdir()}
    first_update = rows_of(Path("cut/seed-1"))
    shown = []
    errors = sweep("tiny.toml", "cut", seeds=3, progress=lambda *done: shown.append(done))
    assert list(errors.values()) == [None] * 3
    assert shown == [(1, 3), (2, 3), (3, 3)]
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    assert rows_of(Path("cut/seed-1"))[:1] == first_update
    assert len(Path("updates").read_text()) == sum(len(rows_of(run)) for run in errors) + 1

    for key, value in {"samples": 9, "params.beta": 1, "evaluation.final_games": 8}.items():
        with pytest.raises(InputError, match="cut/seed-0: the run has"):
            sweep("tiny.toml", "cut", overrides={key: value})


def test_classes_and_odd_values_get_folders_of_their_own():
    class First(PPO):
        pass

    grid = {"method": [First], "params.note": ["../a b", "../a:b"]}
    errors = sweep("tiny.toml", "s", grid=grid, seeds=1, overrides={"seed": 7, "samples": 1})
    assert list(errors.values()) == [None, None]
    assert sorted(errors) == sorted(Path("s").glob("method=First,params.note=*/seed-7"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "ppo.epoch=1,2"], "epochs"),
        (["--grid", "ppo.epochs=1,0"], "ppo.epochs=0"),
        (["--grid", "ppo.epochs=1,1.0"], "twice"),
        (["--grid", "ppo.epochs=1", "--grid", "ppo.epochs=2"], "twice"),
        (["--grid", "ppo.epochs=1", "--set", "ppo.epochs=2"], "keep one"),
        (["--grid", "ppo.epochs"], "key=value"),
        (["--grid", "seed=1,2"], "keep one"),
        (["--seeds", 0], "seeds"),
        (["--ray", "auto", "--workers", 2], "leave out workers"),
    ],
)
def test_bad_input_is_refused_before_any_run(tron, arguments, message):
    assert message in tron("sweep", "tiny.toml", "--out", "s", *arguments, status=2).stderr
    assert not Path("s").exists()


def test_the_values_of_a_grid_may_be_lists_tables_and_text():
    assert _axis("a=[1,2],[3]") == ("a", [[1, 2], [3]])
    assert _axis("a={b=1,c=2},{b=3}") == ("a", [{"b": 1, "c": 2}, {"b": 3}])
    assert _axis('a=room:9x9,"b,c",.5') == ("a", ["room:9x9", "b,c", 0.5])


def test_seeds_share_no_games():
    """A batch has up to 4,096 games, whose seeds count up from the batch's."""
    recipe = {"stages": [{"method": "imitation"}] * 3}
    seeds = *range(20), 2**21, 2**22, 2**31
    stages = [Stage(config) for seed in seeds for config in stages_of(recipe, {"seed": seed})]
    firsts = np.sort([stage.seed_for(index) for stage in stages for index in range(1000)])
    assert np.diff(firsts).min() >= 4096
