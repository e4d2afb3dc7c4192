import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tron_agents
import tron_env
from tests.reference import position
from tests.release.cases import STORED
from tron_agents import make
from tron_env import InputError
from tron_env._util.errors import InputWarning

BOT = """
import tron_agents

class Straight(tron_agents.Agent):
    def __init__(self, way=0):
        self.way = way

    def act(self, position, seat):
        return self.way

def eastward(turns=0):
    return Straight(1 + turns)
"""
HEURISTIC = """
import tron_agents
from tron_agents import kit

@tron_agents.heuristic("tron", appetite=1.0)
def hungry(weights, state, seat):
    ours, theirs, tied = kit.split(state, seat)
    return weights.appetite * kit.count(ours)
"""


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("alfabeta", "did you mean 'alphabeta'"),
        ("", "unknown agent"),
        ("alphabeta:node=5", "did you mean 'nodes'"),
        ("uct:mss=5", "did you mean 'ms'"),
        ("random:depth=2", "unknown setting 'depth'"),
        ("uct:nodes", "key=value"),
        ("uct:nodes=0", "nodes must be"),
        ("uct:nodes=1.5", "nodes must be"),
        ("uct:ms=nan", "ms must be"),
        ("uct:ms=1,ms=2", "twice"),
        ("alphabeta:table_mb=99999", "table_mb must be"),
        ("greedy:heuristic=voronoy", "did you mean 'voronoi'"),
        ("greedy:heuristic=chambers,link=1", "did you mean 'links'"),
        ("py:absent.py", "absent.py: No such file"),
        ("py:~nobody-here.py", "No such file"),
        ("exec:./absent", "no such program"),
        ("exec:cat 'x", "cannot be split"),
        (len, "from_function"),
    ],
)
def test_a_bad_spec_gets_its_cause_and_the_nearest_name(spec, message):
    with pytest.raises(InputError, match=message):
        make(spec)


@pytest.mark.parametrize(
    ("suffix", "action"), [("", 0), (",way=3", 3), (":eastward", 1), (":eastward,turns=1", 2)]
)
def test_an_agent_from_a_file(tmp_path, suffix, action):
    (tmp_path / "my bot.PY").write_text(BOT, "utf-8-sig", newline="\r\n")
    assert make(f"py:{tmp_path}/my bot.PY{suffix}").act(tron_env.new_position(), 0) == action


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("def", "SyntaxError"),
        ("raise SystemExit", "SystemExit"),
        ("", "has 0"),
    ],
)
def test_a_broken_file_is_named(tmp_path, source, message):
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(InputError, match=f"broken.py.*{message}"):
        make(f"py:{tmp_path}/broken.py")


@pytest.mark.parametrize("agent", ["greedy:", "alphabeta:depth=1,"])
def test_a_heuristic_from_a_file_with_named_parameters(tmp_path, agent):
    (tmp_path / "hungry.py").write_text(HEURISTIC)
    now, spec = position("   1        2   ", " " * 16), f"{agent}heuristic={tmp_path}/hungry.py"
    assert make(spec).act(now, 0) == 1
    assert make(f"{spec},appetite=-1").act(now, 0) == 3


def test_agents_refuse_a_seat_that_does_not_act():
    with pytest.raises(InputError, match="does not act now"):
        make("random").act(position("1 2", game="codingame"), 1)
    with pytest.raises(InputError, match="cannot analyse"):
        make("random").analyse(position("1 2"), 0)
    with pytest.raises(InputError, match="Position"):
        tron_agents.make("random").act([[0]], 0)


def test_an_agent_from_a_file_unpickles_in_another_process(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).act(None, 0))"
    data = pickle.dumps(make(f"py:{tmp_path}/bot.py,way=2"))
    assert subprocess.check_output([sys.executable, "-c", code], input=data).strip() == b"2"


@pytest.mark.parametrize(
    ("typo", "message"),
    [
        ("weights.apetite", "'apetite', which is no parameter"),
        ("apetite", "NameError.*apetite"),
        ("seat.hunger", 'typo.py", line 8'),
    ],
)
def test_a_heuristic_that_does_not_compile_is_named(tmp_path, typo, message):
    (tmp_path / "typo.py").write_text(HEURISTIC.replace("weights.appetite", typo))
    with pytest.raises(InputError, match=f"cannot compile.*{message}"):
        make(f"greedy:heuristic={tmp_path}/typo.py").act(position("1  2"), 0)


def test_a_path_always_names_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="no such file or run folder"):
        make(Path("./neural"))
    shutil.copytree(STORED / "imitation-1", "random")
    assert type(make(Path("random"))) is type(make("./random")) is not type(make("random"))
    Path("bot.py").write_text(BOT)
    for spec, action in ((Path("bot.py"), 0), ("bot.py:eastward,turns=1", 2)):
        assert make(spec).act(None, 0) == action


def test_a_quoted_value_may_hold_commas_spaces_and_colons(tmp_path):
    (tmp_path / "bot.py").write_text(BOT)
    assert make(f'py:{tmp_path}/bot.py,way="a, b:c"').way == "a, b:c"
    with pytest.raises(InputError, match="unknown setting 'note'"):
        make(f'{STORED}/imitation-1:note="a, b:c"')


def test_a_file_or_a_run_may_be_in_double_quotes(tmp_path):
    (tmp_path / "a, b.py").write_text(BOT)
    for prefix in ("py:", ""):
        assert make(f'{prefix}"{tmp_path}/a, b.py",way=3').way == 3
    with pytest.raises(InputError, match="unknown setting 'note'"):
        make(f'"{STORED}/imitation-1":note=1')


def test_a_missing_plug_in_folder_gets_a_warning(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("TRON_PLUGINS", f"~/absent{os.pathsep}~")
    (tmp_path / "straight.py").write_text(BOT)
    with pytest.warns(InputWarning, match="absent, which is not a folder"):
        assert make("straight:way=2").way == 2
