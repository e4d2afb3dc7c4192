"""Every example, against the real framework. Those that train must learn, on a small board."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tron_agents._parallel.ray import on_loopback

pytestmark = pytest.mark.filterwarnings("default")  # The frameworks warn about themselves.

FOLDER = Path(__file__).parents[2] / "examples"
# The least budget that each takes, one in which it learns, and its other arguments.
LEARNERS = {
    "cleanrl_ppo.py": (0, 50_000, "room:7x7"),
    "mappo.py": (0, 40_000, "room:9x9"),
    "with_maskable_ppo.py": (0, 1500, ""),
    "with_minari.py": (2, 400, "room:7x7"),
    "with_sb3.py": (0, 40_000, "room:7x7"),
    "with_sb3_pixels.py": (0, 3000, "200 room:5x5"),
    "with_supersuit.py": (0, 8000, "4 room:7x7"),
    "with_tianshou.py": (1, 4000, "room:7x7"),
    "with_torchrl.py": (0, 2000, "room:7x7"),
}
OTHERS = ("my_bot.py", "with_gymnasium.py", "with_openspiel.py", "with_rllib.py")
IN_TESTS_OF_TRAINING = {"self_play_ppo.py", "regularised.py"}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))

    def run(line):
        monkeypatch.setattr(sys, "argv", line.split())
        runpy.run_path(str(FOLDER / sys.argv[0]), run_name="__main__")
        return capsys.readouterr().out

    return run


def score(output):
    return float(re.search(r"against random: (\S+) .* 0 faults\nagainst greedy", output)[1])


def test_none_is_left_out():
    names = {file.name for file in FOLDER.glob("*.py")}
    assert {*LEARNERS, *OTHERS} == names - IN_TESTS_OF_TRAINING


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns(name, run):
    *budgets, arguments = LEARNERS[name]
    before, after = (score(run(f"{name} {budget} {arguments}")) for budget in budgets)
    assert after > before + 0.06, (before, after)  # Evaluations are exact to about 0.03.


def test_rllib_learns(run):
    with on_loopback():
        assert score(run("with_rllib.py 4000 2 room:7x7 0")) > 0.6  # Untrained, it is near 0.5.


def test_cfr_lowers_the_exploitability_that_both_libraries_find(run):
    found = []
    for iterations in (1, 5):
        output = run(f"with_openspiel.py {iterations}")
        found.append(float(re.search(r"exploitability (\S+)\n.* \1 \(exact\)", output)[1]))
    assert found[1] < found[0] / 2


def test_the_bot_beats_random(run):
    assert score(run("my_bot.py")) > 0.9


def test_gymnasium_changes_its_opponent_and_records_a_video(run):
    weak, strong = map(float, re.findall(r"mean return (\S+)", run("with_gymnasium.py")))
    assert strong < min(weak, -0.5)
    assert list(Path("videos").glob("*.mp4"))
