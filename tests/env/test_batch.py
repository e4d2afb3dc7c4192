import copy
import pickle
import threading

import numpy as np
import pytest

import tron_env
from tests import reference
from tests.reference import masked_random
from tron_env import BatchEnv, InputError
from tron_env._core.batch_env import engine_of

SETTINGS = [  # Other tests compile the same kinds of map, players and views.
    {"map": "room:7x7"},
    {"map": "open:16x3", "players": 4, "starts": "random"},
    {"map": "generated:size=7-16", "observation": "local", "actions": "relative"},
    {"game": "codingame", "map": "open:5x4", "players": 3},
    {
        "game": "codingame",
        "map": "open:16x5",
        "players": 3,
        "observation": "flat",
        "actions": "relative",
    },
]


def same(one, other):
    return all(np.array_equal(a, b) for a, b in zip(one, other, strict=True))


@pytest.mark.parametrize("options", SETTINGS)
def test_a_batch_plays_as_positions_do(options):
    env, rng = BatchEnv(6, seed=1, final_observation=True, **options), np.random.default_rng(0)
    view = options.get("observation"), options.get("actions")
    step, ended = env.reset(), 0
    for _ in range(80):
        before = [env.position(i) for i in range(6)]
        actions = np.where(step.active, masked_random(rng, step.action_mask), 99)
        step = env.step(actions)
        for i, old in enumerate(before):
            turn = [
                "NESW".index(line.split()[7]) for line in old.to_text().splitlines()[-env.players :]
            ]
            new = old.play(
                *((actions[i, s] + turn[s] * (view[1] == "relative")) % 4 for s in old.active)
            )
            fixed = [s in old.playing and s not in new.playing for s in range(env.players)]
            assert step.terminated[i].tolist() == fixed
            assert step.reward[i] == pytest.approx(np.multiply(new.returns, fixed))
            assert step.done[i] == new.over
            now, ended = env.position(i), ended + new.over
            assert len(now.playing) == env.players if new.over else now == new
            assert np.flatnonzero(step.active[i]).tolist() == list(now.active)
            for seat in range(env.players):
                assert np.array_equal(step.observation[i, seat], now.observe(seat, *view))
                assert np.array_equal(step.action_mask[i, seat], now.action_mask(seat, view[1]))
                if new.over:
                    assert np.array_equal(step.final_observation[i, seat], new.observe(seat, *view))
    assert ended > 3
    assert env.observation_space.contains(step.observation[0, 0])


@pytest.mark.parametrize("options", SETTINGS[2:4])
def test_game_i_plays_as_a_single_environment_seeded_seed_plus_i(options):
    many, one = BatchEnv(5, seed=10, **options), BatchEnv(1, seed=13, **options)
    step, rng = many.reset(), np.random.default_rng(0)
    one.reset()
    assert one.position(0) == tron_env.new_position(
        seed=13, **{k: v for k, v in options.items() if k not in ("observation", "actions")}
    )
    for _ in range(200):
        actions = masked_random(rng, step.action_mask)
        step = many.step(actions)
        assert same([part[3:4] for part in step[:6]], one.step(actions[3:4])[:6])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_identically_and_independently(duplicate):
    env, rng = BatchEnv(4, seed=0, map="room:7x7"), np.random.default_rng(0)
    env.step(masked_random(rng, env.reset().action_mask))
    twin, script = duplicate(env), rng.integers(4, size=(30, 4, 2))
    steps = [env.step(actions) for actions in script]
    assert all(same(step, twin.step(actions)) for step, actions in zip(steps, script, strict=True))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize(("seed", "different"), [(None, True), (0, False)])
def test_copies_of_a_new_environment_differ_unless_it_is_seeded(duplicate, seed, different):
    def starts(env):
        return [env.reset() and (env.position if zoo else env.position(0)) for _ in range(9)]

    for zoo in (False, True):
        env = tron_env.parallel_env(seed=seed) if zoo else BatchEnv(1, seed=seed)
        assert (starts(duplicate(env)) != starts(duplicate(env))) == different


def test_any_non_negative_integer_is_a_seed():
    seeds = [0, 2**62, 5 * 10**18 + 2, 2**63 - 1, 2**63, np.uint64(2**64 - 1), 2**64 + 1, 2**200]
    env, games = BatchEnv(2, **SETTINGS[2]), set()
    for seed in seeds:
        pair = [int(seed), int(seed) + 1]
        expected = [tron_env.new_position(map=SETTINGS[2]["map"], seed=one) for one in pair]
        for given in (seed, pair):
            env.reset(seed=given)
            assert list(env.states()) == expected
        games.add(expected[0])
    assert len(games) == len(seeds)


def test_a_second_thread_is_refused_and_changes_nothing():
    env, errors = BatchEnv(3, seed=0, map="room:7x7"), []
    env.reset()
    expected = list(env.states().play(np.zeros((3, 2), int)))
    step_kernel = engine_of(env)._step_kernel

    def intrude():
        for call in (lambda: env.step(np.ones((3, 2), int)), lambda: env.reset(seed=1)):
            with pytest.raises(InputError, match="another thread") as error:
                call()
            errors.append(error)

    def interrupted_step(are_new):
        intruder = threading.Thread(target=intrude)
        intruder.start()
        intruder.join()
        return step_kernel(are_new)

    engine_of(env)._step_kernel = interrupted_step
    done = env.step(np.zeros((3, 2), int)).done
    assert len(errors) == 2
    assert done.tolist() == [one.over for one in expected]
    assert all(one.over or one == env.position(i) for i, one in enumerate(expected))


