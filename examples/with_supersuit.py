"""SuperSuit: every seat of several games as one vector environment. Extra: supersuit."""

import numpy as np
import supersuit

import tron_env

seats = supersuit.pettingzoo_env_to_vec_env_v1(tron_env.parallel_env(observation="flat"))
envs = supersuit.concat_vec_envs_v1(seats, 8)

rng = np.random.default_rng(0)
ended = 0
observations, infos = envs.reset(seed=0)
for _ in range(100):
    observations, rewards, terminations, _, infos = envs.step(rng.integers(4, size=envs.num_envs))
    ended += terminations.sum() // 2
print(f"{ended} games ended; observations have shape {observations.shape}")
envs.close()
