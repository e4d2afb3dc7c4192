"""`max_steps`, `observation=f`, `reward=g` and `reset(map=...)` in a `BatchEnv`."""

import pickle

import numpy as np
import pytest

import tron_env
from tests.reference import masked_random
from tron_env import BatchEnv, InputError, States
from tron_env._core import engine
from tron_env._core.batch_env import engine_of

ROOM = {"map": "room:7x7"}
GAMES = [
    ROOM,
    {"game": "codingame", "map": "open:5x4", "players": 3},
    {"game": "paper-hockey"},
]


def planes(states):
    return states.observe()


def features(states):
    return np.stack([states.action_mask().sum(-1), states.playing, states.returns], -1)


def mobility(before, after):
    return after.action_mask().sum(-1) - 0.5 * before.action_mask().sum(-1) + after.returns


def returns(before, after):
    return after.returns


def assert_same(one, other):
    for a, b in zip(one, other, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("options", GAMES)
@pytest.mark.parametrize("autoreset", [True, False])
def test_functions_that_restate_the_game_change_nothing(options, autoreset):
    shared = {"seed": 3, "shaping": 0.5, "final_observation": True, "autoreset": autoreset}
    plain = BatchEnv(6, **shared, **options)
    task = BatchEnv(6, observation=planes, reward=returns, max_steps=10**6, **shared, **options)
    rng = np.random.default_rng(0)
    step, ended = plain.reset(), 0
    assert_same(step, task.reset())
    for _ in range(120):
        actions, mask = masked_random(rng, step.action_mask), rng.random(6) < 0.8
        step, other = plain.step(actions, mask), task.step(actions, mask)
        np.testing.assert_allclose(step.reward, other.reward, atol=1e-6)
        assert_same(step, other._replace(reward=step.reward))
        ended += step.done.sum()
    assert ended


@pytest.mark.parametrize("options", GAMES)
@pytest.mark.parametrize("observation", [None, features])
def test_a_task_against_the_forward_model(options, observation):
    env = BatchEnv(8, seed=1, observation=observation, reward=mobility, max_steps=7, **options)
    rng = np.random.default_rng(0)
    step, lengths, truncations = env.reset(), np.zeros(8), 0
    for _ in range(60):
        before, actions = env.states(), masked_random(rng, step.action_mask)
        after = before.play(actions)
        step = env.step(actions)
        lengths += 1
        assert (step.reward == np.where(before.playing, mobility(before, after), 0)).all()
        assert (step.terminated == before.playing & ~after.playing).all()
        assert (step.truncated == after.playing & (lengths == 7)[:, None]).all()
        assert (step.done == after.over | (lengths == 7)).all()
        assert (step.final_observation == after.observe(observation))[step.done].all()
        now = env.states()
        assert (step.observation == now.observe(observation)).all()
        assert (step.action_mask == now.action_mask()).all() and (step.active == now.active).all()
        assert ((now.keys() == after.keys()) == ~step.done).all()
        assert step.observation[0, 0] in env.observation_space
        lengths[step.done] = 0
        truncations += step.truncated.sum()
    assert truncations


def test_without_autoreset_a_truncated_game_waits_for_reset():
    env = BatchEnv(2, max_steps=1, autoreset=False, seed=0, **ROOM)
    step = env.step(env.reset().action_mask.argmax(-1))
    stopped = list(env.states())
    assert step.truncated.all() and not (step.active | step.terminated).any()
    later = env.step(np.full((2, 2), 99))
    assert list(env.states()) == stopped and not (later.truncated.any() or later.done.any())
    assert step.truncated.all()
    again = env.step(env.reset(mask=np.array([False, True])).action_mask.argmax(-1))
    assert again.truncated.tolist() == [[False, False], [True, True]]


def test_shaping_keeps_the_last_potential_at_a_truncation():
    cut, whole = (BatchEnv(4, seed=0, shaping=1, max_steps=n, **ROOM) for n in (1, None))
    actions = masked_random(np.random.default_rng(0), cut.reset().action_mask)
    whole.reset()
    assert (cut.step(actions).reward == whole.step(actions).reward).all()
    assert cut.reset() and whole.step(actions).reward.any()


def test_a_step_is_one_record_of_eight_fields():
    env = BatchEnv(2, max_steps=1, **ROOM)
    *_, done, final, truncated = step = env.step(env.reset().action_mask.argmax(-1))
    assert (len(step), done.shape, final.shape) == (8, (2,), (2, 2, 3, 7, 7))
    assert truncated is step.truncated and truncated.all()
    assert BatchEnv(2, **ROOM).reset().truncated.tolist() == [[False, False]] * 2


def test_threads_and_copies_give_the_same_task(monkeypatch):
    monkeypatch.setattr(engine, "min_chunk", lambda game, view: 4)
    options = {"seed": 0, "observation": features, "reward": mobility, "max_steps": 5, **ROOM}
    one, several = BatchEnv(24, **options), BatchEnv(24, threads=3, **options)
    rng = np.random.default_rng(0)
    step = one.reset()
    several.reset()
    for t in range(20):
        if t == 7:
            several = pickle.loads(pickle.dumps(several))
        actions = masked_random(rng, step.action_mask)
        step = one.step(actions)
        assert_same(step, several.step(actions))


@pytest.mark.parametrize(
    ("given", "dtype", "high"),
    [(bool, "uint8", 1), ("uint8", "uint8", 255), (int, "float32", np.inf)],
)
def test_the_space_of_a_function(given, dtype, high):
    env = BatchEnv(2, observation=lambda states: states.action_mask().astype(given), **ROOM)
    space = env.observation_space
    assert (space.shape, space.dtype, space.high.max()) == ((4,), dtype, high)
    assert env.reset().observation.dtype == dtype


def test_a_function_is_a_view_everywhere():
    env = BatchEnv(3, seed=0, observation=features, actions="relative", map="generated:size=7-16")
    step = env.reset()
    assert (env.position(2).observe(1, features) == step.observation[2, 1]).all()
    obs, masks = engine_of(env).observe(np.array([[2, 1], [0, 0], [2, 0]]))
    assert (obs == step.observation[[2, 0, 2], [1, 0, 0]]).all()
    assert (masks == step.action_mask[[2, 0, 2], [1, 0, 0]]).all()
    states = env.states()
    assert states[:0].observe(lambda states: features(states)).shape == (0, 2, 3)
    assert list(pickle.loads(pickle.dumps(states))) == list(states)
    with pytest.raises(InputError, match="symmetries cannot"):
        tron_env.symmetries(observation=features)


def test_a_function_cannot_change_the_games():
    def overwrite(states):
        states[:] = states[0]
        return features(states)

    env = BatchEnv(8, seed=0, observation=overwrite, starts="random", **ROOM)
    env.reset()
    assert len(set(env.states())) > 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"observation": lambda s: np.zeros((2, len(s), 3))}, r"\(5, 2, ...\), not .*\(2, 5, 3\)"),
        ({"observation": lambda s: s.returns}, "at least three axes"),
        ({"observation": lambda s: None}, "not object of shape"),
        ({"observation": lambda s: [[1], [1, 2]]}, "one array"),
        ({"observation": lambda s: np.zeros((len(s), 2, 0))}, "is empty"),
        ({"observation": lambda s: np.zeros((5, 2, 1))}, r"\(3, 2, 1\), not float64 .*\(5, 2, 1\)"),
        (
            {"observation": lambda s: features(s).astype("uint8" if len(s) == 5 else float)},
            "must be uint8 .* not float64",
        ),
        ({"observation": lambda s: features(s) * np.nan}, r"finite .* not nan at \[0, 0, 0\]"),
        ({"observation": features, "radius": 2}, "radius"),
        ({"reward": lambda a, b: b.over}, r"reward=<lambda> .* \(3, 2\), not bool of shape \(3,\)"),
        ({"reward": lambda a, b: b.returns + 1e300}, r"not 1e\+300"),
        ({"reward": lambda a, b: b.returns.astype(str)}, "must be numbers"),
        ({"reward": "survive"}, "must be a function"),
        ({"max_steps": 0}, "max_steps"),
        ({"max_steps": 2.5}, "max_steps"),
    ],
)
def test_a_bad_task_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        env = BatchEnv(3, **options, **ROOM)
        env.step(env.reset().action_mask.argmax(-1))


