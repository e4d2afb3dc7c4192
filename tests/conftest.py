import gc
import io
import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["OMP_NUM_THREADS"] = "1"  # The tests run in several processes.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or each subprocess compiles our modules again.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")  # .ci/wheel tests the kernels as users get them.
gc.set_threshold(100_000)  # Compiled kernels leave millions of objects for each pass to visit.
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
    """Runs the command in a folder of its own, and checks its exit status.

    It gets a process of its own only with `stdin`, which may be empty: for tests of its pipes.
    """

    def run(*args, status=0, stdin=None):
        words = list(map(str, args))
        if stdin is None:
            done = run_in_this_process(words, tmp_path)
        else:
            command = [sys.executable, "-m", "tron_app", *words]
            done = subprocess.run(
                command, cwd=tmp_path, input=stdin, capture_output=True, text=True
            )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def run_in_this_process(words, folder):
    from tron_app import _output as output
    from tron_app._cli.commands import main

    stdout = io.StringIO()
    stderr = io.StringIO()
    output.warn_once.cache_clear()
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="default"):
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["tron", *words])
        patch.setattr(sys, "stdout", stdout)
        patch.setattr(sys, "stderr", stderr)
        patch.setattr(output, "_results", stdout)
        patch.setattr(output, "reserve_stdout", lambda: patch.setattr(sys, "stdout", stderr))
        patch.setattr(os, "_exit", os._exit)  # Commands replace it, and the handlers of signals.
        patch.setattr(signal, "signal", lambda number, handler: signal.getsignal(number))
        with pytest.raises(SystemExit) as ending:
            main()
    return subprocess.CompletedProcess(
        words, ending.value.code or 0, stdout.getvalue(), stderr.getvalue()
    )
