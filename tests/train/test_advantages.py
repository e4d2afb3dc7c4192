import numpy as np
import pytest

import tron_env
import tron_train
from tests.reference import masked_random
from tron_env import InputError


def plain(reward, value, active, terminated, t, gamma, lam):
    """One seat's advantage at its decision t, straight from the definition; None if unknown."""
    earned = 0
    for later in range(t, len(reward)):
        earned += gamma ** (later - t) * reward[later]
        if terminated[later]:
            return earned - value[t]
        if active[later + 1]:
            onward = plain(reward, value, active, terminated, later + 1, gamma, lam) or 0
            return earned + gamma ** (later + 1 - t) * (value[later + 1] + lam * onward) - value[t]
    return None


@pytest.mark.parametrize("options", [{"players": 4}, {"game": "codingame", "players": 3}])
def test_advantages_follow_the_definition_through_waiting_and_death(options):
    env = tron_env.BatchEnv(5, seed=0, map="open:5x4", shaping=0.3, **options)
    rng, steps = np.random.default_rng(0), [env.reset()]
    for _ in range(40):
        steps.append(env.step(masked_random(rng, steps[-1].action_mask)))
    active, reward, terminated = (np.array([s[k] for s in steps]) for k in (2, 3, 4))
    value = np.where(active, rng.normal(size=active.shape), np.nan)
    inputs = reward[1:], value, active, terminated[1:]
    advantage, valid = tron_train.advantages(*inputs, gamma=0.9, gae_lambda=0.8)
    assert not valid[~active[:-1]].any()
    for t, i, seat in np.argwhere(active[:-1]):
        expected = plain(*(part[:, i, seat] for part in inputs), t, 0.9, 0.8)
        assert valid[t, i, seat] == (expected is not None)
        assert advantage[t, i, seat] == pytest.approx(expected or 0, abs=1e-5)


def test_shapes_are_checked():
    zeros = np.zeros((3, 2, 2))
    with pytest.raises(InputError, match=r"value must be numbers of shape \(4, 2, 2\)"):
        tron_train.advantages(zeros, zeros, zeros > 0, zeros > 0)


def test_a_truncated_episode_bootstraps_and_takes_nothing_from_the_next():
    def gae(**more):
        reward, value = np.reshape([1, 2, 100], (3, 1, 1)), np.reshape([4, 6, 50, 50], (4, 1, 1))
        inputs = reward, value, value > 0, reward < 0, 0.5, 1.0
        found = tron_train.advantages(*inputs, truncated=reward == 2, **more)
        return [part.ravel().tolist() for part in found]

    assert gae(final_value=np.full((3, 1, 1), 12)) == [[1, 2, 75], [True, True, True]]
    assert gae() == [[-0.5, -1, 75], [True, True, True]]  # Its own value, 6, stands in.


def test_a_crashed_member_takes_the_value_of_its_partner():
    active = np.array([[[1, 1, 1, 1]], [[0, 1, 1, 1]]], bool)
    value = np.array([[[0.5, 0, 0, 0]], [[9, 0.2, -0.4, 0.2]]])
    inputs = np.zeros((1, 1, 4)), value, active, np.zeros((1, 1, 4), bool), 1.0
    advantage, valid = tron_train.advantages(*inputs, teams=((0, 2), (1, 3)))
    assert valid.all()
    assert advantage.ravel() == pytest.approx([-0.9, 0.2, -0.4, 0.2])
    with pytest.raises(InputError, match="each of the 4 seats once"):
        tron_train.advantages(*inputs, teams=((0, 2),))
