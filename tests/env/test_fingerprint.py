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

from tests.reference import position
from tron_agents import kit
from tron_agents._agents.simple import Greedy
from tron_env import InputError, gamekit, new_position
from tron_env._core.game import every_game, find_game
from tron_env._core.heuristic import _COMPILED, DEFINED, default_heuristic, find_heuristic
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
def test_a_value_that_changes_after_compiling_is_refused(reader):
    function = define(READERS[reader], 1)
    before = fingerprint(function)
    function.__globals__["VALUE"] = 2
    with pytest.raises(InputError, match="reads has changed since it was compiled"):
        fingerprint(function)
    function.__globals__["VALUE"] = 1
    assert fingerprint(function) == before


def test_a_plug_in_game_is_refused_while_its_compiled_rules_hold_an_old_value(monkeypatch):
    start = new_position("pile")
    start.play(0)
    monkeypatch.setattr("tron_env.gamekit.place_last", gamekit.mix)
    with pytest.raises(InputError, match="reads has changed"):
        new_position("pile")


def test_only_the_variants_for_the_tags_count_and_a_late_one_is_refused():
    rule = hook(define("def f(x): return 0", 0))
    tags = frozenset("a")
    before = fingerprint(rule, tags)
    variant(rule, "b")(define(READERS["global"], 1))
    with pytest.raises(InputError, match="compiled already for its tags; restart Python"):
        variant(rule, "a")(define(READERS["global"], 1))
    assert fingerprint(rule, tags) == before


def test_all_of_our_own_rules_and_searches_can_be_cached():
    every_game()
    functions = [function for variants in VARIANTS.values() for function in variants.values()]
    for name, module in list(sys.modules.items()):
        if name.startswith(OWN_PACKAGES):
            functions += [v.py_func for v in vars(module).values() if numba.extending.is_jitted(v)]
    own = [function for function in functions if function.__module__.startswith(OWN_PACKAGES)]
    assert len(own) > 100
    assert [function for function in own if not fingerprint(function)] == []


@pytest.fixture(autouse=True)
def forget_heuristics():
    before = list(DEFINED)
    yield
    DEFINED[:] = before


def set_value(function, value):
    function.__globals__["VALUE"] = function.__globals__["package"].settings.VALUE = value


CHANGEABLE = {
    **{name: READERS[name] for name in ("global", "module", "module in a closure")},
    "recursion": "@njit\ndef g(x):\n if x == 0: return VALUE\n return g(x - 1)\n"
    "def f(x): return g(x)",
    "helper": "@inline\ndef g(x): return package.settings.VALUE\ndef f(x): return g(x)",
    "signature": "@njit('int64(int64)')\ndef g(x): return VALUE\ndef f(x): return g(x + 0.5)",
}


@pytest.mark.parametrize("source", CHANGEABLE.values(), ids=CHANGEABLE)
def test_a_frozen_heuristic_keeps_its_values_and_a_new_one_has_the_new(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "notebook", ModuleType("notebook"))  # for numba's recursion
    live = gamekit.heuristic()(define(source, 1))
    numba.njit(live.function)(1)  # Its helpers now hold the first value.
    first = live.frozen()
    set_value(live.function, 2)
    second = live.frozen()
    assert [numba.njit(one.function)(1) for one in (first, second)] == [1, 2]
    set_value(live.function, 1)
    assert live.frozen() == first == first.frozen()


@pytest.mark.parametrize("size", [3, 10**6], ids=["compiled in", "read by address"])
def test_a_table_that_is_edited_in_place_counts_as_changed(size):
    table = np.zeros(size)
    live = gamekit.heuristic()(define("def f(x): return VALUE[0][2]", (table,)))
    first = live.frozen()
    table[2] = 7
    assert [one.function(None) for one in (first, live.frozen())] == [0, 7]


def test_a_change_to_what_an_overload_reads_is_refused():
    source = "import numba\n@numba.extending.register_jitable\ndef g(): return VALUE\n"
    live = gamekit.heuristic()(define(f"{source}def f(x): return g()", 1))
    live.frozen()
    set_value(live.function, 2)
    with pytest.raises(InputError, match="a value that g reads has changed"):
        live.frozen()


def test_a_new_agent_plays_by_the_new_value():
    source = "@inline\ndef g(x): return VALUE * x\ndef f(w, state, seat): return g(state.x[seat])"
    live = gamekit.heuristic("tron")(define(source, 1.0))
    now = position("  1    2")
    east = Greedy(heuristic=live)
    assert now.name(east.act(now, 0)) == "E"
    set_value(live.function, -1.0)
    west = Greedy(heuristic=live)
    assert [now.name(agent.act(now, 0)) for agent in (west, east)] == ["W", "E"]


@pytest.mark.parametrize("unknown", [(), ([],)], ids=["fingerprinted", "not fingerprinted"])
def test_a_worker_unpickles_each_heuristic_with_its_own_values(unknown):
    source = "def f(x): return package.settings.VALUE"
    made = [gamekit.heuristic(w=k)(define(source, (k, *unknown))).frozen() for k in (1, 2)]
    pickles = [pickle.dumps(one) for one in made]
    assert [pickle.loads(data) for data in pickles] == made
    for one in made:
        del _COMPILED[one.tag]
    second, first, again = (pickle.loads(pickles[k]) for k in (1, 0, 1))
    assert [(one.function(None)[0], one.defaults["w"]) for one in (first, second)] == [
        (1, 1),
        (2, 2),
    ]
    assert again == second


def test_an_unpickled_heuristic_finds_its_kernels_in_the_cache():
    made = gamekit.heuristic()(define(READERS["helper"], (kit.count, kit.split))).frozen()
    pickled = pickle.dumps(made)
    del _COMPILED[made.tag]
    assert fingerprint(pickle.loads(pickled).function) == fingerprint(made.function) is not None


def test_a_name_from_two_places_is_refused_but_a_redefinition_replaces():
    def define_in(file, name):
        names = {"__name__": file}
        exec(compile(f"def {name}(weights, state, seat): return 0.0", file, "exec"), names)
        return gamekit.heuristic()(names[name])

    define_in("a.py", "twin")
    again = define_in("a.py", "twin")
    assert find_heuristic("twin") is again
    define_in("b.py", "twin")
    with pytest.raises(InputError, match=r"twin in a\.py and in b\.py; rename one"):
        find_heuristic("twin")
    tron = find_game("tron")
    define_in("a.py", tron.heuristic)
    assert default_heuristic(tron, tron.heuristic).built_in
    with pytest.raises(InputError, match=r"in a\.py and in tron-env"):
        find_heuristic(tron.heuristic)


def test_misused_decorators_are_refused():
    with pytest.raises(InputError, match="names of games"):
        gamekit.heuristic(define(READERS["global"], 1))
    with pytest.raises(InputError, match="needs a hook"):
        variant("play", "pile")
    with pytest.raises(InputError, match="undecorated function"):
        variant(gamekit.play, "pile")(kit.split)
