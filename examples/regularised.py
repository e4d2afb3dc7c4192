"""Regularised self-play (NashPG): PPO with a KL term toward a slowly moving copy of the policy.

Plain self-play cycles where a game needs a mixed strategy. The term damps that. Extra: train.

    python regularised.py [SEED] [SAMPLES]
"""

import sys
import tempfile
from pathlib import Path

import torch

import tron_train


class Regularised(tron_train.PPO):
    def setup(self):
        self.reference = self.copy_network()

    def loss(self, batch):
        loss, metrics = super().loss(batch)
        log_probs = self.log_probs(batch)
        reference = self.log_probs(batch, self.reference)
        kl = (log_probs.exp() * (log_probs - reference)).sum(dim=1).mean()
        return loss + self.params["beta"] * kl, metrics | {"kl": kl}

    @torch.no_grad()
    def after_update(self):
        for slow, fast in zip(self.reference.parameters(), self.network.parameters(), strict=True):
            slow.lerp_(fast, self.params["tau"])

    def state_dict(self):
        return self.reference.state_dict()

    def load_state_dict(self, state):
        self.reference.load_state_dict(state)


BOARD = "5 4\n #   \n    1\n# 2  \n     \n"  # No pure strategy is safe on it.
PARAMS = {"beta": 0.5, "tau": 0.05}


def exploitability(folder, seed, samples, **own):
    """Exactly, of the policy that samples its moves, at each of ten evaluations."""
    board = Path(folder, "board.txt")
    board.write_text(BOARD)
    recipe = {
        "seed": seed,
        "samples": samples,
        "env": {"map": board, "observation": "flat"},
        "network": {"hidden": [64, 64]},
        "ppo": {"num_envs": 256, "rollout": 8, "minibatch": 1024, "gamma": 1},
        "evaluation": {"against": ["random"], "games": 2, "final_games": 2, "exploit": True},
    }
    overrides = {"params": PARAMS} if own else {}
    out = Path(folder, "regularised" if own else "plain")
    history = tron_train.train(recipe, out, overrides=overrides, **own).history
    return [row[key] for row in history if (key := "exploit/sampled_exploitability") in row]


if __name__ == "__main__":
    settings = [*map(int, sys.argv[1:]), *[0, 1_000_000][len(sys.argv) - 1 :]]
    with tempfile.TemporaryDirectory() as runs:
        for name, method in (("plain", {}), ("regularised", {"method": Regularised})):
            print(name, *(f"{value:.2f}" for value in exploitability(runs, *settings, **method)))
