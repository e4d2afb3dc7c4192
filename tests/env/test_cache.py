"""Each way in which numba's own cache goes wrong, in fresh processes."""

import os
import time

import pytest

from tests.env import fresh_process
from tests.env.fresh_process import output

HEAD = (
    "import numpy as np\nfrom tron_env._jit import hook, inline, kernel, record, scratch, variant\n"
)
FILES = {
    "callee": "STEP = 1\n@kernel\ndef step(x):\n    return x + STEP\n",
    "caller": "from callee import step\n@kernel\ndef twice(x):\n    return step(step(x))\n",
    "closures": (  # The large `scratch` keeps the callee a symbol of its own.
        "def make(k):\n    callee = kernel(lambda x: len(scratch(999, np.int64)) * x + k)\n"
        "    return kernel(lambda x: callee(x))\n"
    ),
    "printing": "@inline\ndef say(x):\n    print('seat', x)\n@kernel\ndef outer(x):\n    say(x)\n",
    "generic": (
        "@hook\ndef rule(state):\n    return 0\n"
        "@kernel\ndef inner(state):\n    return rule(state)\n"
        "@kernel\ndef search(states):\n    return inner(states[0])\n"
        "@kernel\ndef beyond(numbers):\n    return numbers[4]\n"
    ),
    **{
        f"game_{name}": (
            f"from generic import rule, search\n@variant(rule, '{name}')\n"
            f"def _rule(state):\n    return {number}\n"
            f"def run():\n    return search(np.zeros(1, record('{name}')))\n"
        )
        for name, number in (("a", 11), ("b", 22))
    },
}
TILTED = """
import collections
from generic import rule
@kernel
def score(states, pair):
    return rule(states[0]) * pair.a
def run(sign, fields):
    global Pair
    Pair = collections.namedtuple("Pair", fields)
    variant(rule, "tilt")(lambda state: sign)
    return score(np.zeros(1, record("tilt")), Pair(3, 4)), len(score.stats.cache_hits)
"""
TWICE = "import caller; print(caller.twice(0), len(caller.twice.stats.cache_hits))"


