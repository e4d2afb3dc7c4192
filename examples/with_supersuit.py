"""SuperSuit: every seat of several games as one vector environment. Extra: supersuit."""

import numpy as np
import supersuit

import tron_env

env = tron_env.parallel_env(players=4, observation="flat")
env = supersuit.black_death_v3(env)  # Players go out at different times.
envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 8)

rng, ended = np.random.default_rng(0), 0
observations, infos = envs.reset(seed=0)
for _ in range(100):
    observations, rewards, terminations, _, infos = envs.step(rng.integers(4, size=envs.num_envs))
    ended += terminations.sum() // 4
print(f"{ended} games ended; observations have shape {observations.shape}")
envs.close()
