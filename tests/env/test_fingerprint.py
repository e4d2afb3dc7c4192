"""The cache key changes with all that numba freezes, and is None where that cannot be known."""

import cProfile
import enum
import math
import pickle
import sys
from collections import namedtuple
from types import ModuleType

import numba
import numpy as np
import pytest

from tron_agents import kit
from tron_env import InputError, gamekit
from tron_env._core.game import every_game
from tron_env._core.heuristic import DEFINED
from tron_env._jit import OWN_PACKAGES, bitboard, fingerprint, hook, inline, record, variant
from tron_env._jit.fingerprint import VARIANTS

READERS = {
    "global": "def f(x): return VALUE",
    "closure": "def make(v):\n def f(x): return v\n return f\nf = make(VALUE)",
    "default": "def f(x, v=VALUE): return v",
    "keyword default": "def f(x, *, v=VALUE): return v",
    "inner function": "def f(x):\n def g(): return VALUE\n return g()",
    "module": "def f(x): return package.settings.VALUE",
    "module in a closure": "def make(m):\n def f(x): return m.settings.VALUE\n return f\n"
    "f = make(package)",
    "helper": "@inline\ndef g(x): return VALUE\ndef f(x): return g(x)",
    "njit helper": "@njit\ndef g(x): return VALUE\ndef f(x): return g(x)",
    "recursion": "@njit\ndef g(x): return g(x - 1) if x else VALUE\ndef f(x): return g(x)",
    "variant": "@hook\ndef g(x): return 0\n@variant(g)\ndef h(x): return VALUE\n"
    "def f(x): return g(x)",
}


def define(source, value):
    package = ModuleType("package")
    package.settings = ModuleType("settings")
    package.settings.VALUE = value
    names = {"inline": inline, "njit": numba.njit, "hook": hook, "variant": variant}
    names |= {"__name__": "notebook", "package": package, "VALUE": value}
    exec(source, names)
    return names["f"]


@pytest.mark.parametrize("source", READERS.values(), ids=READERS)
def test_it_follows_a_value_however_it_is_read(source):
    first, same, other = (fingerprint(define(source, value)) for value in (1, 1, 2))
    assert first == same != other
    assert None not in (first, other)
    assert fingerprint(define(source, object())) is None


def test_different_values_give_different_fingerprints():
    table = np.zeros(5000, np.int64)
    edited = table.copy()
    edited[2500] = 1  # `repr` leaves this item out.
    values = [
        *(1, 1.0, True, "1", None, 0.0, -0.0, (1, 2), ((1,), 2), np.int8(1), np.uint8(1)),
        *(table, edited, table.reshape(2, -1), table.view(np.float64)),
        *(np.int8, np.int16, np.dtype("i1"), numba.int8, np.sqrt, math.sqrt, min, max),
        *(bitboard.east, bitboard.west, kit.count, kit.links, kit.reach, gamekit.play, gamekit.key),
        *(namedtuple("Pair", fields) for fields in ("a b", "b a")),
        *(namedtuple("Pair", fields)(1, 2) for fields in ("a b", "b a")),
        *(enum.IntEnum("Side", {"LEFT": number}).LEFT for number in (1, 2)),
        *(numba.njit(fastmath=fast)(define(READERS["global"], 1)) for fast in (False, True)),
    ]
    found = {fingerprint(define(READERS["global"], value)) for value in values}
    assert len(found - {None}) == len(values)


def test_code_counts_but_comments_and_unread_globals_do_not():
    plain = fingerprint(define("def f(x): return x + 1", 1))
    assert fingerprint(define("# A comment\n\ndef f(x): return x + 1", 2)) == plain
    assert fingerprint(define("def f(x): return x - 1", 1)) != plain
    assert fingerprint(define("def f(x): return x + 2", 1)) != plain
    fields = [fingerprint(define(f"def f(x): return x.{name}", 1)) for name in "ab"]
    assert fields[0] != fields[1]


def test_profiling_does_not_change_it():
    function = define(READERS["global"], 1)
    before = fingerprint(function)
    assert cProfile.Profile().runcall(numba.njit(function), 0) == 1
    assert fingerprint(function) == before


