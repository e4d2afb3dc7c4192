"""SuperSuit: every seat of several games as one vector environment. Extra: supersuit."""

import numpy as np
import supersuit
from supersuit.vector import MarkovVectorEnv

import tron_env

env = tron_env.parallel_env(players=4, observation="flat")
seats = MarkovVectorEnv(env, black_death=True)  # Players go out at different times.
envs = supersuit.concat_vec_envs_v1(seats, 8)

rng, ended = np.random.default_rng(0), 0
observations, infos = envs.reset(seed=0)
for _ in range(100):
    observations, rewards, terminations, _, infos = envs.step(rng.integers(4, size=envs.num_envs))
    ended += terminations.sum()
print(f"{ended} players went out; observations have shape {observations.shape}")
envs.close()
