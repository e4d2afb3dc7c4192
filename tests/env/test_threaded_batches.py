"""`threads=` in `BatchEnv` and `States`."""

import multiprocessing
import os
import pickle
import warnings

import numpy as np
import pytest

from tron_env import BatchEnv, InputError, States
from tron_env._core import engine, rows
from tron_env._core.batch_env import engine_of
from tron_env._core.states import layout_of

GAMES = 3 * 512 + 7  # three uneven shares


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(rows, "_MIN_BOARD_CHUNK", 512)


def make(threads, game="tron", **options):
    env = BatchEnv(GAMES, game, seed=1, threads=threads, copy=False, **options)
    return env, env.reset()


def random_actions(step, rng):
    return (rng.random(step.action_mask.shape, np.float32) + step.action_mask).argmax(axis=2)


def assert_same(step, other):
    assert all(map(np.array_equal, step, other))


@pytest.mark.parametrize(
    "options", [{"starts": "random"}, {"observation": "local"}, {"game": "paper-hockey"}]
)
def test_threads_change_no_result(options):
    options = {**options, "shaping": 0.5, "final_observation": True}
    (one, expected), (many, step) = make(1, **options), make(3, **options)
    rng = np.random.default_rng(0)
    for turn in range(30):
        assert_same(step, expected)
        actions, mask = random_actions(step, rng), rng.random(GAMES) < 0.8
        if turn == 15:
            many = pickle.loads(pickle.dumps(many))
        if turn == 20:
            step, expected = many.reset(mask=~mask), one.reset(mask=~mask)
        else:
            step, expected = many.step(actions, mask), one.step(actions, mask)
    pairs = np.argwhere(step.active)
    assert_same(engine_of(many).observe(pairs), engine_of(one).observe(pairs))


def test_the_first_refusal_is_reported_and_no_game_changes():
    env, _ = make(3)
    keys = env.states().keys()
    actions = np.zeros((GAMES, 2), int)
    actions[[900, 1500], 1] = 4
    with pytest.raises(InputError, match="seat 1 in game 900 "):
        env.step(actions)
    assert np.array_equal(env.states().keys(), keys)


def test_ctrl_c_leaves_no_half_of_a_step_or_a_reset(monkeypatch):
    def interrupted(function, count, threads, min_chunk):
        function(0, min_chunk, 0)
        raise KeyboardInterrupt

    (one, expected), (many, step) = make(1), make(3)
    monkeypatch.setattr(engine, "run_chunks", interrupted)
    for call in (lambda env: env.step(np.zeros((GAMES, 2), int)), BatchEnv.reset):
        with pytest.raises(KeyboardInterrupt):
            call(many)
        call(one)
        assert_same(step, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_steps_on_threads():
    env, _ = make(3)
    actions = np.zeros((GAMES, 2), int)
    env.step(actions)
    child = multiprocessing.get_context("fork").Process(target=env.step, args=(actions,))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_states_inherit_the_threads_and_give_the_same_results():
    env, step = make(3, starts="random")
    picks = np.arange(2 * rows.MIN_CHUNK + 1) % GAMES
    many = env.states()[picks]
    one = States(env.states())[picks]
    actions = random_actions(step, np.random.default_rng(0))[picks]
    after, expected = many.play(actions), one.play(actions)
    assert layout_of(after).threads == 3
    assert layout_of(States(many[:2], threads=2)).threads == 2
    for method in (States.keys, States.observe, States.action_mask):
        assert np.array_equal(method(after), method(expected))
    actions[[-2, -1], 0] = 4
    with pytest.raises(InputError, match=f"seat 0 in game {len(picks) - 2} "):
        many.play(actions)


@pytest.mark.parametrize("threads", [0, 1.5, True, None, 10**6])
def test_a_bad_number_of_threads_is_refused(threads):
    with pytest.raises(InputError, match="threads must be"):
        BatchEnv(1, threads=threads)
    with pytest.raises(InputError, match="threads must be"):
        States(make(1)[0].states()[:1], threads=threads)
