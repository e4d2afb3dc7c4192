"""How the fixtures of release 0.1.0 were made: `python -m tests.release.record`, at 707023f.

It writes only what is missing. Never delete a fixture to record it again: later code has to
match it as it is.
"""

import importlib
import json
import pickle
import shutil
import tempfile
from pathlib import Path

import tron_agents
import tron_train
from tests.release import cases, interface
from tests.release.cases import GAMES, RECORDED, STORED

MODULES = [
    *("tron_env", "tron_env.gamekit", "tron_train", "tron_agents", "tron_agents.kit"),
    *("tron_agents.minari", "tron_agents.rllib", "tron_agents.sb3"),
]
COMMANDS = ["train", "eval", "match", "tournament", "replay", "play", "bot", "solve", "agents"]
COMMON = 'evaluation = { times = 0, against = ["random"], final_games = 2 }\n'
LOCAL = 'env = { map = "room:7x7", observation = "local", actions = "relative" }\n'
PPO = "ppo = { num_envs = 8, rollout = 8, minibatch = 32 }\n"
TEACHER = 'teacher = { agent = "greedy", games = 4, shards = 1 }\n'
RECIPES = {
    "ppo-1": f'method = "ppo"\nsamples = 200\n{LOCAL}{PPO}network = {{ hidden = [4] }}\n'
    "opponents = { self = 1, random = 1 }\n",
    "conv-1": f'method = "ppo"\nsamples = 200\n{PPO}'
    'env = { map = "room:7x7", observation = "planes", actions = "absolute" }\n'
    'network = { kind = "conv", channels = 4, blocks = 1, hidden = [4] }\n',
    "league-1": f'method = "league"\nsamples = 600\n{LOCAL}{PPO}network = {{ hidden = [4] }}\n'
    'league = { ladder = ["random", "greedy"], past = 2 }\n',
    "teacher-1": f'method = "teacher"\nsamples = 100\n{LOCAL}{TEACHER}',
    "expert-1": f'method = "expert"\nsamples = 100\n{TEACHER}'
    'env = { map = "room:7x7", observation = "regions" }\n'
    "network = { hidden = [4], bounded = true }\nexpert = { nodes = 40, games = 2 }\n",
}


def record(name, make):
    path = RECORDED / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(make(), indent=1) + "\n")


def signatures(scratch):
    paths = [f"{m}.{name}" for m in MODULES for name in importlib.import_module(m).__all__]
    return {
        "exported": {path: interface.describe(interface.exported(path), True) for path in paths},
        "returned": {
            # An agent's constructor has the settings of its spec, and Gymnasium calls its envs'.
            name: interface.describe(
                thing, name.startswith("gymnasium") or name[6:-2] in interface.AGENTS
            )
            for name, thing in interface.returned_objects(scratch).items()
        },
    }


def runs(scratch):
    for name, recipe in RECIPES.items():
        if not (folder := STORED / name).exists():
            folder.mkdir()
            (folder / "recipe.toml").write_text(recipe + COMMON)
            tron_train.train(folder / "recipe.toml", scratch / name)
            skip = shutil.ignore_patterns(".*", "tensorboard", "results.json")
            shutil.copytree(scratch / name, folder, ignore=skip, dirs_exist_ok=True)
    return {name: cases.outputs_of(name, STORED / name) for name in cases.AGENT_RUNS}


def tournaments(scratch):
    """Play each to its end, and keep every second file of its games."""
    found = {}
    for name, arguments in cases.TOURNAMENTS.items():
        result = tron_agents.tournament(out=scratch / name, **arguments)
        found[name] = {"result": result.to_dict(), "games": cases.games_in(scratch / name)}
        shutil.copytree(scratch / name, STORED / name, ignore=shutil.ignore_patterns(".*"))
        for file in sorted((STORED / name / "games").iterdir())[1::2]:
            file.unlink()
    return found


def replays(scratch):
    games = []
    for game, options in GAMES.items():
        tron_agents.match("greedy", "random", game=game, games=1, save=scratch / game, **options)
        games += tron_agents.load_replays(scratch / game)
    tron_agents.save_replays(STORED / "replays-greedy-1.jsonl", games)
    return cases.games_in(STORED / "replays-greedy-1.jsonl")


def positions():
    found = {game: cases.self_play(game, "greedy", steps=4)[1] for game in GAMES}
    (STORED / "positions-1.pickle").write_bytes(pickle.dumps(found, protocol=4))
    return {game: {"text": p.to_text(), "map_name": p.map_name} for game, p in found.items()}


def gymnasium_spec():
    env = cases.make_gymnasium("tron", opponent="greedy", observation="local", actions="relative")
    (STORED / "gymnasium-spec-1.json").write_text(env.spec.to_json() + "\n")
    return cases.gymnasium_trace(env)


def main(scratch):
    RECORDED.mkdir(exist_ok=True)
    record("signatures", lambda: signatures(scratch))
    record("commands", lambda: {name: interface.command_line(name) for name in COMMANDS})
    record("agents", lambda: json.loads(interface.run_command("agents", "--json")))
    record("views", lambda: {" ".join(view): cases.batch_trace(*view) for view in cases.VIEWS})
    record("shaping", lambda: {game: cases.shaped_trace(game) for game in GAMES})
    record("gymnasium", lambda: {g: cases.gymnasium_trace(cases.make_gymnasium(g)) for g in GAMES})
    record("play", lambda: {" ".join(player): cases.play_of(*player) for player in cases.PLAYERS})
    record("runs", lambda: runs(scratch))
    record("tournaments", lambda: tournaments(scratch))
    record("replays", lambda: replays(scratch))
    record("positions", positions)
    record("gymnasium-spec", gymnasium_spec)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
