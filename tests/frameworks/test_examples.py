"""Every example, against the real framework, for a few updates."""

import os
import re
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
    "with_minari.py 20": RATED,
    "with_openspiel.py 20": r"OpenSpiel: exploitability (0\.\d{4})\n.* \1 \(exact\)",
    "with_rllib.py 1200 4": RATED,
    "with_sb3.py 10000": RATED,
    "with_supersuit.py": r"[1-9]\d+ games ended; observations have shape \(16, 675\)",
    "with_torchrl.py 400": RATED,
}


def test_none_is_left_out():
    assert {line.split()[0] for line in RUNS} == {file.name for file in FOLDER.glob("*.py")}


@pytest.mark.parametrize("line", RUNS)
def test_it_runs(line, tmp_path):
    name, *arguments = line.split()
    with on_loopback():
        done = subprocess.run(
            [sys.executable, FOLDER / name, *arguments],
            cwd=tmp_path,
            env={**os.environ, "MINARI_DATASETS_PATH": str(tmp_path)},
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert done.returncode == 0, done.stderr
    assert re.search(RUNS[line], done.stdout)
    assert bool(list(tmp_path.glob("videos/*.mp4"))) == ("gymnasium" in name)
