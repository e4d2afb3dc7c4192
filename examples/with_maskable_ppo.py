"""MaskablePPO through PettingZoo's AEC form. `python with_maskable_ppo.py [STEPS]`; extra: sb3."""

import sys

import gymnasium
from sb3_contrib import MaskablePPO

import tron_agents
import tron_env


class AgainstRandom(gymnasium.Env):
    """One agent of an AEC game, drawn for each episode. The others move at random."""

    def __init__(self, game):
        self.game = game
        self.observation_space = game.observation_space("player_0")["observation"]
        self.action_space = game.action_space("player_0")

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.game.reset(seed, options)
        self.agent = self.np_random.choice(self.game.agents)
        obs, _, terminated, _, _ = self.wait_for_turn()
        return self.reset(options=options) if terminated else (obs, {})

    def step(self, action):
        self.game.step(action)
        return self.wait_for_turn()

    def wait_for_turn(self):
        for agent in self.game.agent_iter():
            obs, reward, terminated, truncated, _ = self.game.last()
            if agent == self.agent:
                return obs["observation"], reward, terminated, truncated, {}
            legal = obs["action_mask"].nonzero()[0]
            self.game.step(None if terminated or truncated else self.np_random.choice(legal))

    def action_masks(self):
        return self.game.last()[0]["action_mask"]


steps = int(sys.argv[1]) if sys.argv[1:] else 20_000
view = {"observation": "local", "actions": "relative"}

env = AgainstRandom(tron_env.env("paper-hockey", mask_in_observation=True, **view))
model = MaskablePPO("MlpPolicy", env, n_steps=256, n_epochs=4, learning_rate=1e-3, seed=0)
model.learn(steps)

agent = tron_agents.from_function(model, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], game="paper-hockey", games=200))
