"""Stable-Baselines3: MaskablePPO by self-play. `python with_sb3.py [STEPS] [MAP]`; extra: sb3.

Afterwards `py:with_sb3.py:trained` names the model in any command.
"""

import sys
from pathlib import Path

from sb3_contrib import MaskablePPO

import tron_agents
from tron_agents.sb3 import LadderCallback, VecEnv

VIEW = {"observation": "local", "actions": "relative"}
FILE = "runs/sb3.zip"


def trained(file=FILE):
    return tron_agents.from_function(MaskablePPO.load(file), **VIEW)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 500_000
    room = sys.argv[2] if sys.argv[2:] else "room:15x15"
    env = VecEnv(256, map=room, opponent="self", draw_penalty=0.5, **VIEW)
    model = MaskablePPO(
        "MlpPolicy", env, n_steps=32, batch_size=1024, n_epochs=4, ent_coef=0.03, seed=0
    )
    model.learn(steps, callback=LadderCallback(every=100_000, against="random"))
    Path(FILE).parent.mkdir(exist_ok=True)
    model.save(FILE)
    print(tron_agents.evaluate(trained(), ["random", "greedy"], map=room, games=1000))
