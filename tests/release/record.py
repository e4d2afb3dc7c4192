"""How the fixtures that end in -2 were made: `python -m tests.release.record`, on 5a77821.

It writes only what is missing. Never delete a fixture to record it again: later code has to
match it as it is. The history of this file has the recipe of the fixtures that end in -1.
"""

import contextlib
import dataclasses
import json
import os
import pickle
import shutil
import signal
import tempfile
from pathlib import Path

import tron_agents
import tron_agents.minari
import tron_train
from tests.release import cases, searches
from tests.release.cases import GAMES, STORED

EVALUATION = 'evaluation = { times = 1, games = 2, against = ["random"], final_games = 2 }\n'
LOCAL = 'env = { map = "room:7x7", observation = "local", actions = "relative" }\n'
REGIONS = 'env = { map = "room:7x7", observation = "regions" }\n'
MLP = "network = { hidden = [4] }\n"
BOUNDED = "network = { hidden = [4], bounded = true }\n"
PPO = "ppo = { num_envs = 8, rollout = 8, minibatch = 32 }\n"
LEAGUE = 'league = { ladder = ["random", "greedy"], past = 2 }\n'
TEACHER = 'teacher = { agent = "greedy", games = 2, shards = 1 }\n'
NASH = 'teacher = { agent = "nash:nodes=50", games = 2, shards = 1, auxiliary = "ownership" }\n'
EXPERT = "expert = { nodes = 40, games = 2 }\n"
STAGES = (
    f"keep_checkpoints = 2\n{LOCAL}{MLP}{PPO}{LEAGUE}{TEACHER}"
    'stages = [{ method = "imitation", samples = 60 }, { method = "league", samples = 300 }]\n'
)
RECIPES = {
    "shaped-2": f"samples = 400\nkeep_checkpoints = 2\n{PPO}{MLP}"
    'env = { map = "room:7x7", observation = "local", actions = "relative", shaping = 0.5 }\n',
    "constant-2": f'samples = 200\nbptt = 4\n{LOCAL}network = {{ kind = "gru", hidden = [2] }}\n'
    "ppo = { num_envs = 8, rollout = 8, minibatch = 32, anneal = false }\n",
    "lstm-2": f'method = "league"\nsamples = 300\n{LOCAL}{PPO}{LEAGUE}'
    'network = { kind = "lstm", hidden = [2] }\noptimizer = { kind = "rmsprop" }\n',
    "conv-2": f'samples = 200\n{PPO}kickstart = {{ agent = "greedy", until = 1 }}\n'
    'env = { map = "room:7x7", observation = "planes" }\nopponents = { self = 1, random = 1 }\n'
    'network = { kind = "conv", channels = 2, blocks = 1, hidden = [4] }\n',
    "own-2": f'samples = 200\n{PPO}network = {{ factory = "py:task.py:Net" }}\n'
    'env = { map = "room:7x7", observation = "py:task.py:observe", reward = "py:task.py:reward", '
    "max_steps = 6 }\n",
    "started-2": f'samples = 100\nstart_from = "shaped-2"\n{LOCAL}{PPO}{MLP}',
    "stages-2": STAGES,
    "interrupted-2": STAGES,
    "teacher-2": f'method = "teacher"\nsamples = 30\n{LOCAL}{NASH}',
    "foveal-2": f'method = "imitation"\nsamples = 30\n{NASH}'
    'env = { map = "room:7x7", observation = "ego", radius = 5, actions = "relative" }\n'
    'network = { kind = "foveal", hidden = [2] }\n',
    "graph-2": 'method = "imitation"\nsamples = 1\nenv = { game = "yinsh", observation = "flat" }\n'
    'network = { kind = "graph", hidden = [2], channels = 2, blocks = 1 }\n'
    'teacher = { agent = "greedy", games = 1, shards = 1 }\n'
    "imitation = { minibatch = 32, store = false }\n",
    "expert-2": f'method = "expert"\nsamples = 40\n{REGIONS}{BOUNDED}{TEACHER}{EXPERT}',
    "unbounded-2": f'method = "expert"\nsamples = 40\n{REGIONS}{MLP}{TEACHER}{EXPERT}',
    "alphazero-2": f'method = "alphazero"\nsamples = 40\n{LOCAL}{BOUNDED}{TEACHER}'
    "alphazero = { nodes = 4, warmup = 1 }\n",
    "treestrap-2": 'method = "treestrap"\nsamples = 1\n'
    'env = { game = "paper-hockey", width = 7, height = 7, observation = "distances" }\n'
    "network = { hidden = [2, 4], bounded = true }\n"
    "treestrap = { nodes = 5, positions = 50, minibatch = 32 }\n",
    "evolution-2": 'method = "evolution"\nsamples = 16\nkeep_checkpoints = 2\n'
    'env = { map = "room:7x7" }\nevolution = { population = 4, games = 2 }\n',
}
SPECS = {
    "tron": {"opponent": ["greedy", "random"], "observation": "ego", "radius": 5, "max_steps": 9},
    "codingame": {"opponent": "greedy", "seat": 1, "shaping": 0.5},
    "yinsh": {"blitz": True},
    "paper-hockey": {"actions": "relative"},
}
SKIPPED = shutil.ignore_patterns(".*", "tensorboard")


