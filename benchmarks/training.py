"""PPO with the `quick` recipe, against other libraries; and users' and recurrent networks.

Set PUFFERLIB to the command of a Python that has PufferLib 3.
"""

import contextlib
import cProfile
import functools
import json
import statistics
import tempfile
from collections.abc import Iterator
from time import perf_counter
from typing import Any, cast

import gymnasium
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv
from torch import nn

import tron_agents
import tron_train
from benchmarks.timing import Row, command_in, interleaved, medians, one_core, stopwatch
from tron_agents._parallel.pool import cores
from tron_train._algorithm import Stage
from tron_train._config import load
from tron_train._config.methods import Ppo


def quick(**overrides: Any) -> Ppo:
    return cast(Ppo, load.load(load.read("quick"), {"device": "cpu", **overrides}).first)


CONFIG = quick()
UPDATES = 4
MATCH_GAMES = 4096


class SameTrunk(BaseFeaturesExtractor):  # type: ignore[misc]
    """Our network's trunk, to which SB3 adds the same two heads."""

    def __init__(self, space: gymnasium.spaces.Box) -> None:
        super().__init__(space, CONFIG.network.hidden[-1])
        self.trunk = new_ppo().network.get_submodule("trunk")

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


def percent_in_torch(algorithm: tron_train.PPO) -> float:
    """The time in torch's functions. Operators on tensors count as ours, so it errs low."""
    with cProfile.Profile() as profile:
        for _ in range(UPDATES):
            algorithm.update(0, 0)
    times = [(str(entry.code), entry.inlinetime) for entry in profile.getstats()]
    return 100 * sum(t for name, t in times if "torch" in name) / sum(t for _, t in times)


def new_ppo(config: Ppo = CONFIG, kind: type[tron_train.PPO] = tron_train.PPO) -> tron_train.PPO:
    torch.set_num_threads(1)
    algorithm = kind(Stage(config))
    algorithm.begin(0, 0)
    return algorithm


def update_rate(algorithm: tron_train.PPO) -> float:
    start = perf_counter()
    return sum(algorithm.update(0, 0)[0] for _ in range(UPDATES)) / (perf_counter() - start)


class UsersMlp(nn.Module):
    """The network of `quick`, as a user would write it."""

    def __init__(self, obs_space: Any, action_space: Any) -> None:
        super().__init__()
        first, second = CONFIG.network.hidden
        self.body = nn.Sequential(
            nn.Linear(obs_space.shape[0], first), nn.ReLU(), nn.Linear(first, second), nn.ReLU()
        )
        self.actor = nn.Linear(second, int(action_space.n))
        self.critic = nn.Linear(second, 1)

    def forward(self, obs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        features = self.body(obs)
        return self.actor(features), self.critic(features).squeeze(1)


def factory_row() -> Row:
    users = new_ppo(quick(network={"factory": UsersMlp}))
    built_in = new_ppo()
    rates = medians(lambda: update_rate(users), lambda: update_rate(built_in), rounds=5)
    return Row("PPO, a factory's MLP", rates[0], rates[1], "samples/s", "built in", "at least 0.8")


class Unchanged(tron_train.PPO):
    def loss(self, batch: tron_train.Batch) -> tuple[torch.Tensor, dict[str, Any]]:
        self.forward(batch)
        return super().loss(batch)


def subclass_row() -> Row:
    own, plain = new_ppo(kind=Unchanged), new_ppo()
    rates = medians(lambda: update_rate(own), lambda: update_rate(plain), rounds=9)
    return Row("PPO, a subclass", rates[0], rates[1], "samples/s", "PPO itself", "at least 0.97")


def recurrent_row() -> Row:
    """The reference makes the same forward passes as the match, with nothing between them."""
    ppo = new_ppo(quick(network={"kind": "lstm"}))
    for _ in range(UPDATES):  # so that its games last
        ppo.update(0, 0)
    network = ppo.copy_network()
    agent = tron_agents.from_function(network, "local", "relative")
    calls: list[Any] = []
    with network.register_forward_pre_hook(lambda _, inputs: calls.append(inputs)):
        tron_agents.match(agent, "hugger", games=MATCH_GAMES)
    decisions = sum(len(obs) for obs, _ in calls)

    def in_match() -> float:
        start = perf_counter()
        tron_agents.match(agent, "hugger", games=MATCH_GAMES)
        return decisions / (perf_counter() - start)

    @torch.no_grad()
    def alone() -> float:
        start = perf_counter()
        for inputs in calls:
            network(*inputs)
        return decisions / (perf_counter() - start)

    rate, limit = medians(in_match, alone, rounds=5)
    return Row(
        "an LSTM in a match", rate, limit, "decisions/s", "its forward passes", "at least 0.5"
    )


def workers_row() -> Row:
    """The median update of a short run, as its start and its evaluations are not training."""

    def rate(workers: int) -> float:
        evaluation = {"times": 0, "against": ["random"], "final_games": 2}
        overrides = {"workers": workers, "threads": 1, "device": "cpu", "evaluation": evaluation}
        with tempfile.TemporaryDirectory() as folder:
            result = tron_train.train("quick", folder, overrides={**overrides, "seconds": 8})
        return statistics.median(row["train/samples_a_second"] for row in result.history)

    with one_core():
        alone = rate(workers=1)
    return Row("PPO, two workers", rate(workers=2), alone, "samples/s", "one core", "at least 1.7")


def puffer_rows(command: list[str]) -> Iterator[Row]:
    """On one core, and with a thread for each. It has Adam, as its Muon is slower."""
    ppo = CONFIG.ppo
    inputs = new_ppo().sample_env.observation_space.shape[0]
    sizes = {**ppo.model_dump(), "inputs": inputs, "hidden": CONFIG.network.hidden}
    for threads in sorted({1, cores()}):
        ours = [new_ppo(quick(threads=threads, optimizer={"kind": k})) for k in ("muon", "adam")]
        torch.set_num_threads(threads)
        with (
            one_core() if threads == 1 else contextlib.nullcontext(),
            stopwatch(
                command, "time_puffer_ppo", json.dumps(sizes), 2 * ppo.num_envs, threads
            ) as peer,
        ):
            measures = (functools.partial(update_rate, algorithm) for algorithm in ours)
            theirs, *rates = interleaved(peer, *measures, rounds=3)
        for kind, rate in zip(("Muon", "Adam"), rates, strict=True):
            name = f"PPO, {kind}, threads={threads}"
            yield Row(name, rate, theirs, "samples/s", "PufferLib's PPO", "at least 1.5")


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
    yield factory_row()
    yield subclass_row()
    yield recurrent_row()
    yield workers_row()
    if command := command_in("PUFFERLIB"):
        yield from puffer_rows(command)
