"""PPO's loss and rollouts, against their definitions."""

import pytest
import torch

from tests.train.helpers import algorithm_of
from tron_env import Map

SMALL = {"env.map": "room:9x9", "ppo.num_envs": 16, "ppo.rollout": 16, "device": "cpu"}


def rollout(**overrides):
    ppo = algorithm_of("quick", {**SMALL, **overrides})
    return ppo, ppo._collector.collect().batch


@pytest.mark.parametrize(("ratio", "gain", "loss"), [(2, 1.2, 2), (0.5, 0.5, 0.8), (1, 1, 1)])
def test_the_objective_is_clipped_only_where_that_lowers_it(ratio, gain, loss):
    ppo, batch = rollout()
    signs = torch.ones_like(batch.advantages)
    signs[::2] = -1
    old_log_probs = batch.log_probs - torch.tensor(ratio).log()
    batch = batch._replace(log_probs=old_log_probs, advantages=signs)
    _, metrics = ppo.loss(batch)
    assert metrics["clipfrac"] == (ratio != 1)
    assert metrics["policy_loss"].item() == pytest.approx((loss - gain) / 2, abs=2e-3)


def test_self_play_goes_on_until_every_seat_is_out():
    env = {"game": "codingame", "map": "open:5x4", "players": 3, "observation": "local"}
    ended = (
        algorithm_of("quick", {**SMALL, "env": env, "ppo.rollout": 96})._collector.collect().ended
    )
    episodes = ended.sum(axis=0)
    assert episodes.min() > 0
    assert (episodes.max(axis=1) - episodes.min(axis=1) <= 1).all()


def test_shaping_adds_the_same_to_every_return_from_one_start(tmp_path):
    (tmp_path / "map.txt").write_text(Map(["1    ", "    2", "     ", "  3  "]).to_text())
    env = {"game": "codingame", "map": tmp_path / "map.txt", "players": 3, "observation": "local"}
    ppo = {"num_envs": 16, "rollout": 96, "gamma": 0.9, "gae_lambda": 1.0}
    plain, shaped = (
        rollout(env={**env, "shaping": weight}, ppo=ppo)[1].returns[:16] for weight in (0.0, 1.0)
    )
    assert plain.std() > 0.05
    assert (shaped - plain).std() < 1e-5 < (shaped - plain).abs().min()