@pytest.mark.parametrize("observation", ["planes", "flat", "pixels", "local", "ego"])
def test_a_game_says_which_views_hide_the_heading(observation):
    engine = engine_of(BatchEnv(1, observation=observation, actions="relative"))
    reason = engine.game.view_warning(engine.view)
    assert (reason is None) == (observation in ("local", "ego"))
    assert engine.game.view_warning(engine.layout.view(observation)) is None


@pytest.mark.parametrize("options", [SETTINGS[0], SETTINGS[3]])
def test_shaping_pays_the_change_in_territory(options):
    env = BatchEnv(1, seed=2, shaping=0.5, shaping_gamma=0.9, autoreset=False, **options)
    step, rng = env.reset(), np.random.default_rng(0)
    plain = reference.Tron(env.position(0))

    def territory():
        cells = plain.voronoi()
        return np.array(
            [len(cells.get(s, ())) / max(1, len(plain.free)) for s in range(env.players)]
        )

    while step.active.any():
        before, actions = territory(), masked_random(rng, step.action_mask)
        plain.play(*actions[step.active])
        step = env.step(actions)
        reward = step.terminated[0] * plain.returns + 0.5 * (0.9 * territory() - before)
        assert step.reward[0] == pytest.approx(reward, abs=1e-6)


def test_reset_takes_a_mask_seeds_and_positions():
    env, small = BatchEnv(3, seed=0, map="room:7x7"), reference.position("1 ", " 2")
    env.reset()
    kept = env.position(1)
    env.reset(mask=np.array([True, False, True]), seed=[5, 6, 7])
    assert env.position(1) == kept
    assert env.position(2) == tron_env.new_position(map="room:7x7", seed=7)
    step = env.reset(mask=[False, False, True], positions=[small])
    assert step.action_mask[2, 0].tolist() == [False, True, True, False]
    assert env.reset(positions=[kept] * 3).active.all()
    assert env.position(0) == kept


@pytest.mark.parametrize(
    "call",
    [
        lambda env: env.step(np.zeros((3, 3), int)),
        lambda env: env.step(np.zeros((3, 2))),
        lambda env: env.step([[0, 0], [0, 0], [0]]),
        lambda env: env.step([[0, 0], [0, 0], [0, 4]]),
        lambda env: env.step([[0, 0], [0, 0], [-1, 0]]),
        lambda env: env.step(np.full((3, 2), 2**64 - 1, np.uint64)),
        lambda env: env.step(None),
        lambda env: env.step(np.zeros((3, 2), int), mask=[1, 0, 1]),
        lambda env: env.reset(mask=[True]),
        lambda env: env.reset(seed=[1, 2, -3]),
        lambda env: env.reset(seed=[1, 2, [3]]),
        lambda env: env.reset(seed=[1, 2]),
        lambda env: env.reset(seed=1.0),
        lambda env: env.reset(seed=1, positions=[tron_env.new_position()] * 3),
        lambda env: env.reset(positions=[reference.position("123")] * 3),
        lambda env: env.reset(positions=[reference.position("12").play(0, 0)] * 3),
        lambda env: env.position(3),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call):
    env, twin = (BatchEnv(3, seed=0, map="room:7x7") for _ in range(2))
    env.reset(), twin.reset()
    with pytest.raises(InputError):
        call(env)
    for _ in range(8):
        assert same(env.step(np.zeros((3, 2), np.int8)), twin.step(np.zeros((2, 3), int).T))


def test_a_step_that_is_kept_stays_as_it_was():
    env = BatchEnv(8, seed=0, map="room:7x7", max_steps=3)
    env.reset().observation[:] = 7
    steps, copies = [], []
    for actions in np.random.default_rng(0).integers(4, size=(9, 8, 2)):
        steps.append(env.step(actions))
        copies.append(copy.deepcopy(steps[-1]))
    assert all(map(same, steps, copies))
    assert steps[0].observation.max() == 1


def test_without_copies_the_arrays_are_reused_and_observations_are_read_only():
    env = BatchEnv(1, copy=False)
    first = env.reset()
    assert all(a is b for a, b in zip(first, env.step([[0, 0]]), strict=True))
    with pytest.raises(ValueError, match="read-only"):
        first.observation[:] = 0


def test_the_global_state_is_the_default_observation_of_seat_0():
    env = BatchEnv(3, seed=0, **SETTINGS[2])
    env.reset()
    assert np.array_equal(env.state(), env.states().observe()[:, 0])
    assert env.state()[0] in env.state_space


def test_pickled_values_name_only_public_paths():
    start = tron_env.new_position(map="room:7x7", seed=0)
    for value in start, tron_env.Map(["1 2"], "row"), BatchEnv(1).reset():
        assert b"tron_env._" not in pickle.dumps(value)
    restored = pickle.loads(pickle.dumps(start))
    assert (restored, restored.map_name) == (start, "room:7x7")


def test_limits():
    with pytest.raises(InputError, match="GiB"):
        BatchEnv(1 << 20, map="room:64x64", observation="flat")
    with pytest.raises(InputError, match="reset"):
        BatchEnv(1).step([[0, 0]])
