"""EnvPool, stepping all games at once."""

import sys
from time import perf_counter

import envpool
import numpy as np

SECONDS = 0.1


def main(game: str, games: int, threads: int) -> None:
    env = envpool.make_gymnasium(game, num_envs=games, num_threads=threads, seed=0)
    rng = np.random.default_rng(0)
    obs, info = env.reset()
    for _ in sys.stdin:
        steps = 0
        seconds = 0.0
        while seconds < SECONDS:
            masks = info["legal_action_mask"] if "legal_action_mask" in info else obs["action_mask"]
            actions = (rng.random(masks.shape, np.float32) + masks).argmax(axis=1).astype(np.int32)
            began = perf_counter()
            obs, _, _, _, info = env.step(actions)
            seconds += perf_counter() - began
            steps += games
        print(steps / seconds, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
