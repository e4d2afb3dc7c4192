import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # The tests run in several processes.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each subprocess compiles our modules again.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # .ci/wheel tests the kernels as users get them.
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell ignores it in the background.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def shared():
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "maps").is_dir():
        pytest.skip("the contest's maps and cases are not in ../shared")
    return folder


@pytest.fixture
def tron(tmp_path):
    """Runs the command in a folder of its own, and checks its exit status."""

    def run(*args, status=0, stdin=""):
        command = [sys.executable, "-m", "tron_app", *map(str, args)]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run
