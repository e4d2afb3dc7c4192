"""The search signature: node counts and moves of every search, at fixed budgets and seeds."""

import functools

import numpy as np

import tron_agents
import tron_env
from tests.release.cases import GAMES, STORED, self_play

MIXED = "5 4\n #\n    1\n# 2\n     \n"  # Its equilibrium needs a mixed strategy.
AGENTS = [
    *((game, "alphabeta:nodes=2000") for game in GAMES),
    *((game, "alphabeta:depth=2") for game in GAMES),
    *((game, "uct:nodes=200") for game in GAMES),
    *((game, "neural:nodes=200,version=2") for game in GAMES),
    ("tron", "alphabeta:depth=3,selective=false"),
    ("tron", "territory:nodes=1000"),
    ("tron", "nash:nodes=2000"),
]


def searched(agent, game, **options):
    """The agent in every seat: each move, depth and node count. Tron is played to its end."""
    position = self_play(game, "random", steps=12 if game == "yinsh" else 1, **options)[1]
    found = []
    while not position.over and len(found) < (200 if game == "tron" else 12):
        analyses = [agent.analyse(position, seat) for seat in position.active]
        found += [f"{position.name(one.action)}:{one.depth}:{one.nodes}" for one in analyses]
        position = position.play(*(agent.act(position, seat) for seat in position.active))
    return f"{' '.join(found)} {position.to_text()}"


def built_in(game, spec):
    return searched(tron_agents.make(spec, seed=0), game)


def puct(game):
    """Over a model with exact arithmetic. The number of nodes is fixed, so the moves tell."""
    position = tron_env.new_position(game, seed=4, **GAMES[game])
    actions = len(position.action_mask(0))

    def model(obs):
        flat = (obs.reshape(len(obs), -1) > 0).astype(np.int64)
        key = flat @ (np.arange(flat.shape[1]) ** 2 % 31)
        logits = (key[:, None] + 5 * np.arange(actions)) % 7 / 4
        return logits.astype(np.float32), ((key % 9 - 4) / 8).astype(np.float32)

    agent = tron_agents.puct(model, observation="flat", nodes=24, seed=0)
    return searched(agent, game)


def puct_of_run():
    spec = f"puct:run={STORED / 'alphazero-2'},nodes=24,gumbel=true"
    return searched(tron_agents.make(spec, seed=0), "tron", map="room:7x7")


def longest_path():
    starts = [tron_env.new_position(map="generated:size=14,style=caves", seed=n) for n in range(5)]
    found = [tron_agents.solve(start, nodes=50_000, table_mb=16) for start in starts]
    return " ".join(f"{one.moves}:{one.nodes}:{one.proven}" for one in found)


def equilibrium(game, **options):
    solved = tron_agents.equilibrium(tron_env.new_position(game, seed=0, **options), table_mb=16)
    return f"{solved.nodes} {solved.value + 0.0:.4f} {solved.strategies.round(4).tolist()}"


def best_response(spec, **arguments):
    found = tron_agents.exploit(spec, map=tron_env.Map.from_text(MIXED), **arguments)
    return f"{found.exploitability:.4f} {found.exact} {[game.moves for game in found.replays[:2]]}"


SEARCHES = {
    **{f"{game} {spec}": functools.partial(built_in, game, spec) for game, spec in AGENTS},
    **{f"{game} puct": functools.partial(puct, game) for game in GAMES},
    "puct of a run": puct_of_run,
    "longest path": longest_path,
    "equilibrium, mixed": lambda: equilibrium("tron", map=tron_env.Map.from_text(MIXED)),
    "equilibrium, 5x5": lambda: equilibrium("tron", map="open:5x5"),
    "exact best response": lambda: best_response("hugger", exact=True),
    "learned best response": lambda: best_response("alphabeta:depth=1", exact=False, games=100),
}
