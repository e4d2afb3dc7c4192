"""A run holds all that it needs to resume, and a resume changes nothing that is true of it."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.train.helpers import kill_at, rows_of
from tron_agents._networks.checkpoint import Checkpoint
from tron_env import InputError
from tron_train import train
from tron_train._config import load, tables

EVALUATION = {"times": 0, "against": ["random"], "final_games": 2}
COMMON = {"device": "cpu", "checkpoint_seconds": 0, "network": {"hidden": [8]}}
LOCAL = {"map": "room:9x9", "observation": "local", "actions": "relative"}
PPO = {
    **COMMON,
    "samples": 600,
    "env": LOCAL,
    "ppo": {"num_envs": 16, "rollout": 8, "minibatch": 128},
    "evaluation": EVALUATION,
}
IN_MEMORY = {
    "imitation": {
        "env": LOCAL,
        "teacher": {"agent": "greedy", "games": 4, "shards": 2},
        "imitation": {"minibatch": 64, "reuse": 1, "window": 2, "store": False},
    },
    "treestrap": {
        "env": {"game": "paper-hockey", "width": 7, "height": 7, "observation": "distances"},
        "treestrap": {"nodes": 2, "positions": 300, "minibatch": 64, "reuse": 1, "window": 2},
    },
}
BOT = """
import pathlib, tron_agents
pathlib.Path(__file__).with_name("ran").touch()
class Bot(tron_agents.Agent):
    def act(self, position, seat): return int(position.action_mask(seat).argmax())
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("method", IN_MEMORY)
def test_a_window_in_memory_outlasts_a_kill(method):
    recipe = {**COMMON, **IN_MEMORY[method], "method": method, "evaluation": EVALUATION}
    train(recipe, "whole", overrides={"samples": 2500})
    with pytest.raises(SystemExit):
        train(recipe, "broken", overrides={"samples": 2500}, progress=kill_at(0.7))
    train(recipe, "broken", overrides={"samples": 2500}, resume=True)
    whole, broken = (Checkpoint(run).weights for run in ("whole", "broken"))
    assert all(np.array_equal(whole[name], broken[name]) for name in whole)
    assert len(list(Path("broken/window").iterdir())) == (4 if method == "imitation" else 2)


def test_a_run_needs_neither_its_start_nor_the_inputs_of_a_finished_stage():
    labelling = {"method": "teacher", "samples": 1, "env": LOCAL, "evaluation": EVALUATION}
    train({**labelling, "teacher": IN_MEMORY["imitation"]["teacher"]}, "data")
    train(PPO, "parent")
    started = {**PPO, "start_from": "parent", "evaluation": {**EVALUATION, "against": ["start"]}}
    staged = {**PPO, "stages": [{"method": "imitation", "imitation": {"data": "data"}}, {}]}
    before = train(started, "started"), train(staged, "staged")
    shutil.rmtree("parent")
    shutil.rmtree("data")
    again = train(started, "started", resume=True)
    assert again.evaluation.replays[0].moves == before[0].evaluation.replays[0].moves
    longer = train(staged, "staged", resume=True, overrides={"stages.1.samples": 900})
    assert longer.samples > before[1].samples
    with pytest.raises(InputError, match=r"stages\.0: it has ended"):
        train(staged, "staged", resume=True, overrides={"stages.0.samples": 900})


def test_a_run_keeps_its_settings_when_a_default_or_its_shipped_recipe_changes(monkeypatch):
    Path("mine.toml").write_text("samples = 1")
    monkeypatch.setattr(load, "shipped", lambda: {"mine": Path("mine.toml")})
    train("mine", overrides={**PPO, "ppo.epochs": 2})
    assert tables.PpoConfig().epochs != 2
    assert train(PPO, "runs/mine", resume=True).config["ppo"]["epochs"] == 2
    Path("mine.toml").write_text("ppo.epochs = 5")
    for samples, name in ((900, "mine"), (1200, "runs/mine")):
        result = train(name, resume=True, overrides={"samples": samples})
        assert (result.config["ppo"]["epochs"], result.samples >= samples) == (2, True)


def test_the_code_that_a_run_names_must_be_named_again_and_be_the_same():
    Path("bot.py").write_text(BOT)
    opponents = {"opponents": {"py:bot.py": 1}}
    train({**PPO, **opponents}, "run")
    Path("bot.py").write_text(f"{BOT}\nEDITED = True")
    Path("ran").unlink()
    for recipe, out in ((PPO, "run"), ("run", None)):
        with pytest.raises(InputError, match=r"py:bot\.py.*name it again"):
            train(recipe, out, resume=True)
    assert not Path("ran").exists()
    with pytest.raises(InputError, match=r"py:bot\.py has changed"):
        train({**PPO, **opponents}, "run", resume=True)
    Path("bot.py").write_text(BOT)
    assert train("run", resume=True, overrides=opponents).samples >= 600


def scaled(before, after, by):
    return by * after.returns * ~after.playing


def test_a_function_with_other_arguments_is_another():
    def run(by, **more):
        return train(PPO, "run", overrides={"env.reward": functools.partial(scaled, by=by)}, **more)

    run(1)
    run(1, resume=True)
    with pytest.raises(InputError, match=r"env\.reward: the run began with other code or values"):
        run(-1, resume=True)


@pytest.mark.parametrize("form", ["sorted", "crlf and bom", "semicolons", "utf-16"])
def test_metrics_that_a_spreadsheet_saved_are_kept(form):
    first = train(PPO, "run")
    file = Path("run/metrics.csv")
    header, *lines = file.read_text().splitlines()
    text = "\r\n".join([header, *(lines[::-1] if form == "sorted" else lines), "", ""])
    saved = text.replace(",", ";" if form == "semicolons" else ",")
    file.write_bytes(data := saved.encode("utf-16" if form == "utf-16" else "utf-8-sig"))
    if form in ("semicolons", "utf-16"):
        with pytest.warns(UserWarning, match="it is kept as"):
            train(PPO, "run", resume=True)
        assert Path("run/metrics-edited.csv").read_bytes() == data
    else:
        train(PPO, "run", resume=True)
    assert sorted(rows_of(Path("run")), key=lambda row: row["samples"]) == first.history
