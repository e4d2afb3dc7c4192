"""`draw_penalty` in every environment."""

import gymnasium
import numpy as np
import pytest

import tron_env
from tests.reference import masked_random
from tron_env import BatchEnv, InputError, Map

HEAD_ON = {"map": Map(["1 2"]), "draw_penalty": 0.25}
EAST, WEST = 1, 3


def draws(states):
    """bool [N, P], from the returns alone."""
    team = np.zeros(states.players, int)
    for number, seats in enumerate(states.teams):
        team[list(seats)] = number
    first = states.returns == states.returns.max(axis=1, keepdims=True)
    return first & (first @ (team[:, None] != team)) & states.over[:, None]


@pytest.mark.parametrize(
    "options",
    [
        {"map": "open:3x3"},
        {"map": "open:3x3", "reward": lambda before, after: after.returns + 2},
        {"map": "open:4x4", "players": 4},
        {"map": "open:4x4", "teams": 2},
        {"game": "yinsh"},
    ],
)
def test_only_a_first_place_that_is_shared_with_a_rival_is_penalised(options):
    plain, penalised = (
        BatchEnv(64, seed=0, autoreset=False, draw_penalty=x, **options) for x in (0, 0.25)
    )
    rng = np.random.default_rng(0)
    step = plain.reset()
    penalised.reset()
    paid = 0
    while step.active.any():
        actions = masked_random(rng, step.action_mask)
        step = plain.step(actions)
        paid += step.reward - penalised.step(actions).reward
    expected = draws(plain.states())
    assert 0 < expected.any(axis=1).sum() < 64
    np.testing.assert_allclose(paid, 0.25 * expected, atol=1e-6)
    assert list(plain.states()) == list(penalised.states())


def test_a_truncation_is_no_draw():
    env = BatchEnv(1, map="room:9x9", seed=0, max_steps=1, draw_penalty=1)
    step = env.step(env.reset().action_mask.argmax(-1))
    assert step.truncated.all() and not step.reward.any()
    with pytest.raises(InputError, match="draw_penalty must be a number"):
        BatchEnv(1, draw_penalty=float("nan"))


def test_pettingzoo_and_gymnasium_take_it():
    parallel = tron_env.parallel_env(**HEAD_ON)
    parallel.reset()
    rewards = parallel.step({"player_0": EAST, "player_1": WEST})[1]
    assert (list(rewards.values()), parallel.position.returns) == ([-0.25, -0.25], (0, 0))
    single = gymnasium.make("tron_env:Tron-v0", seat=0, **HEAD_ON)
    single.reset()
    assert single.step(EAST)[1] == -0.25


@pytest.mark.parametrize("seating", [{"opponent": "self"}, {"seat": 0}])
def test_the_vec_env_of_sb3_takes_it(seating):
    env = pytest.importorskip("tron_agents.sb3").VecEnv(2, **seating, **HEAD_ON)
    env.reset()
    actions = [EAST, EAST] if "seat" in seating else [EAST, WEST]
    assert env.step(np.array(actions))[1].tolist() == [-0.25, -0.25]
