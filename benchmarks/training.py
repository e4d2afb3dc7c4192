"""PPO with the `quick` recipe, against Stable-Baselines3 with the same network and settings."""

import cProfile
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv

from benchmarks.timing import Row, medians
from tron_train import _recipes
from tron_train._architectures import FeedForward
from tron_train._ppo.algorithm import Ppo

CONFIG = _recipes.load("quick", {"device": "cpu"})
UPDATES = 4


class SameTrunk(BaseFeaturesExtractor):  # type: ignore[misc]
    """Our network's trunk, to which SB3 adds the same two heads."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, CONFIG.network.hidden[-1])
        self.trunk = FeedForward(CONFIG.network, space.shape, 4).trunk

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.trunk(observations)  # type: ignore[no-any-return]


def stable_baselines() -> PPO:
    """Self-play gives two samples a game and step, so it gets twice the games."""
    ppo = CONFIG.ppo
    options = CONFIG.env.model_dump()
    games = DummyVecEnv([lambda: gymnasium.make("tron_env:Tron-v0", **options)] * 2 * ppo.num_envs)
    return PPO(
        "MlpPolicy",
        games,
        learning_rate=ppo.learning_rate,
        n_steps=ppo.rollout,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip,
        ent_coef=ppo.entropy,
        vf_coef=ppo.value,
        max_grad_norm=ppo.max_grad_norm,
        policy_kwargs={"features_extractor_class": SameTrunk, "net_arch": []},
        device="cpu",
        seed=0,
    )


def percent_in_torch(algorithm: Ppo) -> float:
    """The time in torch's functions. Operators on tensors count as ours, so it errs low."""
    with cProfile.Profile() as profile:
        for _ in range(UPDATES):
            algorithm.update(0, 0)
    times = [(str(entry.code), entry.inlinetime) for entry in profile.getstats()]
    return 100 * sum(t for name, t in times if "torch" in name) / sum(t for _, t in times)


def new_ppo() -> Ppo:
    torch.set_num_threads(1)
    algorithm = Ppo(CONFIG, Path())
    algorithm.reset(0)
    return algorithm


def update_rate(algorithm: Ppo) -> float:
    start = perf_counter()
    return sum(algorithm.update(0, 0)[0] for _ in range(UPDATES)) / (perf_counter() - start)


def rows() -> Iterator[Row]:
    algorithm = new_ppo()
    peer = stable_baselines()

    def theirs() -> float:
        before = peer.num_timesteps
        start = perf_counter()
        peer.learn(1, reset_num_timesteps=False)
        return float(peer.num_timesteps - before) / (perf_counter() - start)

    rate, peer_rate = medians(lambda: update_rate(algorithm), theirs, rounds=3)
    yield Row("PPO, quick", rate, peer_rate, "samples/s", "SB3 on DummyVecEnv", "at least 2")
    yield Row("PPO, quick", percent_in_torch(algorithm), 100, "% in torch", "all", "at least 0.75")