@pytest.mark.parametrize("other", ["room:5x6", ["room:5x5", "open:4x7"], "generated:size=7"])
def test_a_reset_on_another_map_lasts_for_one_game(other):
    env = BatchEnv(4, **ROOM)
    twin = BatchEnv(4, map=other, pad_to=(7, 7))
    assert_same(env.reset(5, map=other), twin.reset(5))
    names = [one.map_name for one in twin.states()]
    assert [one.map_name for one in env.states()] == names
    env.reset(mask=np.array([True, False, False, False]), map="open:3x3")
    assert [env.position(i).map_name for i in range(4)] == ["open:3x3", *names[1:]]
    for _ in range(7):
        env.step(np.zeros((4, 2), int))
    assert {one.map_name for one in env.states()} == {"room:7x7"}


def test_a_refused_map_changes_nothing():
    env = BatchEnv(2, **ROOM)
    env.reset()
    before = env.states()
    for options, message in [
        ({"map": "room:9x7"}, "9x7 does not fit in 7x7.*pad_to"),
        ({"map": "generated:size=7-8"}, "does not fit"),
        ({"map": "no-such-map"}, "no such file"),
        ({"map": "room:5x5", "positions": States(before)}, "not both"),
    ]:
        with pytest.raises(InputError, match=message):
            env.reset(**options)
    assert list(env.states()) == list(before)
    with pytest.raises(InputError, match="paper-hockey has no maps"):
        BatchEnv(1, "paper-hockey").reset(map="room:5x5")