@pytest.fixture
def start(tmp_path):
    for name, source in FILES.items():
        (tmp_path / f"{name}.py").write_text(HEAD + source)

    def start(code, **variables):
        cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return fresh_process.start(code, tmp_path, cache | variables)

    return start


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_it_loads_but_not_after_an_edit_in_another_file_or_damage(start, tmp_path):
    assert output(start(TWICE)) == "2 0"
    assert output(start(TWICE)) == "2 1"
    edit(tmp_path / "callee.py", "STEP = 1", "STEP = 5")
    assert output(start(TWICE)) == "10 0"
    for file in tmp_path.glob("cache/tron-env/*"):
        data = file.read_bytes()
        code = data.index(b"twice", len(data) // 2)
        file.write_bytes(data[:code] + b"TWICE" + data[code + 5 :])  # It still unpickles.
    assert output(start(TWICE)) == "10 0"
    assert output(start(TWICE)) == "10 1"


def test_values_that_no_source_shows_are_in_the_key(start, tmp_path):
    (tmp_path / "tilted.py").write_text(HEAD + TILTED)
    code = "import tilted; print(*tilted.run({}, {!r}))"
    assert output(start(code.format(1, "a b"))) == "3 0"
    assert output(start(code.format(1, "a b"))) == "3 1"
    assert output(start(code.format(-1, "a b"))) == "-3 0"
    assert output(start(code.format(1, "b a"))) == "4 0"


def test_games_compiled_at_once_in_different_processes_keep_their_own_rules(start, tmp_path):
    compiling = [start(f"import game_{name} as game; print(game.run())") for name in "ab"]
    assert list(map(output, compiling)) == ["11", "22"]
    both = (
        "import game_a as a, game_b as b; print(a.run(), b.run(), len(a.search.stats.cache_hits))"
    )
    assert output(start(both)) == "11 22 2"
    edit(tmp_path / "game_b.py", "22", "33")
    assert output(start(both)) == "11 33 1"


def test_bounds_checks_are_not_skipped_by_a_warm_cache(start):
    code = (
        "import generic, numpy as np\n"
        "try: print(generic.beyond(np.arange(9)[:2]))\n"
        "except IndexError: print('caught')"
    )
    assert output(start(code, NUMBA_BOUNDSCHECK="0")) == "4"
    assert output(start(code, NUMBA_BOUNDSCHECK="1")) == "caught"


def test_it_works_when_nothing_is_writable(start):
    forbid = "import os; os.access = lambda *args, **kwargs: False; "  # chmod does not stop root
    assert output(start(forbid + TWICE)) == "2 0"
    assert output(start(forbid + TWICE)) == "2 0"


RENAME = """
import warnings
from numba.core import codegen, compiler
warnings.showwarning = lambda message, *rest: print(message)
def rename(old):
    for owner in (compiler.CompileResult, codegen.CPUCodegen, codegen.CPUCodeLibrary):
        for name, method in list(vars(owner).items()):
            if code := getattr(method, "__code__", None):
                names = tuple("renamed" if name == old else name for name in code.co_names)
                method.__code__ = code.replace(co_names=names)
            if name == old:
                delattr(owner, old)
                owner.renamed = method
"""


@pytest.mark.parametrize(
    ("name", "lost", "files"),
    [("_reduce", "disk cache", 0), ("_module_pass_manager", "compiler pipeline", 1)],
)
def test_kernels_run_on_a_numba_that_renamed_a_private_name(start, tmp_path, name, lost, files):
    warning, result = output(start(f"{RENAME}rename({name!r})\n{TWICE}")).splitlines()
    assert warning.endswith(f"has no {name}, so tron-env starts slowly, without its {lost}")
    assert result == "2 0"
    assert len(list(tmp_path.glob("cache/tron-env/*"))) == files


def test_disabling_the_jit_is_refused_by_name(start):
    code = "try: import tron_env._jit\nexcept ValueError as error: print(error)"
    assert output(start(code, NUMBA_DISABLE_JIT="1")).startswith("NUMBA_DISABLE_JIT is set")


def test_kernels_of_one_name_from_different_processes_do_not_share_symbols(start):
    code = "import closures; print(*(closures.make(k)(0) for k in {}))"
    compiling = [start(code.format([k])) for k in (1, 2)]
    assert list(map(output, compiling)) == ["1", "2"]
    assert output(start(code.format([1, 2]))) == "1 2"


def test_processes_that_fill_one_empty_cache_at_once_leave_one_good_file(start, tmp_path):
    results = map(output, [start(TWICE) for _ in range(3)])
    assert [result.split()[0] for result in results] == ["2"] * 3
    assert len(list(tmp_path.glob("cache/tron-env/*"))) == 1
    assert output(start(TWICE)) == "2 1"


FORK = """
import os, signal, threading, time, callee
from numba.core.compiler_lock import global_compiler_lock
compiling = threading.Event()
def compile_slowly():
    with global_compiler_lock:
        compiling.set()
        time.sleep(0.2)
threading.Thread(target=compile_slowly).start()
compiling.wait()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(callee.step(6))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_child_forked_while_another_thread_compiles_can_compile(start):
    assert output(start(FORK)) == "7"


def test_unused_files_are_deleted_and_a_callee_can_print(start, tmp_path):
    (folder := tmp_path / "cache/tron-env").mkdir(parents=True)
    for name, days in (("old", 31), ("recent", 29)):
        (folder / f"{name}.kernel").touch()
        os.utime(folder / f"{name}.kernel", (time.time() - days * 24 * 3600,) * 2)
    for _ in ("compiled", "loaded"):
        assert output(start("import printing; printing.outer(7)")) == "seat 7"
    assert not (folder / "old.kernel").exists()
    assert (folder / "recent.kernel").exists()