def test_what_cannot_be_known_has_no_fingerprint():
    compiled_earlier = numba.njit("int64(int64)")(lambda x: x)
    overloadable = define("def f(x): return x", 1)
    tagged = np.zeros(1, record("tag"))
    for value in (compiled_earlier, overloadable, tagged, np.zeros(10**6), math, [1]):
        assert fingerprint(define(READERS["global"], value)) is None


@pytest.mark.parametrize("reader", ["global", "helper"])
def test_a_value_that_changes_after_compiling_is_reported_and_never_cached_again(reader):
    function = define(READERS[reader], 1)
    assert fingerprint(function)
    function.__globals__["VALUE"] = 2
    with pytest.warns(UserWarning, match="a value that it reads has changed"):
        assert fingerprint(function) is None
    function.__globals__["VALUE"] = 1
    assert fingerprint(function) is None


def test_a_helper_keeps_the_values_that_it_was_compiled_with():
    function = define(READERS["helper"], 1)
    function.__globals__["g"].compile((numba.int64,))
    function.__globals__["VALUE"] = 2
    with pytest.warns(UserWarning, match="the compiled g may be out of date"):
        assert fingerprint(function) is None


def test_only_the_variants_for_the_tags_count_and_a_late_one_is_reported():
    rule = hook(define("def f(x): return 0", 0))
    tags = frozenset("a")
    before = fingerprint(rule, tags)
    variant(rule, "b")(define(READERS["global"], 1))
    assert fingerprint(rule, tags) == before
    with pytest.warns(UserWarning, match="compiled already; restart Python"):
        variant(rule, "a")(define(READERS["global"], 1))
    assert fingerprint(rule, tags) is None


def test_all_of_our_own_rules_and_searches_can_be_cached():
    every_game()
    functions = [function for variants in VARIANTS.values() for function in variants.values()]
    for name, module in list(sys.modules.items()):
        if name.startswith(OWN_PACKAGES):
            functions += [v.py_func for v in vars(module).values() if numba.extending.is_jitted(v)]
    own = [function for function in functions if function.__module__.startswith(OWN_PACKAGES)]
    assert len(own) > 100
    assert [function for function in own if not fingerprint(function)] == []


@pytest.fixture
def forget_heuristics():
    """Makes this process stand for a new worker, which has none of the test's heuristics."""
    before = list(DEFINED)

    def forget():
        DEFINED[:] = before

    yield forget
    forget()


@pytest.mark.parametrize("unknown", [(), ([],)], ids=["fingerprinted", "not fingerprinted"])
def test_a_redefined_heuristic_is_unpickled_as_itself_in_any_order(forget_heuristics, unknown):
    made = [gamekit.heuristic()(define(READERS["global"], (k, *unknown))) for k in (1, 2)]
    pickles = [pickle.dumps(one) for one in made]
    assert [pickle.loads(data) for data in pickles] == made
    forget_heuristics()
    second, first, again = (pickle.loads(pickles[k]) for k in (1, 0, 1))
    assert [one.function(None)[0] for one in (first, second)] == [1, 2]
    assert again is second
    assert first.tag != second.tag


def test_a_heuristic_is_unpickled_with_its_helpers_and_its_own_defaults(forget_heuristics):
    source = READERS["helper"]
    made = [gamekit.heuristic(w=w)(define(source, (kit.count, kit.split))) for w in (1, 2)]
    pickles = [pickle.dumps(one) for one in made]
    forget_heuristics()
    restored = [pickle.loads(data) for data in pickles]
    assert [one.defaults for one in restored] == [{"w": 1}, {"w": 2}]
    assert fingerprint(restored[0].function) == fingerprint(made[0].function) is not None


def test_misused_decorators_are_refused():
    with pytest.raises(InputError, match="names of games"):
        gamekit.heuristic(define(READERS["global"], 1))
    with pytest.raises(InputError, match="needs a hook"):
        variant("play", "pile")
    with pytest.raises(InputError, match="undecorated function"):
        variant(gamekit.play, "pile")(kit.split)
