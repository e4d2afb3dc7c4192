"""Processes that have never imported tron-env, forked from one in which numba has started up."""

import contextlib
import importlib.util
import io
import multiprocessing
import os
import sys

import numba

numba.njit(lambda: 0)()
_CONTEXT = multiprocessing.get_context("forkserver" if hasattr(os, "fork") else "spawn")
_CONTEXT.set_forkserver_preload([__name__])


def _run(code, folder, variables, pipe):
    os.environ.update(variables)
    numba.config.reload_config()
    sys.path.insert(0, str(folder))
    sys.dont_write_bytecode = True
    # The package without its `__init__`, which imports the games and the frameworks.
    sys.modules["tron_env"] = importlib.util.module_from_spec(importlib.util.find_spec("tron_env"))
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(code, {"__name__": "__main__"})
    pipe.send(printed.getvalue())


def start(code, folder, variables):
    ours, theirs = _CONTEXT.Pipe()
    process = _CONTEXT.Process(target=_run, args=(code, folder, variables, theirs))
    process.start()
    return process, ours


def output(started):
    process, pipe = started
    process.join(120)
    process.kill()
    assert process.exitcode == 0
    return pipe.recv().strip()
