"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

import contextlib
import math
import statistics
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tron_agents._networks.checkpoint import METHOD, strip_prefix, with_prefix
from tron_agents._networks.network import NetworkOutput
from tron_agents._networks.torch_loader import load_module, load_weights, to_arrays, to_tensors
from tron_env import BatchEnv, InputError
from tron_env._jit import Array
from tron_train._algorithm import Metrics, Stage, Tensors
from tron_train._config.methods import PolicyGradient
from tron_train._learner import Learner, NetworkAlgorithm, log_softmax, mean_metrics
from tron_train._ppo.batch import Batch
from tron_train._ppo.opponents import new_opponents
from tron_train._ppo.rollout import GAME_RETURNS, Collector


class PPO(NetworkAlgorithm[PolicyGradient]):
    """The methods `ppo` and `league`. Subclass it to change the loss, and keep all the rest.

    Give the class to `train` as `method`, or name it in a recipe as `py:FILE.py:Class`. With
    several workers, each has an instance, and their gradients are averaged.

    Attributes:
        network (nn.Module): The network in training. It is in eval mode throughout, so that the
            policy that learns is the one that played.
        params (dict): The recipe's table `params`.
        progress (float): The fraction of the budget that was used before this update.
    """

    def __init__(self, stage: Stage[PolicyGradient]) -> None:
        super().__init__(stage)
        ppo, env, ranks = self.config.ppo, self.config.env, stage.ranks
        if ppo.num_envs < ranks.size:
            raise InputError(f"ppo.num_envs must be at least the {ranks.size} workers")
        seats = ppo.num_envs * self.sample_env.players
        self.learner = Learner(
            stage,
            self.sample_env,
            largest_batch=max(seats, min(ppo.minibatch, seats * ppo.rollout)),
            agent="policy",
            value=env.value_meaning(self.sample_env.players),
            shaping=env.shaping,
        )
        self.network = _without_noise(self.learner)
        self.params: dict[str, Any] = dict(getattr(self.config, "params", {}))
        self.progress = 0.0
        self._opponents = new_opponents(self.config.pool(), self.learner, self.sample_env, ranks)
        self._collector = Collector(stage, self.learner, self._opponents, self.annotate)
        self._forwarded: tuple[Batch, bool, NetworkOutput] | None = None
        with _checked_setup(self):
            self.setup()

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        """Play a rollout and learn from it. Returns the samples of all ranks, and the metrics."""
        ppo, ranks, optimizer = self.config.ppo, self.stage.ranks, self.learner.optimizer
        ranks.lead((iteration, progress))
        self.progress = progress
        learning_rate = ppo.learning_rate * optimizer.decay(progress)

        rollout = self._collector.collect()
        metrics = rollout.metrics | self._opponents.update(progress)
        metrics["charts/learning_rate"] = learning_rate
        samples = ranks.gather(len(rollout.valid))

        if min(samples) > 1:  # The advantages of a minibatch are normalised.
            count = max(1, min(sum(samples) // ppo.minibatch, min(samples) // 2))
            steps = []
            for _ in range(ppo.epochs):
                for batch in rollout.minibatches(count, ranks):
                    loss, logged = _checked_loss(self.loss(batch))
                    optimizer.step(loss, learning_rate, ppo.max_grad_norm)
                    steps.append(logged)
            self._forwarded = None
            self._update_buffers(batch)
            losses = mean_metrics(steps) | rollout.explained_variance()
            metrics |= {f"losses/{name}": value for name, value in losses.items()}
        self.after_update()
        return sum(samples), _average(ranks.gather(metrics))

    def loss(self, batch: Batch) -> tuple[Tensor, dict[str, Any]]:
        """The clipped objective, the value's squared error and the entropy bonus.

        Args:
            batch: A minibatch.

        Returns:
            The loss to minimise, and numbers or scalar tensors to log as `losses/NAME`.
        """
        ppo = self.config.ppo
        log_probs = self.log_probs(batch)
        _, values = self.forward(batch)
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        advantages = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        clipped_ratio = ratio.clamp(1 - ppo.clip, 1 + ppo.clip)
        policy_loss = -torch.minimum(ratio * advantages, clipped_ratio * advantages).mean()
        value_loss = nn.functional.mse_loss(values, batch.returns)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

        loss = policy_loss + ppo.value * value_loss - ppo.entropy * entropy
        metrics = {  # CleanRL's names
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "entropy": entropy,
            "approx_kl": (ratio.detach() - 1 - log_ratio.detach()).mean(),
            "clipfrac": (ratio != clipped_ratio).float().mean(),
        }
        if GAME_RETURNS in batch.extras:  # A search needs the value of the game's own reward.
            game_values = self.learner.game_values(self._output(batch))
            game_loss = nn.functional.mse_loss(game_values, batch.extras[GAME_RETURNS])
            loss = loss + ppo.value * game_loss
            metrics["game_value_loss"] = game_loss
        return loss, metrics

    def forward(self, batch: Batch, network: nn.Module | None = None) -> tuple[Tensor, Tensor]:
        """Run any network, a recurrent one too. A second call for one batch costs nothing.

        Args:
            batch: A minibatch.
            network: One from `copy_network`, in place of the one in training.

        Returns:
            The logits [B, A], not masked, and the values [B].
        """
        output = self._output(batch, network)
        return output.logits, output.value

    def log_probs(self, batch: Batch, network: nn.Module | None = None) -> Tensor:
        """The policy, over the legal actions.

        Args:
            batch: A minibatch.
            network: As in `forward`.

        Returns:
            [B, A]. Masked actions have a large negative number, so no product with it is NaN.
        """
        return log_softmax(self.forward(batch, network)[0], batch.masks)

    def copy_network(self) -> nn.Module:
        """A reference or target network.

        Returns:
            A new module with the current weights, on the same device and without gradients.
        """
        learner = self.learner
        return load_module(learner.spec, learner.weights()).requires_grad_(False).to(learner.device)

    def add_parameters(self, parameters: Iterable[nn.Parameter]) -> None:
        """In `setup`, have the optimiser train these with the network.

        Args:
            parameters: Your own, on the network's device. Keep them in `state_dict` too.
        """
        self.learner.optimizer.add(list(parameters))

    def setup(self) -> None:
        """Override it to make your own attributes. `network` has its first weights by then."""

    def annotate(self, env: BatchEnv, seats: Array, masks: Tensor) -> Mapping[str, Any]:
        """Override it to store more with each decision. It is called before each step.

        Args:
            env: The games.
            seats: bool [N, P]: the B seats that the network acts for, in the order of `nonzero`.
            masks: bool [B, A]: their legal actions.

        Returns:
            Arrays or tensors [B, ...] by name, the same names throughout an update. They come
                back in `batch.extras`.
        """
        return {}

    def after_update(self) -> None:
        """Override it for a step after the gradient steps of each update."""

    def state_dict(self) -> Mapping[str, Tensor]:
        """Override it to keep tensors of your own in the checkpoint.

        Returns:
            Real tensors by name.
        """
        return {}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        """Override it to take those back, in a resumed run and in each further worker.

        Args:
            state: What `state_dict` returned, on the network's device.
        """

    def begin(self, iteration: int, seed: int) -> None:
        self._collector.reset(seed)

    def tensors(self) -> dict[str, Array]:
        own = with_prefix(METHOD, to_arrays(self.state_dict()))
        return self.learner.tensors() | self._opponents.tensors() | own

    def restore(self, tensors: Tensors) -> None:
        self.learner.restore(tensors)
        self._opponents.restore(tensors)
        if own := to_tensors(strip_prefix(METHOD, tensors)):
            self.load_state_dict({name: one.to(self.learner.device) for name, one in own.items()})

    def _output(self, batch: Batch, network: nn.Module | None = None) -> NetworkOutput:
        if network is not None and network is not self.network:
            return self.learner.unroll(batch.obs, batch.batch_sizes, batch.state, network=network)
        last = self._forwarded
        if not (last and last[0] is batch and last[1] == torch.is_grad_enabled()):
            output = self.learner.unroll(batch.obs, batch.batch_sizes, batch.state)
            last = self._forwarded = batch, torch.is_grad_enabled(), output
        return last[2]

    def _update_buffers(self, batch: Batch) -> None:
        """Running statistics, as in batch normalisation, move only between updates."""
        if self.network.state_dict().keys() - dict(self.network.named_parameters()).keys():
            with torch.no_grad():
                self.network.train()
                self.learner.unroll(batch.obs, batch.batch_sizes, batch.state)
            _without_noise(self.learner, check=False)
            if self.stage.ranks.size > 1:
                load_weights(self.network, self.stage.ranks.broadcast(self.learner.weights()))


@contextlib.contextmanager
def _checked_setup(ppo: PPO) -> Iterator[None]:
    """Refuse a subclass that would break training, or lose its state on a resume."""
    before = {name: value for name, value in vars(ppo).items() if name != "params"}
    yield
    for name, value in vars(ppo).items():
        if hasattr(PPO, name) or value is not before.get(name, value):
            raise InputError(f"method: setup assigns self.{name}, which is PPO's; rename it")
    state = ppo.state_dict()
    if not all(isinstance(value, Tensor) for value in state.values()):
        raise InputError("method: state_dict must return a flat dict of tensors")
    if state and type(ppo).load_state_dict is PPO.load_state_dict:
        raise InputError("method: it has state_dict, so it needs load_state_dict too")


def _without_noise(learner: Learner, check: bool = True) -> nn.Module:
    """In eval mode. Dropout or a minibatch's statistics would make the ratio differ from 1."""
    for layer in learner.network.eval().modules():
        if isinstance(layer, nn.RNNBase):  # cuDNN has their gradients only in training mode.
            layer.dropout = 0
            layer.train()
    if check and not learner.is_deterministic():
        raise InputError("PPO needs a network that answers the same twice in eval mode")
    return learner.network


def _checked_loss(result: object) -> tuple[Tensor, dict[str, Any]]:
    """What a subclass's `loss` returned, with the metrics detached."""
    match result:
        case (Tensor() as loss, Mapping() as metrics) if loss.numel() == 1:
            for name, value in metrics.items():
                if math.prod(np.shape(value)) != 1:
                    raise InputError(f"loss: the metric {name} must be one number; log its mean")
            return loss, {k: v.detach() if isinstance(v, Tensor) else v for k, v in metrics.items()}
    raise InputError("loss must return a scalar tensor and a dict of metrics, as in: loss, {}")


def _average(ranks: list[Metrics]) -> Metrics:
    """Each metric over the ranks that have it."""
    keys = dict.fromkeys(key for metrics in ranks for key in metrics)
    return {key: statistics.fmean(m[key] for m in ranks if key in m) for key in keys}
