import _thread
import dataclasses
import multiprocessing
import os
import pickle
import threading

import numpy as np
import pytest

import tron_env
from tron_agents import make
from tron_agents._search import kernel_agent


def games(count, threads, game="tron", **options):
    env = tron_env.BatchEnv(count, game, seed=0, threads=threads, **options)
    env.reset()
    for _ in range(4):
        env.step(make("random", seed=0).act_batch(env))
    return env.states()


@pytest.fixture
def searchers(monkeypatch):
    """The threads that have run a search. Each waits for a second one, so both must take part."""
    found = set()
    second = threading.Event()
    select_actions = kernel_agent._select_actions

    def spy(bot, *args):
        if "budget" in bot.dtype.names:
            found.add(threading.get_ident())
            if len(found) > 1:
                second.set()
            assert second.wait(120)
        select_actions(bot, *args)

    monkeypatch.setattr(kernel_agent, "_select_actions", spy)
    return found


@pytest.mark.parametrize(
    ("spec", "count", "options"),
    [
        ("alphabeta:nodes=500", 40, {}),
        ("uct:nodes=50", 40, {}),
        ("greedy", 1500, {}),
        ("policy:temperature=1", 1500, {}),
        ("alphabeta:nodes=500", 40, {"game": "paper-hockey", "width": 7, "height": 7}),
    ],
)
def test_results_do_not_depend_on_the_threads(spec, count, options):
    def results(threads):
        agent = make(spec, seed=0)
        states = games(count, threads, **options)
        actions = agent.act_batch(states)
        if spec.startswith("policy"):
            return [actions]
        return [actions, *dataclasses.astuple(agent.analyse_batch(states))]

    assert all(map(np.array_equal, results(1), results(3)))


def test_each_thread_has_one_table_and_a_small_batch_only_one(searchers):
    agent = make("alphabeta:nodes=500,table_mb=1")
    for _ in range(3):
        agent.act_batch(games(40, 2))
    assert len(searchers) > 1
    assert len(agent._idle["tron"]) == 2
    assert len(pickle.dumps(agent)) < 10_000
    greedy = make("greedy")
    greedy.act_batch(games(40, 2))
    assert len(greedy._idle["tron"]) == 1


def test_the_tables_of_all_threads_must_fit_in_memory():
    with pytest.raises(tron_env.InputError, match="a table for each of 64 threads"):
        make("alphabeta:table_mb=256").act_batch(games(40, 64))


def test_ctrl_c_ends_the_searches_of_all_threads(searchers):
    states = games(8, 2)
    make("alphabeta:nodes=1000").act_batch(states)
    agent = make("alphabeta:ms=600000")
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        agent.analyse_batch(states)
    assert agent._idle["tron"] == []


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_threads_of_its_own(searchers):
    agent = make("alphabeta:nodes=500")
    states = games(40, 2)
    agent.act_batch(states)
    child = multiprocessing.get_context("fork").Process(target=agent.act_batch, args=(states,))
    child.start()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
