"""Stable-Baselines3's CNN on stacked frames. `python with_sb3_pixels.py [STEPS] [GAMES] [MAP]`.

Extra: sb3.
"""

import sys

from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack

import tron_agents
from tron_agents.sb3 import VecEnv

steps = int(sys.argv[1]) if sys.argv[1:] else 100_000
games = int(sys.argv[2]) if sys.argv[2:] else 1000
room = sys.argv[3] if sys.argv[3:] else "room:15x15"

env = VecFrameStack(VecEnv(16, map=room, opponent="random", observation="pixels"), 4)
model = PPO("CnnPolicy", env, n_steps=16, batch_size=64, n_epochs=3, ent_coef=0.01, seed=0)
model.learn(steps)

agent = tron_agents.from_function(model)  # It stacks the frames of each game itself.
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, games=games))
