"""Pgx, with one JAX device for each thread, and many steps in one compiled call."""

import sys
from time import perf_counter
from typing import Any

import jax

SECONDS = 0.1
STEPS = 100


def main(game: str, games: int, threads: int) -> None:
    jax.config.update("jax_platforms", "cpu")
    jax.config.update("jax_num_cpu_devices", threads)
    import pgx  # Only now: it starts JAX's devices.

    env = pgx.make(game)
    keys = jax.random.split(jax.random.key(0), (threads, games // threads))
    start = env.init(keys[0, 0])

    def step(state: Any, action: Any) -> Any:
        """Restart from a fixed state, which is faster than Pgx's `auto_reset`."""
        after = env.step(state, action)
        return jax.tree.map(
            lambda new, old: jax.numpy.where(after.terminated, new, old), start, after
        )

    def record(key: Any) -> Any:
        def play(state: Any, key: Any) -> Any:
            action = (jax.random.uniform(key, env.num_actions) + state.legal_action_mask).argmax()
            return step(state, action), action

        return jax.lax.scan(play, start, jax.random.split(key, STEPS))[1]

    def replay(actions: Any) -> Any:
        """The barrier stands for a policy: without it, JAX may drop unread observations."""

        def play(states: Any, actions: Any) -> Any:
            return jax.lax.optimization_barrier(jax.vmap(step)(states, actions)), None

        starts = jax.vmap(lambda _: start)(actions[0])
        return jax.lax.scan(play, starts, actions)[0]

    actions = jax.pmap(jax.vmap(record, out_axes=1))(keys)
    run = jax.pmap(replay)
    for _ in sys.stdin:
        steps = 0
        began = perf_counter()
        while perf_counter() - began < SECONDS:
            jax.block_until_ready(run(actions))
            steps += actions.size
        print(steps / (perf_counter() - began), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
