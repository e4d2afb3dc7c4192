"""Every example, against the real framework, for a few updates."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from tron_agents._parallel.ray import on_loopback

FOLDER = Path(__file__).parents[2] / "examples"
RATED = r"against random: [01]\.\d{3}.* 0 faults\nagainst greedy"
RUNS = {
    "cleanrl_ppo.py 20000": RATED,
    "my_bot.py": RATED,
    "with_gymnasium.py": r"against greedy: mean return -0\.\d",
    "with_maskable_ppo.py 256": RATED,
    "with_minari.py 20": RATED,
    "with_openspiel.py 20": r"OpenSpiel: exploitability (0\.\d{4})\n.* \1 \(exact\)",
    "with_sb3.py 10000": RATED,
    "with_sb3_pixels.py 256 20": RATED,
    "with_supersuit.py 1024": RATED,
    "with_tianshou.py 600": RATED,
    "with_torchrl.py 400": RATED,
}


def test_none_is_left_out():
    names = {"with_rllib.py", *(line.split()[0] for line in RUNS)}
    assert names == {file.name for file in FOLDER.glob("*.py")}


@pytest.mark.filterwarnings("default")  # The frameworks warn about themselves.
@pytest.mark.parametrize("line", RUNS)
def test_it_runs(line, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setattr(sys, "argv", line.split())
    runpy.run_path(str(FOLDER / sys.argv[0]), run_name="__main__")
    assert re.search(RUNS[line], capsys.readouterr().out)
    assert bool(list(tmp_path.glob("videos/*.mp4"))) == ("gymnasium" in line)


def test_rllib_runs_in_a_process_of_its_own(tmp_path):
    with on_loopback():
        done = subprocess.run(
            [sys.executable, FOLDER / "with_rllib.py", "1200", "4"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, done.stderr
    assert re.search(RATED, done.stdout)
