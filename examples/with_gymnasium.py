"""Gymnasium: a vector environment with wrappers and a pool of opponents, and a recorded video.

The video needs `pip install moviepy`.
"""

import gymnasium
import numpy as np
from gymnasium.wrappers.vector import RecordEpisodeStatistics

rng = np.random.default_rng(0)
games = gymnasium.make_vec("tron_env:Tron-v0", num_envs=256, opponent=["random", "hugger"])
envs = RecordEpisodeStatistics(games, buffer_length=500)
for opponent in (["random", "hugger"], "greedy"):
    games.set_opponent(opponent)
    _, info = envs.reset(seed=0)
    for _ in range(200):
        *_, info = envs.step((info["action_mask"] * rng.random((256, 4))).argmax(axis=1))
    print(f"random play against {opponent}: mean return {np.mean(envs.return_queue):.2f}")

env = gymnasium.make("tron_env:Tron-v0", opponent="greedy", render_mode="rgb_array")
with gymnasium.wrappers.RecordVideo(env, "videos", disable_logger=True) as env:
    _, info = env.reset(seed=0)
    terminated = False
    while not terminated:
        _, _, terminated, _, info = env.step(env.action_space.sample(info["action_mask"]))
