"""`python -m benchmarks.clock MOVES`: how late `tron bot alphabeta:ms=100` ever answers."""

import itertools
import sys
from time import perf_counter

import tron_agents
import tron_env
from tron_agents._external.process import Process
from tron_agents._games.formats import PROTOCOLS

LIMIT_MS = 100
BOT = [sys.executable, "-m", "tron_app", "bot", f"alphabeta:ms={LIMIT_MS}"]
MAPS = ("room:50x50", "generated:size=50", "generated:size=25", "generated:size=16")
_PATIENCE_MS = 600_000


def answer_times(position: tron_env.Position) -> list[float]:
    """In ms, for one game against `expert`. The first includes the launch."""
    protocol, rival = PROTOCOLS["2010"], tron_agents.make("expert", seed=0)
    rival.act(position, 1)
    began, bot, times = perf_counter(), Process(BOT), list[float]()
    try:
        while not position.over:
            prompt = protocol.prompt(position, 0)
            began = perf_counter() if times else began
            answer = bot.ask(prompt, _PATIENCE_MS)
            times.append(1000 * (perf_counter() - began))
            position = position.play(protocol.answers.index(answer), rival.act(position, 1))
    finally:
        bot.end()
    return times


def main() -> None:
    firsts, later = list[float](), list[float]()
    for seed, name in enumerate(itertools.cycle(MAPS)):
        first, *others = answer_times(tron_env.new_position(map=name, seed=seed))
        firsts, later = [*firsts, first], later + others
        if len(later) >= int(sys.argv[1]):
            break
    late, thinking = (sum(time > limit for time in later) for limit in (LIMIT_MS, LIMIT_MS / 2))
    print(
        f"{len(later):,} moves, {thinking:,} of them long: {late} late, slowest {max(later):.1f} ms"
    )
    print(f"{len(firsts)} launches: the slowest first answer took {max(firsts):,.0f} ms")


if __name__ == "__main__":
    main()