def record(name, keys, make):
    """Add the results of those keys that no release has recorded."""
    path = STORED / f"release-2/{name}.json"
    found = json.loads(path.read_text()) if path.exists() else {}
    for key in [key for key in keys if key not in cases.recorded(name)]:
        found[key] = make(key)
        path.write_text(json.dumps(found, indent=1) + "\n")


def interrupt(*_):
    signal.raise_signal(signal.SIGINT)


def run(name):
    recipe = Path("recipe.toml")
    recipe.write_text(RECIPES[name] + EVALUATION)
    with contextlib.suppress(KeyboardInterrupt):
        tron_train.train(recipe, name, progress=interrupt if name == "interrupted-2" else None)
    shutil.copy(recipe, name)
    shutil.copytree(name, STORED / name, ignore=SKIPPED, dirs_exist_ok=True)
    return None if name == "teacher-2" else cases.outputs_of(name)


def tournament(name):
    """Play it to its end, and keep every second file of its games."""
    result = tron_agents.tournament(out=name, **cases.TOURNAMENTS[name])
    shutil.copytree(name, STORED / name, ignore=SKIPPED)
    for file in sorted((STORED / name / "games").iterdir())[1::2]:
        file.unlink()
    return {"result": result.to_dict(), "games": cases.games_in(name)}


class Failing(tron_agents.Agent):
    """It raises, or plays an action that does not exist, at its third move."""

    moves = 0

    def act(self, position, seat):
        self.moves += 1
        if self.moves == 3 and seat == 0:
            raise RuntimeError('a "quoted" error, with é')
        return 9999 if self.moves == 3 else position.action_mask(seat).argmax()


def replays(name):
    games = []
    for game, options in GAMES.items():
        tron_agents.match(Failing(), "greedy", game=game, games=1, save=f"{game}.jsonl", **options)
        games += tron_agents.load_replays(f"{game}.jsonl")
    games.append(
        dataclasses.replace(games[0], moves=games[0].moves[:1], faults=(), unfinished=True)
    )
    tron_agents.save_replays(STORED / name, games)
    return {"games": cases.games_in(STORED / name), "faults": cases.faults_in(STORED / name)}


def minari_dataset(name):
    os.environ["MINARI_DATASETS_PATH"] = str(STORED / name)
    tron_agents.match("greedy", "hugger", games=2, save="played.jsonl", **cases.ROOM)
    options = {"observation": "local", "actions": "relative", "shaping": 0.5}
    dataset = tron_agents.minari.export("greedy-v0", "played.jsonl", agent="greedy", **options)
    trace = cases.gymnasium_trace(dataset.recover_environment())
    return {"episodes": cases.episodes_of(dataset), "environment": trace}


def pickles(name):
    found = {game: cases.self_play(game, "greedy", steps=14)[1] for game in GAMES}
    found["teams"] = cases.self_play("tron", "random", 2, map="open:9x9", players=4, teams=2)[1]
    (STORED / name).write_bytes(pickle.dumps(found))
    return {key: [position.to_text(), position.map_name] for key, position in found.items()}


def gymnasium_spec(name):
    game = name.removeprefix("gymnasium-").removesuffix("-2.json")
    env = cases.make_gymnasium(game, **SPECS[game])
    (STORED / name).write_text(env.spec.to_json() + "\n")
    return cases.gymnasium_trace(env)


def main(scratch):
    cases.copy_to(scratch, *(name for name in RECIPES if name in cases.recorded("runs")))
    record("runs", RECIPES, run)
    record("tournaments", cases.TOURNAMENTS, tournament)
    record("files", ["replays-faults-2.jsonl"], replays)
    record("files", ["minari-2"], minari_dataset)
    record("files", ["positions-2.pickle"], pickles)
    record("files", [f"gymnasium-{game}-2.json" for game in SPECS], gymnasium_spec)
    record("searches", searches.SEARCHES, lambda name: searches.SEARCHES[name]())
    record("play", map(" ".join, cases.PLAYERS), lambda key: cases.play_of(*key.split()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, contextlib.chdir(temporary):
        main(Path(temporary))
