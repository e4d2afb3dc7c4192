"""Stable-Baselines3: MaskablePPO by self-play. `python with_sb3.py [STEPS]`; extra: sb3."""

import sys

from sb3_contrib import MaskablePPO

import tron_agents
from tron_agents.sb3 import LadderCallback, VecEnv

steps = int(sys.argv[1]) if sys.argv[1:] else 500_000
view = {"observation": "local", "actions": "relative"}

env = VecEnv(256, opponent="self", **view)
model = MaskablePPO(
    "MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=4, ent_coef=0.03, seed=0
)
model.learn(steps, callback=LadderCallback(every=100_000, against="random"))

agent = tron_agents.from_function(model, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map="room:15x15", games=1000))
