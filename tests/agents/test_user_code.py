"""Loading a user's code, identifying it, and running none that nobody named."""

import functools
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.agents.test_specs import BOT, HEURISTIC
from tests.release.cases import STORED
from tron_agents import Agent, from_function, make
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_agents._user_code import identity
from tron_agents._user_code.code_ref import CodeRef
from tron_env import InputError, Map

HELPED = """
import tron_agents, helper

class Helped(tron_agents.Agent):
    def act(self, position, seat):
        return helper.way()
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize(
    ("text", "file", "name"),
    [
        ("py:a.py:f", "a.py", "f"),
        (r"C:\my nets\A.PY:f", r"C:\my nets\A.PY", "f"),
        ('"a, b.py":f', "a, b.py", "f"),
        ("f", "", "f"),
    ],
)
def test_a_reference_is_parsed_without_its_file(text, file, name):
    assert CodeRef.parse(text) == CodeRef(file, name)


def test_an_edited_helper_is_loaded_anew_and_each_folder_has_its_own():
    for folder, way in (("a", 0), ("b", 1)):
        write(f"{folder}/bot.py", HELPED)
        write(f"{folder}/helper.py", "from deeper.ways import way")
        write(f"{folder}/deeper/__init__.py", "")
        write(f"{folder}/deeper/ways.py", f"def way(): return {way}")
    agents = [make("a/bot.py"), make("b/bot.py"), make("a/bot.py")]
    write("a/deeper/ways.py", "def way(): return 2")  # of the same size, within the same second
    agents.append(make("a/bot.py"))
    write("a/bot.py", HELPED.replace("way()", "way() + 1"))
    assert [agent.act(None, 0) for agent in [*agents, make("a/bot.py")]] == [0, 1, 0, 2, 3]


@pytest.mark.parametrize(
    ("source", "place"),
    [
        ("\n1 / 0", "importing it raised ZeroDivisionError.*bad.py, line 2"),
        ("\n\ndef", "SyntaxError.*bad.py, line 3"),
        ("import json\njson.loads('')", "JSONDecodeError.*bad.py, line 2"),
        ("import worse", "worse.py, line 1"),
        (BOT.replace("= way", "= 1 / way"), "making it raised Zero.*bad.py, line 6"),
    ],
)
def test_an_error_has_the_users_file_and_line(source, place):
    write("bad.py", source)
    write("worse.py", "raise KeyError")
    with pytest.raises(InputError, match=place):
        make("bad.py")


class Linear(Agent):
    def __init__(self, weights, **more):
        self.weights = weights
        self.rng = np.random.default_rng()
        self.lock = threading.Lock()
        vars(self).update(more)


class Scaled(torch.nn.Module):
    def __init__(self, scale):
        super().__init__()
        self._scale = scale


def scaled(obs, masks, scale=1):
    return masks.argmax(1) * scale


def closure(value):
    return lambda obs, masks: value


def linear(bias, activation=torch.nn.ReLU):
    network = torch.nn.Sequential(torch.nn.Linear(3, 4), activation())
    torch.nn.init.zeros_(network[0].weight)
    torch.nn.init.constant_(network[0].bias, bias)
    return network


VARIANTS = {
    "a partial's argument": lambda k: functools.partial(scaled, scale=k),
    "a closure": closure,
    "two lambdas on a line": lambda k: (lambda: 0, lambda: 1)[k],
    "an array": lambda k: Linear(np.arange(4.0) + k),
    "a tensor": lambda k: Linear(torch.ones(2, requires_grad=True) * k),
    "a nested setting": lambda k: Linear(0, options={"names": {"a", "b"}, "depth": [k]}),
    "swapped settings": lambda k: Linear(k, other=1 - k),
    "a library's function": lambda k: Linear([np.sin, np.sign][k]),
    "a distribution": lambda k: Linear(torch.distributions.Bernoulli(k / 2)),
    "a private setting of a module": Scaled,
    "a bound method": lambda k: Linear(k).act,
    "an agent inside": lambda k: Linear(make(f"uct:nodes={k + 1}")),
    "weights": lambda k: from_function(linear(k)),
    "an activation": lambda k: from_function(linear(0, [torch.nn.ReLU, torch.nn.Tanh][k])),
    "a temperature": lambda k: from_function(linear(0), temperature=k),
    "an observation": lambda k: from_function(scaled, ["local", "flat"][k]),
    "a search's budget": lambda k: tron_agents.puct(linear(0), nodes=k + 1),
}


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
def test_the_identity_covers(variant):
    first, again, other = (identity.digest(variant(k)) for k in (0, 0, 1))
    assert first == again != other


def test_the_identity_reads_no_library():
    write(
        "mixed.py",
        "import abc, typing, torch, tron_agents\n"
        "class Mixed(tron_agents.Agent, torch.nn.Module, abc.ABC, typing.Generic[typing.AnyStr]):\n"
        "    pass\n",
    )
    assert list(identity.digests(CodeRef("mixed.py", "Mixed").load())) == [
        "mixed.py",
        "the settings",
    ]
    assert list(identity.digests(shutil.copy)) == ["shutil.py", "the settings"]


SCRIPT = """
import argparse, functools, sys, numpy as np, tron_agents
from tron_agents._user_code.code_ref import CodeRef
from tron_agents._user_code.identity import digest

