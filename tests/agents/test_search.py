import _thread
import functools
import gc
import multiprocessing
import os
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tests.reference import position
from tron_agents import make
from tron_agents._registry.built_in import LEVELS
from tron_agents._search import stack
from tron_agents._search.budget import with_time

N, E, S, W = range(4)


@functools.cache
def minimax(now, seat):
    """The value of each move against the worst replies."""

    def value(after):
        if after.over:
            return after.returns[seat]
        if seat in after.active:
            return max(minimax(after, seat))
        return min(value(after.play(move)) for move in range(4))

    if len(now.active) == 1:
        return [value(now.play(move)) for move in range(4)]
    return [
        min(value(now.play(*(ours, theirs)[:: 1 - 2 * seat])) for theirs in range(4))
        for ours in range(4)
    ]


@pytest.mark.parametrize(
    ("game", "spec"),
    [
        ("tron", "alphabeta:depth=20"),
        ("tron", "territory:depth=20"),
        ("codingame", "alphabeta:depth=20"),
    ],
)
def test_the_search_agrees_with_plain_minimax(game, spec):
    agent, seen = make(spec, seed=0), set()
    for seed in range(60):
        now = tron_env.new_position(game, map=reference.random_map(seed, 4, 4, walls=0.15))
        seat = now.active[seed % len(now.active)]
        analysis, truth = agent.analyse(now, seat), minimax(now, seat)
        assert analysis.values.tolist() == truth
        assert analysis.proven.all()
        assert truth[analysis.action] == max(truth)
        if spec.startswith("alphabeta"):
            assert truth[agent.act(now, seat)] == max(truth)
        seen.update(truth)
    assert seen >= {-1, 1}


def test_a_shallow_search_proves_only_what_is_true():
    agent, proofs = make("alphabeta:depth=2"), 0
    for seed in range(60):
        now = tron_env.new_position(map=reference.random_map(seed, 4, 4, walls=0.15))
        analysis = agent.analyse(now, 0)
        assert (analysis.values == minimax(now, 0))[analysis.proven].all()
        assert (abs(analysis.values[~analysis.proven]) < 1).all()
        proofs += analysis.proven.sum()
    assert 0 < proofs < 240


def test_it_chooses_the_slowest_loss():
    now = position("  1   #2        ")  # The move ordering cannot tell the two corridors apart.
    assert {make("alphabeta", seed=seed).analyse(now, 0).action for seed in range(8)} == {E}


@pytest.mark.parametrize("setting", ["contempt=500", "apart=1", "selective=false", "links=0"])
def test_each_setting_reaches_the_search(setting):
    def outcomes(spec):
        starts = (tron_env.new_position(map="generated:size=9", seed=seed) for seed in range(6))
        analyses = [make(spec, seed=0).analyse(start, 0) for start in starts]
        return [(one.nodes, one.values.tolist()) for one in analyses]

    assert outcomes(f"alphabeta:depth=5,{setting}") != outcomes("alphabeta:depth=5")


def test_analysis_has_a_playable_line_and_keeps_its_budget():
    now = tron_env.new_position(seed=1)
    analysis = make("alphabeta:nodes=3000", seed=0).analyse(now, 1)
    assert (analysis.nodes, analysis.line[0][1]) == (3000, analysis.action)
    assert analysis.values[analysis.action] == analysis.values.max()
    assert len(analysis.line) >= 2
    assert make("alphabeta:depth=3").analyse(now, 1).depth == 3


@pytest.mark.parametrize("name", ["alphabeta", "territory", "nash", "neural"])
def test_a_depth_that_trons_search_cannot_reach_is_refused(name):
    with pytest.raises(tron_env.InputError, match=r"depth in Tron must be .* 60, not 61"):
        make(f"{name}:depth=61").act(position("1  2"), 0)


def test_a_search_for_labels_has_little_contempt_in_tron_and_plays_other_games():
    def values(agent):
        return agent.analyse(position("1  #", "    ", "#  2"), 0).values.tolist()

    spec = "neural:depth=3"
    for_labels = make(spec).without_contempt()
    assert values(for_labels) == values(make(f"{spec},contempt=1")) != values(make(spec))
    hockey = tron_env.new_position("paper-hockey", width=7, height=7)
    assert for_labels.act(hockey, 0) in hockey.legal(0)


def test_batch_analysis_is_in_the_action_mode_of_the_batch():
    env, agent = tron_env.BatchEnv(3, seed=0, actions="relative"), make("alphabeta:depth=2")
    env.reset(positions=tron_env.new_position(seed=1).play(E, W))
    values = agent.analyse_batch(env).values
    assert np.array_equal(values[2, 0], np.roll(agent.analyse(env.position(2), 0).values, -E))


def test_an_agent_that_only_analyses_positions_analyses_batches_too():
    search = tron_agents.make("alphabeta:depth=2")

    class Borrower(tron_agents.Agent):
        def analyse(self, position, seat):
            return search.analyse(position, seat)

    env = tron_env.BatchEnv(5, map="room:7x7", actions="relative", seed=0)
    env.reset()
    env.step(search.act_batch(env))
    ours, theirs = (agent.analyse_batch(env) for agent in (Borrower(), search))
    assert np.array_equal(ours.values, theirs.values)
    assert np.array_equal(ours.nodes, theirs.nodes)


