"""MaskablePPO through PettingZoo's AEC form. `python with_maskable_ppo.py [STEPS]`; extra: sb3.

One model takes every turn, as in PettingZoo's tutorial for board games. That shows the interface,
but it mixes the seats' rewards in one episode. `with_sb3.py` gives each seat its own.
"""

import sys

import gymnasium
from sb3_contrib import MaskablePPO

import tron_agents
import tron_env


class EveryTurn(gymnasium.Env):
    """A step acts for the selected agent, and returns its reward and the next agent's view."""

    def __init__(self, game):
        self.game = game
        self.observation_space = game.observation_space("player_0")["observation"]
        self.action_space = game.action_space("player_0")

    def reset(self, *, seed=None, options=None):
        self.game.reset(seed, options)
        return self.game.last()[0]["observation"], {}

    def step(self, action):
        mover = self.game.agent_selection
        self.game.step(action)
        obs, _, terminated, truncated, _ = self.game.last()
        return obs["observation"], self.game.rewards[mover], terminated, truncated, {}

    def action_masks(self):
        return self.game.last()[0]["action_mask"]


steps = int(sys.argv[1]) if sys.argv[1:] else 20_000
env = EveryTurn(tron_env.env("paper-hockey", observation="flat", mask_in_observation=True))
model = MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=4, seed=0).learn(steps)

agent = tron_agents.from_function(model, observation="flat")
print(tron_agents.evaluate(agent, ["random", "greedy"], game="paper-hockey", games=200))
