"""`make` with a Python that is too old."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

# Python 3.9, as far as the Makefile's check can tell.
OLD = f"""#!/bin/sh
exec {sys.executable} -c "import sys; sys.version_info = (3, 9, 6); $2"
"""
# This Python, with a `venv` that is quick, and whose pip installs nothing.
NEW = f"""#!/bin/sh
[ "$1" = -c ] && exec {sys.executable} "$@"
[ "$3" = --clear ] && rm -rf .venv
mkdir -p .venv/bin && ln -sf {sys.executable} .venv/bin/python && cp pip .venv/bin
"""


@pytest.mark.skipif(not shutil.which("make"), reason="it needs make")
@pytest.mark.parametrize("has_old_venv", [False, True])
def test_it_names_the_version_and_a_retry_works(has_old_venv, tmp_path):
    scripts = {"old": OLD, "new": NEW, "pip": "#!/bin/sh\n"}
    if has_old_venv:
        (tmp_path / ".venv/bin").mkdir(parents=True)
        scripts |= {".venv/bin/python": OLD, ".venv/bin/pip": "#!/bin/sh\nexit 1\n"}
    for name, text in {**scripts, "pyproject.toml": "", "constraints.txt": ""}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)

    def make(python):
        makefile = Path(__file__).parents[2] / "Makefile"
        command = ["make", "-f", makefile, ".venv/train", f"PYTHON=./{python}"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    failed = make("old")
    assert failed.returncode
    assert "needs Python 3.11 or later, not 3.9" in failed.stderr.splitlines()[-2]
    assert (tmp_path / ".venv").exists() == has_old_venv
    assert make("new").returncode == 0
    assert (tmp_path / ".venv/train").exists()
