"""Regularised self-play (NashPG): PPO with a KL term toward a slowly moving copy of the policy.

Plain self-play cycles where a game needs a mixed strategy. The term damps that. Extra: train.

    python regularised.py [SEED]
"""

import sys
import tempfile
from pathlib import Path

import torch

import tron_env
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


BOARDS = [  # No pure strategy is safe on them.
    [" #   ", "    1", "# 2  ", "     "],
    [" #  1", "     ", " 2   ", " #  #"],
]
PPO = {
    "num_envs": 256,
    "rollout": 8,
    "epochs": 4,
    "learning_rate": 0.01,
    "entropy": 0.1,
    "gamma": 1,
}
PARAMS = {"beta": 2, "tau": 0.1}


def exploitability(rows, seed, method=None, samples=600_000):
    """Exactly, of the policy that samples its moves, at each of the run's evaluations."""
    evaluation = {"times": 5, "against": ["random"], "games": 2, "final_games": 2, "exploit": True}
    with tempfile.TemporaryDirectory() as folder:
        board = Path(folder, "board.txt")
        board.write_text(tron_env.Map(rows).to_text())
        recipe = {
            "seed": seed,
            "samples": samples,
            "env": {"map": board, "observation": "flat", "draw_penalty": 0},
            "network": {"hidden": [64, 64]},
            "ppo": PPO,
            "params": PARAMS if method else None,
            "evaluation": evaluation,
        }
        history = tron_train.train(recipe, Path(folder, "run"), method=method).history
    return [row[key] for row in history if (key := "exploit/sampled_exploitability") in row]


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 0
    for number, rows in enumerate(BOARDS, 1):
        for name, method in (("plain", None), ("regularised", Regularised)):
            curve = exploitability(rows, seed, method)
            print(f"board {number}, {name}:", *(f"{value:.2f}" for value in curve))
