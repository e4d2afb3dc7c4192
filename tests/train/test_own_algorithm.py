"""A subclass of PPO, a callback, and a loop that is wholly the user's."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
import tron_train
from tests.train.helpers import kill_at, rows_of
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._user_code.code_ref import CodeRef
from tron_env import InputError
from tron_train import Run, load_network, train

ENV = {"map": "room:9x9", "observation": "local", "actions": "relative"}
EVALUATION = {"times": 0, "against": ["random"], "final_games": 4}
RECIPE = {
    "samples": 1500,
    "device": "cpu",
    "checkpoint_seconds": 0,
    "env": ENV,
    "network": {"hidden": [8]},
    "ppo": {"num_envs": 16, "rollout": 8, "minibatch": 64},
    "evaluation": EVALUATION,
}
SOURCE = """
import torch, tron_train

class Shrunk(tron_train.PPO):
    def setup(self):
        self.updates = torch.zeros((), dtype=torch.int64)
        self.first = self.copy_network()

    def loss(self, batch):
        loss, metrics = super().loss(batch)
        size = (self.forward(batch)[0] - self.forward(batch, self.first)[0]).square().mean()
        return loss + self.params["beta"] * size, metrics | {"size": size, "n": int(self.updates)}

    def after_update(self):
        self.updates += 1

    def state_dict(self):
        return {"updates": self.updates, **self.first.state_dict()}

    def load_state_dict(self, state):
        self.updates = state.pop("updates")
        self.first.load_state_dict(state)

class Net(torch.nn.Module):
    def __init__(self, obs_space, action_space):
        super().__init__()
        self.layer = torch.nn.Linear(*obs_space.shape, 5)

    def forward(self, obs):
        out = self.layer(obs)
        return out[:, 1:], out[:, 0]
