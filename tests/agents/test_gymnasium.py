import copy
import gc
import itertools
import pickle
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import tron_agents
from tests.env.test_tasks import features, mobility
from tests.reference import masked_random
from tron_env import BatchEnv, InputError, Map
from tron_env._core.position import record_of
from tron_env._util import threads

ID = "tron_env:Tron-v0"
OPEN = Map(["  1  ", "     ", "  2  ", "     "])


class Counter(tron_agents.Agent):
    """Its play depends on all that it has been asked before."""

    asked = 0

    def act(self, position, seat):
        self.asked += 1
        moves = np.flatnonzero(position.action_mask(seat))
        return moves[self.asked % len(moves)]


def going(direction):
    return tron_agents.from_function(lambda obs, masks: [direction] * len(obs))


SETTINGS = [
    {"map": "room:7x7", "opponent": ["random", "greedy", "uct:nodes=20"]},
    {
        "map": "room:7x7",
        "opponent": Counter(),
        "observation": "local",
        "actions": "relative",
        "seat": 1,
    },
    {"game": "codingame", "map": "open:5x4", "players": 3, "shaping": 0.5},
]


TASKS = [
    {"map": "room:7x7", "max_episode_steps": 4, "mask_in_observation": True},
    {**SETTINGS[2], "max_steps": 2, "observation": features, "reward": mobility},
]


@pytest.mark.parametrize("options", [{}, *SETTINGS, TASKS[0]])
def test_check_env_without_warnings(options):
    check_env(gymnasium.make(ID, **options).unwrapped)


@pytest.mark.parametrize(
    ("options", "mode"),
    [*zip(SETTINGS, AutoresetMode, strict=True), *itertools.product(TASKS, AutoresetMode)],
)
def test_the_native_vector_equals_a_loop_over_single_environments(options, mode):
    native = gymnasium.make_vec(ID, num_envs=4, autoreset_mode=mode, **options)
    assert not isinstance(native, SyncVectorEnv)
    loop = SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * 4, autoreset_mode=mode)
    results = [env.reset(seed=5) for env in (native, loop)]
    rng = np.random.default_rng(0)
    ended = 0
    for _ in range(60):
        assert data_equivalence(*results, exact=True)
        actions = masked_random(rng, results[0][-1]["action_mask"])
        results = [env.step(actions) for env in (native, loop)]
        over = results[0][2] | results[0][3]
        ended += over.sum()
        if mode is AutoresetMode.DISABLED and over.any():
            assert data_equivalence(*results, exact=True)
            results = [env.reset(options={"reset_mask": over}) for env in (native, loop)]
    assert ended > 8


def test_the_seat_is_random_unless_given():
    env = gymnasium.make("tron_env:Codingame-v0", map="open:5x4", players=3)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == {0, 1, 2}
    env = gymnasium.make(ID, seat=1)
    assert {env.reset(seed=seed)[1]["seat"] for seed in range(20)} == {1}


def test_each_game_draws_its_opponent_from_the_pool():
    pool = [going(1), going(3)]
    env = gymnasium.make(ID, map=OPEN, opponent=pool, seat=0).unwrapped
    headings = set()
    for seed in range(10):
        env.reset(seed=seed)
        env.step(1)
        headings.add(record_of(env.position)["heading"][0, 1])
    assert headings == {1, 3}


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("options", SETTINGS[:2])
def test_a_copy_goes_on_identically_and_independently(options, duplicate):
    def play(env):
        results = []
        for _ in range(40):
            results.append(env.step(int(env.action_masks().argmax())))
            if results[-1][2]:
                results.append(env.reset())
        return results

    env = gymnasium.make(ID, **options).unwrapped
    env.reset(seed=3)
    env.step(int(env.action_masks().argmax()))
    twin = duplicate(env)
    assert data_equivalence(play(env), play(twin), exact=True)