args = argparse.Namespace(seed=sys.argv[1], sign=sys.argv[2])
NAMES = {"north", "east", "south", "west"}

class Mine(tron_agents.Agent):
    def __init__(self):
        self.inner, self.rng = tron_agents.make("greedy"), np.random.default_rng()

def reward(before, after):
    return args.sign * len(NAMES)

print(digest(Mine()), CodeRef.of(f"py:{sys.argv[1]}/code.py:f").digest, digest(reward))
args.sign = "other"
print(digest(reward))
"""


def test_the_identity_is_the_same_in_another_process_and_after_a_move():
    write("script.py", SCRIPT)
    outputs = []
    for seed in "12":
        write(f"{seed}/code.py", "def f(): pass")
        command = [sys.executable, "script.py", seed, "plus"]
        outputs.append(subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": seed}))
    assert outputs[0] == outputs[1]
    assert len(set(outputs[0].split())) == 4


def test_a_reference_is_the_same_only_with_the_same_source():
    write("a.py", "import helps\ndef f(): pass\ndef g(): pass")
    write("helps.py", "")
    before = CodeRef.of("a.py:f")
    shutil.copy("a.py", "b.py")
    assert before.is_same(CodeRef.of("b.py:f"))
    assert not before.is_same(CodeRef.of("a.py:g"))
    write("helps.py", "SCALE = 2")
    assert not before.is_same(CodeRef.of("a.py:f"))


def test_plug_ins_are_found_in_a_folder_and_by_entry_point(monkeypatch):
    write("tron_plugins/straight.py", BOT)
    write("tron_plugins/mine.py", HEURISTIC.replace("hungry", "from_folder"))
    write("package_of_bots.py", BOT + HEURISTIC.replace("hungry", "from_package"))
    write("bots-1.dist-info/METADATA", "Name: bots\nVersion: 1\n")
    write(
        "bots-1.dist-info/entry_points.txt",
        "[tron_env.agents]\neast = package_of_bots:eastward\n"
        "[tron_env.heuristics]\nfrom_package = package_of_bots:from_package\n",
    )
    monkeypatch.syspath_prepend(Path.cwd())
    now = tron_env.new_position(map=Map(["   1        2   "]))
    specs = "straight:way=2", "east", "greedy:heuristic=from_folder,appetite=-1"
    assert [make(spec).act(now, 0) for spec in specs] == [2, 1, 3]
    assert make("greedy:heuristic=from_package").name
    write("tron_plugins/east.py", BOT)
    with pytest.raises(InputError, match=r"package_of_bots:eastward and in .*east\.py"):
        make("east")


def test_no_plug_in_runs_for_a_typo_or_for_a_name_in_a_stored_file(monkeypatch):
    trace = "open(__file__ + '.ran', 'w').close()\n"
    write("tron_plugins/net.py", trace + BOT + HEURISTIC.replace("hungry", "downloaded"))
    write("tron_plugins/other.py", trace + HEURISTIC.replace("hungry", "unasked"))
    stored = Checkpoint(STORED / "evolution-1")
    tuned = stored.metadata.plays.model_copy(update={"heuristic": "downloaded", "settings": {}})
    Path("net").mkdir()
    metadata = stored.metadata.model_copy(update={"plays": tuned})
    save_checkpoint(Path("net/checkpoint.safetensors"), metadata, {})
    for spec, message in {
        "nett": "did you mean 'net'",
        "greedy:heuristic=downloadd": "did you mean 'downloaded'",
        "net": r"a plug-in and a run; write \./net",
        "./net": "runs no code.*net:heuristic=downloaded",
    }.items():
        with pytest.raises(InputError, match=message):
            make(spec)
    recorded = CodeRef("elsewhere/net.py", "eastward")
    assert recorded.confirmed(None) is None
    assert not list(Path().rglob("*.ran"))

    monkeypatch.setenv("TRON_PLUGINS", "tron_plugins")
    assert recorded.confirmed(None).function().way == 1
    make("./net")
    assert [file.name for file in Path().rglob("*.ran")] == ["net.py.ran"]