"""
OWN = {**RECIPE, "method": "py:mine.py:Shrunk", "params": {"beta": 0}}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)


def test_a_subclass_that_changes_nothing_gives_the_same_weights():
    class Same(tron_train.PPO):
        pass

    train(RECIPE, "plain")
    train(RECIPE, "same", method=Same)
    plain, same = (Checkpoint(run).weights for run in ("plain", "same"))
    assert all(np.array_equal(plain[name], same[name]) for name in plain)


def test_its_loss_counts_and_the_run_plays_and_is_reported_without_it(tron):
    free, held = (train(OWN, f"run{beta}", overrides={"params.beta": beta}) for beta in (0, 100))
    assert held.history[-1]["losses/size"] < 0.1 * free.history[-1]["losses/size"]
    Path("mine.py").unlink()
    assert tron_agents.match("run100", "random", map="room:9x9", games=2).agents[0].faults == 0
    tron("report", "run0", "run100", "--out", "r.html")
    assert "params.beta" in Path("r.html").read_text()


def test_its_tensors_outlast_a_kill_in_a_league_with_a_teacher_stages_and_memory():
    later = {"league": {"ladder": ["random"], "past": 1}, "kickstart": {"agent": "greedy"}}
    recipe = {**OWN, "network": {"kind": "gru", "hidden": [4]}, "stages": [{"samples": 1}, later]}
    with pytest.raises(SystemExit):
        train(recipe, "run", progress=kill_at(0.5))
    killed = Checkpoint("run").tensors
    history = train(recipe, "run", resume=True).history[1:]
    assert [row["losses/n"] for row in history] == list(range(len(history)))
    assert {"train/rung", "losses/distillation_loss", "losses/size"} <= history[0].keys()
    first = Checkpoint("run/stages/0/agent.safetensors").weights["policy.weight"]
    for tensors in (killed, Checkpoint("run").tensors):
        assert np.array_equal(tensors["method.policy.weight"], first)
    with pytest.raises(InputError, match=r"method = 'py:mine\.py:Shrunk'.*name it again"):
        train("run", resume=True)


def test_an_error_in_it_shows_its_line():
    with pytest.raises(KeyError, match="beta") as caught:
        train({**OWN, "params": {}}, "run")
    assert caught.traceback[-1].path.name == "mine.py"
    with pytest.raises(InputError, match=r"must be a subclass of tron_train\.PPO"):
        train({**OWN, "method": "py:mine.py:Net"}, "other")


def test_a_callback_gets_each_row_and_can_end_the_run():
    seen = []

    def until_700(samples, metrics):
        seen.append({"samples": samples, **metrics})
        return samples > 700

    recipe = {**RECIPE, "checkpoint_seconds": 99}
    result = train(recipe, "run", callback=until_700)
    assert seen == [{k: v for k, v in row.items() if k != "seconds"} for row in result.history]
    assert 700 < Checkpoint("run").metadata.standing.samples == result.samples < 1000
    with pytest.raises(ZeroDivisionError):
        train(recipe, "run", resume=True, callback=lambda *_: 1 / 0)
    assert Checkpoint("run").metadata.standing.samples > result.samples


LOOP = {"samples": 400, "env": ENV, "keep_checkpoints": 2, "evaluation": {**EVALUATION, "times": 2}}


def new_net(bias):
    env = tron_env.BatchEnv(1, **ENV)
    net = CodeRef.of("py:mine.py:Net").function(env.observation_space, env.action_space)
    torch.nn.init.constant_(net.layer.bias, bias)
    return net


def test_a_loop_of_ones_own_writes_a_run_that_every_command_takes(tron):
    with Run("run", LOOP, network="py:mine.py:Net") as run:
        for step in range(1, 5):
            run.log(100 * step, {"losses/kl": torch.tensor(step / 8, requires_grad=True)})
            run.save(new_net(step))
    rows = rows_of(Path("run"))
    assert [row["losses/kl"] for row in rows if "losses/kl" in row] == [0.125, 0.25, 0.375, 0.5]
    assert [row["samples"] for row in rows if "score/random" in row] == [200, 400]
    kept = [
        load_network(f, network="mine.py:Net") for f in sorted(Path("run/checkpoints").iterdir())
    ]
    assert [net.layer.bias[0] for net in kept] == [2, 4]
    played = tron_agents.evaluate("run:network=mine.py:Net", "random", map="room:9x9", games=4)
    stored = json.loads(Path("run/results.json").read_text())
    assert stored["opponents"][0]["score"] == played.opponents[0].score
    tron("report", "run", "--out", "r.html")
    with pytest.raises(InputError, match="loop of your own"):
        train("run", resume=True, network="mine.py:Net")


def test_after_a_crash_the_last_save_is_intact_and_the_loop_goes_on():
    with pytest.raises(InputError, match="finite"), Run("run", LOOP, network="mine.py:Net") as run:
        run.log(100, {"kl": 1})
        run.save(new_net(1))
        run.log(150, {"kl": 2})
        run.save(new_net(torch.nan))
    assert not Path("run/results.json").exists()
    with pytest.raises(InputError, match="holds a run already"), Run("run", LOOP):
        pass
    with Run("run", LOOP, network="mine.py:Net", resume=True) as run:
        assert (run.samples, load_network("run", network="mine.py:Net").layer.bias[0]) == (100, 1)
        with pytest.raises(InputError, match="do not fit"):
            run.save(torch.nn.Linear(1, 1))
    assert [row["train/kl"] for row in rows_of(Path("run"))] == [1]
    assert run.result.samples == 100


def test_a_loop_without_a_module_evaluates_any_agent(tron):
    with Run("run", {"env": {"map": "room:9x9"}, "evaluation": EVALUATION}) as run:
        run.log(10, {"losses/td": 0.5})
        with pytest.raises(InputError, match="give Run its factory"):
            run.save(torch.nn.Linear(1, 1))
        assert run.evaluate("greedy").evaluation.opponents[0].score > 0.7
    assert "random" in tron("report", "run", "--out", "r.html").stdout


class Tempered(tron_train.PPO):
    def setup(self):
        self.temperature = torch.nn.Parameter(torch.ones(()))
        self.add_parameters([self.temperature])

    def loss(self, batch):
        loss, metrics = super().loss(batch)
        of_nothing = batch.returns[:0].mean()
        return loss + self.temperature**2, metrics | {"t": self.temperature, "nan": of_nothing}

    def state_dict(self):
        return {"temperature": self.temperature}

    def load_state_dict(self, state):
        self.temperature.data.copy_(state["temperature"])


def test_its_own_parameters_learn_across_a_resume_and_a_nan_is_a_blank():
    train(RECIPE, "run", method=Tempered, callback=lambda samples, _: samples > 500)
    train(RECIPE, "run", method=Tempered, resume=True)
    rows = rows_of(Path("run"))
    assert np.all(np.diff([1, *(row["losses/t"] for row in rows)]) < 0)
    assert not any("losses/nan" in row for row in rows)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"state_dict": lambda self: {"n": torch.ones(())}}, "load_state_dict"),
        ({"state_dict": lambda self: {"n": 3}}, "flat dict of tensors"),
        ({"setup": lambda self: setattr(self, "config", 1)}, "self.config"),
        ({"setup": lambda self: setattr(self, "agent", 1)}, "self.agent"),
        ({"loss": lambda self, batch: self.forward(batch)[1].mean()}, "and a dict of metrics"),
        ({"loss": lambda self, batch: (self.forward(batch)[1], {})}, "a scalar tensor"),
        (
            {"loss": lambda self, batch: (self.forward(batch)[1].mean(), {"r": batch.returns})},
            "the metric r must be one number",
        ),
    ],
)
def test_a_subclass_that_would_lose_its_state_or_break_ppo_is_refused(members, message):
    with pytest.raises(InputError, match=message):
        train(RECIPE, "run", method=type("Own", (tron_train.PPO,), members))


def test_a_class_is_corrected_before_it_has_learned_and_named_once_for_all_stages():
    recipe = {**OWN, "stages": [{}, {}]}
    Path("mine.py").write_text(SOURCE.replace('["beta"]', '["misspelt"]'))
    with pytest.raises(KeyError):
        train(recipe, "run")
    Path("mine.py").write_text(SOURCE)
    assert train("run", resume=True, overrides={"method": OWN["method"]}).samples >= 3000


def test_runs_of_different_lengths_are_told_apart(tron):
    train(RECIPE, "whole")
    assert train("whole", resume=True, overrides={"samples": 10}).config["samples"] == 1500
    train({**RECIPE, "seed": 1}, "stopped", callback=lambda *_: True)
    assert "its runs ended at 256 to 1,536" in tron("report", "whole", "stopped").stderr