def test_bad_actions_are_refused_and_change_nothing():
    env, twin = (gymnasium.make_vec(ID, num_envs=2, **SETTINGS[1]) for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    for actions in ([0, 4], [0, -1], [0], [0.5, 1]):
        with pytest.raises(InputError):
            env.step(actions)
    for _ in range(5):
        assert data_equivalence(env.step([0, 0]), twin.step([0, 0]), exact=True)


def test_a_refused_reset_keeps_the_opponent():
    env, twin = (gymnasium.make(ID, **SETTINGS[1]).unwrapped for _ in range(2))
    env.reset(seed=0)
    twin.reset(seed=0)
    with pytest.raises(InputError):
        env.reset(seed=-1)
    action = int(env.action_masks().argmax())
    assert data_equivalence(env.step(action), twin.step(action), exact=True)


def test_act_batch_gives_each_game_its_own_memory():
    agent, envs = Counter(), [BatchEnv(n, seed=s, map="room:7x7") for n, s in ((3, 0), (1, 2))]
    for env in envs:
        env.reset()
    for _ in range(40):
        many, one = (agent.act_batch(env) for env in envs)
        assert many[2].tolist() == one[0].tolist()
        envs[0].step(many)
        if envs[1].step(one).done[0]:
            start = envs[1].position(0)
            assert agent.act_batch(copy.deepcopy(envs[1]))[0, 0] == Counter().act(start, 0)


def test_an_async_vector_equals_the_native_one():
    native = gymnasium.make_vec(ID, 2, **SETTINGS[0])
    spawned = gymnasium.make_vec(ID, 2, "async", {"context": "spawn"}, **SETTINGS[0])
    assert data_equivalence(native.reset(seed=1), spawned.reset(seed=1))
    native.set_opponent("hugger")
    spawned.call("set_opponent", "hugger")
    for actions in np.random.default_rng(0).integers(4, size=(20, 2)):
        assert data_equivalence(native.step(actions), spawned.step(actions))
    spawned.close()


def test_the_standard_wrappers_fit():
    wrappers = gymnasium.wrappers
    env = wrappers.FrameStackObservation(gymnasium.make(ID, render_mode="rgb_array"), 2)
    env = wrappers.RenderCollection(
        wrappers.RecordEpisodeStatistics(wrappers.FlattenObservation(env))
    )
    env.reset(seed=0)
    while not (step := env.step(0))[2]:
        pass
    assert (step[0].shape, len(env.render())) == ((1350,), step[4]["episode"]["l"] + 1)
    envs = wrappers.vector.NormalizeReward(
        wrappers.vector.FlattenObservation(gymnasium.make_vec(ID, 3))
    )
    envs = wrappers.vector.DictInfoToList(envs)
    envs.reset(seed=0)
    assert envs.step([0, 1, 2])[4][2]["action_mask"].shape == (4,)


def test_a_new_opponent_takes_over_in_the_next_game():
    env = gymnasium.make(ID, map=OPEN, opponent=going(1), seat=0).unwrapped
    env.reset(seed=0)
    for direction in (3, 2):
        env.set_opponent(going(direction))
    headings = []
    for _ in range(2):
        env.step(1)
        headings.append(record_of(env.position)["heading"][0, 1])
        env.reset(seed=0)
    assert headings == [1, 2]


@pytest.mark.parametrize("options", [SETTINGS[2], {"game": "paper-hockey"}, {"map": "room:7x7"}])
def test_shaping_telescopes_over_the_learners_own_steps(options):
    """So its discounted sum is minus the first potential, however the game goes."""

    def discounted_return(seed, **shaping):
        env = gymnasium.make(ID, **{**options, **shaping}, shaping_gamma=0.9, seat=1)
        env.action_space.seed(seed)
        _, info = env.reset(seed=3)
        rewards = []
        terminated = False
        while not terminated:
            _, reward, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
            rewards.append(reward)
        return np.polyval(rewards[::-1], 0.9), rewards[0]

    shaped, first_rewards = zip(*(discounted_return(k, shaping=2) for k in range(4)), strict=True)
    plain = [discounted_return(k, shaping=0)[0] for k in range(4)]
    assert np.ptp(np.subtract(shaped, plain)) < 1e-5
    assert any(first_rewards)


def test_shaping_in_a_simultaneous_game_is_that_of_the_batch():
    options = {"map": OPEN, "shaping": 2, "shaping_gamma": 0.9}
    env = gymnasium.make(ID, opponent=going(1), seat=0, **options)
    batch = BatchEnv(1, **options)
    env.reset()
    batch.reset()
    expected = [batch.step([[action, 1]]).reward[0, 0] for action in (3, 2)]
    assert [env.step(action)[1] for action in (3, 2)] == pytest.approx(expected)
    assert all(expected)


@pytest.mark.parametrize("seed", [2**62 - 1, 2**64 - 1, 2**70, [2**63, 4, 1]])
def test_any_non_negative_integer_is_a_seed(seed):
    native, loop = (gymnasium.make_vec(ID, 3, mode) for mode in (None, "sync"))
    assert data_equivalence(native.reset(seed=seed), loop.reset(seed=seed), exact=True)
    seeds = [None, 8, None]
    assert data_equivalence(native.reset(seed=seeds), loop.reset(seed=seeds), exact=True)


def test_copies_of_an_unseeded_environment_play_different_games():
    env = gymnasium.make(ID, starts="random")
    assert len({copy.deepcopy(env).reset()[0].tobytes() for _ in range(4)}) > 1


def test_a_refused_option_leaves_nothing_for_del(monkeypatch):
    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", unraisable.append)
    with pytest.raises(InputError, match="greedy"):
        gymnasium.make_vec(ID, 2, opponent="gredy")
    gc.collect()
    assert not unraisable


def test_a_mistyped_reset_option_is_refused():
    for env in (gymnasium.make(ID), gymnasium.make_vec(ID, 2)):
        with pytest.raises(InputError, match="did you mean 'position'"):
            env.reset(options={"positon": None})


def test_a_sync_vector_changes_no_other_environments_metadata():
    gymnasium.make_vec(ID, 2, "sync")
    assert "autoreset_mode" not in gymnasium.make(ID).metadata


def test_a_spec_names_only_public_paths():
    assert "._" not in gymnasium.make(ID).spec.to_json()


def test_a_game_that_ends_before_the_learners_turn_is_replaced():
    boxed_in = Map(["1#2# ", "####3"])
    options = {"game": "codingame", "seat": 2}
    envs = gymnasium.make_vec(ID, 16, map=[boxed_in, Map(["1 2  ", "    3"])], **options)
    obs, _ = envs.reset(seed=0)
    assert (obs[:, 0].sum(axis=(1, 2)) == 5).all()  # three starts and two moves, and no walls
    with pytest.raises(InputError, match="keep ending"):
        gymnasium.make(ID, map=boxed_in, **options).reset()


def test_an_opponent_hears_once_of_the_end_of_each_game():
    ended = []

    class Listener(Counter):
        def on_end(self, position):
            ended.append(position)

    env = gymnasium.make(ID, map=OPEN, opponent=Listener(), seat=0)
    expected = []
    for action in (1, 0, 3):  # North ends the game. The others are abandoned.
        env.reset()
        env.step(action)
        expected.append(env.unwrapped.position)
    env.close()
    assert ended == expected


def test_threads_are_used_and_change_no_result(monkeypatch):
    chunked = []
    pool = threads._pool
    monkeypatch.setattr(threads, "_pool", lambda: chunked.append(1) or pool())
    options = {
        "map": "room:7x7",
        "observation": "local",
        "actions": "relative",
        "autoreset_mode": "SameStep",
    }
    envs = [gymnasium.make_vec(ID, 2048, threads=count, **options) for count in (1, 2)]
    for env in envs:
        env.reset(seed=0)
    chunked.clear()
    for actions in np.random.default_rng(0).integers(4, size=(3, 2048)):
        one, two = (env.step(actions)[:4] for env in envs)
        assert data_equivalence(one, two, exact=True)
    assert chunked


def test_max_steps_counts_the_learners_steps_as_a_time_limit_does():
    ours, wrapped = (
        gymnasium.make(ID, **SETTINGS[2], **{name: 3})
        for name in ("max_steps", "max_episode_steps")
    )
    endings = set()
    for seed in range(30):
        info = ours.reset(seed=seed)[1]
        wrapped.reset(seed=seed)
        ending = False, False
        while not any(ending):
            action = int(info["action_mask"].argmax())
            result = ours.step(action)
            assert data_equivalence(result, wrapped.step(action), exact=True)
            *_, info = result
            ending = result[2:4]
        endings.add(ending)
        with pytest.raises(InputError, match="call reset"):
            ours.step(0)
    assert {(False, True), (True, False)} <= endings


def test_a_reward_function_is_summed_over_the_opponents_turns():
    def count(before, after):
        return np.ones(before.returns.shape)

    env = gymnasium.make(ID, **{**SETTINGS[2], "shaping": 0}, reward=count, observation=features)
    info = env.reset(seed=0)[1]
    obs, reward, *_ = env.step(int(info["action_mask"].argmax()))
    assert reward == 3
    assert np.array_equal(obs, env.unwrapped.position.observe(info["seat"], features))


def test_an_agent_observes_through_a_function_of_its_own():
    def masks(states):
        return states.action_mask()

    own = tron_agents.from_function(lambda obs, _: obs.argmax(1), observation=masks)
    plain = tron_agents.from_function(lambda _, masks: masks.argmax(1))
    ours, theirs = (
        tron_agents.match(one, "random", map="room:7x7", games=4, seed=0) for one in (own, plain)
    )
    assert [game.moves for game in ours.replays] == [game.moves for game in theirs.replays]


def test_a_map_in_reset_lasts_for_one_game():
    options = {"map": ["open:4x4", "open:5x4"]}
    native = gymnasium.make_vec(ID, num_envs=4, map="room:7x7")
    loop = SyncVectorEnv([lambda: gymnasium.make(ID, map="room:7x7")] * 4)
    assert data_equivalence(*(env.reset(seed=1, options=options) for env in (native, loop)))
    assert {one.map_name for one in loop.get_attr("position")} <= set(options["map"])
    for _ in range(6):
        assert data_equivalence(*(env.step(np.zeros(4, int)) for env in (native, loop)))
    assert {one.map_name for one in loop.get_attr("position")} == {"room:7x7"}
    with pytest.raises(InputError, match="has no maps"):
        gymnasium.make("tron_env:PaperHockey-v0").reset(options=options)
    with pytest.raises(InputError, match="keep_dead is an option of PettingZoo"):
        gymnasium.make(ID, keep_dead=True)
