"""`python -m benchmarks.search [COMMAND]`: the searches' speed, and that of a1k0n's bot.

COMMAND runs that bot with one second for its first move and with its log on stderr.
"""

import re
import statistics
import subprocess
import sys
from time import perf_counter

import tron_agents
import tron_env
from benchmarks.limits import midgames
from benchmarks.timing import ROUNDS
from tron_agents._agents.alphabeta import AlphaBeta

_WALL, _INSIDE = "#" * 15, " " * 12
ROOM = tron_env.Map((_WALL, f"#1{_INSIDE}#", *[f"# {_INSIDE}#"] * 11, f"#{_INSIDE}2#", _WALL))
START = tron_env.new_position(map=ROOM)


def ours(agent: AlphaBeta) -> tuple[float, int]:
    """Evaluations a second, and whole rounds searched."""
    began = perf_counter()
    agent.act(START, 0)
    bot = agent._idle["tron"][0].bot[0]
    return bot["evaluations"] / (perf_counter() - began), int(bot["depth"])


def theirs(command: list[str]) -> tuple[float, int]:
    done = subprocess.run(command, input=ROOM.to_text(), capture_output=True, text=True, check=True)
    rounds = re.findall(r"v=(-?\d+) .*@depth (\d+)", done.stderr)
    plies = [int(depth) for value, depth in rounds if int(value) != 1 - 2**31]  # that one was cut
    return float(re.findall(r"([\d.]+) evals/sec", done.stderr)[-1]), max(plies) // 2


def playouts_a_second() -> float:
    agent = tron_agents.make("uct:ms=50")
    agent.analyse(START, 0)
    began = perf_counter()
    return sum(agent.analyse(START, 0).nodes for _ in range(20)) / (perf_counter() - began)


def batch_rates() -> tuple[float, float]:
    """Moves a second of `alphabeta:nodes=1000` on games at all stages, with one and two threads."""
    agent = tron_agents.make("alphabeta:nodes=1000", seed=0)
    positions = list(midgames(512).states())

    def rate(threads: int) -> float:
        states = tron_env.States(positions, threads)
        began = perf_counter()
        agent.act_batch(states)
        return int(states.active.sum()) / (perf_counter() - began)

    rate(2)
    runs = [(rate(1), rate(2)) for _ in range(3 * ROUNDS)]
    one, two = map(statistics.median, zip(*runs, strict=True))
    return one, two


def main() -> None:
    timed, counted = AlphaBeta(ms=1000, seed=0), AlphaBeta(nodes=30_000, seed=0)
    print(f"depth at 30,000 nodes: {ours(counted)[1]}")
    print(f"uct playouts/s: {playouts_a_second():,.0f}")
    one, two = batch_rates()
    print(f"batched moves/s: {two:,.0f} on two threads against {one:,.0f}, {two / one:.2f}x")
    if not sys.argv[1:]:
        return
    runs = [(*ours(timed), *theirs(sys.argv[1:])) for _ in range(ROUNDS)]
    rate, depth, peer_rate, peer_depth = map(statistics.median, zip(*runs, strict=True))
    print(f"evaluations/s: {rate:,.0f} against {peer_rate:,.0f}, {rate / peer_rate:.1f}x")
    print(f"depth in 1 s: {depth} against {peer_depth}")


if __name__ == "__main__":
    main()