def test_hurrying_an_agent_leaves_the_callers_as_it_was():
    agent, now = tron_agents.make("alphabeta:nodes=20000"), tron_env.new_position(seed=0)
    assert with_time(agent, lambda seconds: 0).analyse(now, 0).nodes < 2000
    assert agent.analyse(now, 0).nodes == 20000


@pytest.mark.parametrize("spec", ["alphabeta:depth=5", "uct:nodes=300"])
def test_no_search_depends_on_an_earlier_one(spec):
    env = tron_env.BatchEnv(1, seed=0)  # It gives each search the same random numbers.
    env.reset()
    agent = make(spec)
    first, second = (agent.analyse_batch(env) for _ in range(2))
    assert np.array_equal(first.nodes, second.nodes)
    assert np.array_equal(first.values, second.values)


def test_the_table_is_cleared_when_its_generation_wraps():
    agent = make("alphabeta:table_mb=1")
    agent.analyse(tron_env.new_position(seed=0), 0)
    ((bot, memory),) = agent._idle["tron"]
    assert np.count_nonzero(memory.table["generation"]) > 1000
    bot["generation"] = 0xFFFF
    nodes = agent.analyse(position("1  2"), 0).nodes
    assert np.count_nonzero(memory.table["generation"]) <= nodes < 1000


def test_tables_keep_their_stated_size_over_a_thousand_games():
    agent = make("alphabeta:nodes=200,table_mb=2")
    tron_agents.match(agent, "random", games=20, map="room:9x9")
    tracemalloc.start()
    tron_agents.match(agent, "random", games=1000, map="room:9x9")
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    ((_, (entries, space)),) = agent._idle["tron"]
    assert 1 << 20 < entries.nbytes + sum(part.nbytes for part in space) <= 2 << 20
    assert kept < 1 << 19


@pytest.mark.parametrize("stack_bytes", [0, 1 << 26], ids=["in this thread", "in another"])
def test_ctrl_c_ends_a_long_search(stack_bytes, monkeypatch):
    monkeypatch.setattr(stack, "_BASE_STACK_BYTES", stack_bytes)
    now = tron_env.new_position(seed=1)
    make("alphabeta:nodes=10").act(now, 0)
    threads = set(threading.enumerate())
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        make("alphabeta:ms=600000").act(now, 0)
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("spec", ["alphabeta:ms=50", "random"])
def test_a_child_forked_during_a_search_can_search(spec):
    agent = make(spec)
    now = tron_env.new_position(seed=1)
    agent.act(now, 0)
    done = threading.Event()

    def keep_searching():
        while not done.is_set():
            agent.act(now, 0)

    threading.Thread(target=keep_searching).start()
    try:
        for _ in range(4):
            time.sleep(0.005)
            child = multiprocessing.get_context("fork").Process(target=agent.act, args=(now, 0))
            child.start()
            child.join(30)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()


@pytest.mark.parametrize(("game", "players"), [("tron", 4), ("codingame", 3)])
def test_it_beats_several_weaker_players(game, players):
    options = {"game": game, "players": players, "map": "open:10x10", "games": 60}
    assert tron_agents.match("alphabeta:nodes=1000", "hugger", **options).agents[0].ci95[0] > 0.6


SIGNATURES = {
    "beginner": "NENESSWSEENNNNESSSSSENNNENNESSEENNWNNESESENENNWSWNN",
    "novice": "NENEEENENN",
    "intermediate": "EENENNNENNWSWSWNNENNEENENESSWSSEENNNESENENWWWNWWWWSWNWSWWSEESWWSESSWSESESSWN",
    "expert": "NENEEENEEEENWWW",
    "champion": "NEENENNENNNNWWSSESWSWWSWNNEENWNWNNNESSENENWNEEEEEESWWSSENESSSENENWNNESENNEES",
}


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_plays_as_it_always_has(level):
    now, moves = tron_env.new_position(map="generated:size=16,style=scatter", seed=4), ""
    agent, rival = make(level, seed=0), make("expert", seed=0)
    while not now.over:
        action = agent.act(now, 0)
        now, moves = now.play(action, rival.act(now, 1)), moves + now.name(action)
    assert moves == SIGNATURES[level]


def cells(grid):
    return {(x, y) for y, x in np.argwhere(grid).tolist()}


@pytest.mark.parametrize(("width", "height", "players"), [(16, 9, 2), (6, 7, 4), (64, 20, 2)])
def test_regions_agree_with_networkx(width, height, players):
    for seed in range(25):
        now = tron_env.new_position(map=reference.random_map(seed, width, height, players, 0.3))
        plain = reference.Tron(now)
        graph = nx.grid_2d_graph(width, height).subgraph(plain.free)
        parts, owner = tron_agents.components(now), tron_agents.voronoi(now)
        found = {frozenset(cells(parts == k)) for k in range(parts.max() + 1)}
        assert found == set(map(frozenset, nx.connected_components(graph)))
        found = {frozenset(cells(chamber)) for chamber in tron_agents.chambers(now)}
        assert found == set(map(frozenset, nx.biconnected_components(graph)))
        assert cells(tron_agents.articulation_vertices(now)) == set(nx.articulation_points(graph))
        assert {seat: cells(owner == seat) for seat in range(players)} == plain.voronoi()


def test_threads_may_share_an_agent():
    agent = make("alphabeta:depth=4,selective=false")
    starts = [tron_env.new_position(seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda start: agent.analyse(start, 0).values.tolist(), starts))
    assert together == [agent.analyse(start, 0).values.tolist() for start in starts]
