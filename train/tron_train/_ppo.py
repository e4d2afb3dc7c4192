"""Proximal policy optimisation (Schulman et al. 2017), with action masks."""

import torch
from torch import Tensor, nn

from tron_train._config import Config
from tron_train._networks import PolicyValue
from tron_train._rollout import Rollouts, Samples

_FIGURES = ("policy_loss", "value_loss", "entropy", "approx_kl")


class Ppo:
    def __init__(self, config: Config, device: torch.device) -> None:
        self._settings = config.ppo
        self.rollouts = Rollouts(config, device)
        env = self.rollouts.env
        self.network = PolicyValue(config.network, env._view.shape, int(env.action_space.n))
        self.network.to(device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def update(self, progress: float) -> tuple[int, dict[str, float]]:
        """Play one rollout and learn from it. Returns the number of samples, and figures."""
        settings = self._settings
        rate = settings.learning_rate * (1 - progress if settings.anneal else 1)
        self.optimizer.param_groups[0]["lr"] = rate
        usable, samples, figures = self.rollouts.collect(self.network)
        if len(usable) < 2:
            return len(usable), figures
        measured = []
        for _ in range(settings.epochs):
            order = usable[torch.randperm(len(usable), device=usable.device)]
            for chosen in order.tensor_split(max(1, len(order) // settings.minibatch)):
                minibatch = Samples._make(column.index_select(0, chosen) for column in samples)
                measured.append(self._learn(minibatch))
        means = torch.stack(measured).mean(dim=0).tolist()
        return len(usable), {**figures, **dict(zip(_FIGURES, means, strict=True))}

    def _learn(self, batch: Samples) -> Tensor:
        settings = self._settings
        log_probs, values = self.network(batch.observations, batch.masks)
        log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
        ratio = log_ratio.exp()
        gain = (batch.advantages - batch.advantages.mean()) / (batch.advantages.std() + 1e-8)
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        policy_loss = -torch.minimum(ratio * gain, clipped * gain).mean()
        value_loss = nn.functional.mse_loss(values, batch.returns)
        entropy = -(log_probs.exp() * log_probs).sum(dim=1).mean()

        self.optimizer.zero_grad()
        loss = policy_loss + settings.value * value_loss - settings.entropy * entropy
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), settings.max_grad_norm)
        self.optimizer.step()
        approx_kl = (ratio - 1 - log_ratio).mean()
        return torch.stack([policy_loss, value_loss, entropy, approx_kl]).detach()
