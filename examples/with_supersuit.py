"""SuperSuit: PPO in all seats of four-player games.

`python with_supersuit.py [STEPS] [PLAYERS] [MAP]`; extras: supersuit and sb3.
"""

import sys

import supersuit
from stable_baselines3 import PPO
from stable_baselines3.common.utils import set_random_seed

import tron_agents
import tron_env

steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
players = int(sys.argv[2]) if sys.argv[2:] else 4
room = sys.argv[3] if sys.argv[3:] else "room:15x15"
view = {"observation": "local", "actions": "relative"}

game = tron_env.parallel_env(map=room, players=players, keep_dead=True, draw_penalty=0.5, **view)
seats = supersuit.pettingzoo_env_to_vec_env_v1(game)
env = supersuit.concat_vec_envs_v1(seats, 8, base_class="stable_baselines3")

set_random_seed(0)  # SuperSuit's wrapper cannot take PPO's own `seed`.
model = PPO("MlpPolicy", env, n_steps=32, batch_size=256, n_epochs=4, ent_coef=0.01).learn(steps)

agent = tron_agents.from_function(model.policy, **view)
print(tron_agents.evaluate(agent, ["random", "greedy"], map=room, players=players, games=1000))
