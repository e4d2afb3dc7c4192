"""Each parser with sound samples. What it accepts is then used, as kernels trust their input."""

import contextlib
import io
import json
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy

import tron_agents
import tron_env
from tests.fuzz import damage
from tron_agents._external.agent import External, answers
from tron_agents._networks.checkpoint import CHECKPOINT, Checkpoint
from tron_agents._networks.shipped import shipped_files
from tron_agents._replays import replay
from tron_agents._search.budget import with_time
from tron_env import InputError, Map, Position
from tron_env._core.position import drawing_of
from tron_env._util.files import decode_lines
from tron_train._algorithm import make_env
from tron_train._config import load
from tron_train._distil import shards

STORED = Path(__file__).parents[1] / "stored"
RANDOM = tron_agents.make("random", seed=0)
MAPS = [
    "5 4\n#####\n#1  #\n# #2#\n#####\n",
    "1   2\n  #  \n",
    "3 3\n1\n\n  2\n",
    "####\n#  #\n####",
]
BOARDS = ["5 3\n#####\n#1 2#\n#####\n", "4 2\n1   \n   2\n4 2\n#1\n  2#\n\n4 2\n##1\n 2##\n"]
TURNS = "3 0\n0 0 0 0\n5 5 5 5\n6 5 6 5\n3 0\n0 0 1 0\n-1 -1 -1 -1\n6 5 5 5\n"


class Parser:
    """It works in an empty folder."""

    samples = ()

    def read(self, rng, text):
        raise NotImplementedError


def play_on(now, steps=6):
    assert Position.from_text(now.to_text()) == now
    for _ in range(steps):
        assert np.isfinite(now.observe(0)).all()
        if now.over:
            return
        now = now.play(*(RANDOM.act(now, seat) for seat in now.active))


def try_out(agent, now):
    agent = with_time(agent, lambda seconds: min(seconds, 1e-3))
    assert agent.act(now, now.active[0]) in now.legal(now.active[0])


def write(rng, text):
    Path("a file é").write_bytes(damage.saved(rng, text))
    return Path("a file é")


def stored_games():
    return list(tron_agents.load_replays(STORED / "replays-1.jsonl"))


class Maps(Parser):
    samples = MAPS

    def read(self, rng, text):
        found = Map.load(write(rng, text)) if rng.random() < 0.5 else Map.from_text(text)
        assert Map.from_text(found.to_text()) == found
        play_on(tron_env.new_position(map=found, seed=0), steps=2)


class Specs(Parser):
    """Those of agents and of maps. No program is started."""

    samples = (
        "alphabeta:nodes=50,table_mb=1,contempt=2.5,selective=false,links=.3",
        "greedy:heuristic=voronoi,ours=2,seed=3",
        "mcts:ms=1,depth=2",
        "policy:temperature=0.5",
        "expert:apart=1e2",
        "py:bot.py:Bot,move=1",
        "exec:'./a bot' --flag",
        "run:temperature=1",
        "map=room:9x7",
        "map=generated:size=7-12,style=caves",
    )

    def __init__(self):
        Path("bot.py").write_text(
            "import tron_agents\nclass Bot(tron_agents.Agent):\n"
            "    def __init__(self, move=0): pass\n    def act(self, position, seat): return 0\n"
        )
        Path("a bot").touch(0o755)
        shutil.copytree(STORED / "imitation-1", "run")
        self.start = tron_env.new_position(map="room:7x7", seed=0)

    def read(self, rng, text):
        if text.startswith("map="):
            play_on(tron_env.new_position(map=text.removeprefix("map="), seed=0), steps=2)
        elif not isinstance(agent := tron_agents.make(text), External):
            try_out(agent, self.start)


class Positions(Parser):
    def __init__(self):
        games = [list(game.positions()) for game in stored_games()]
        self.samples = [now.to_text() for game in games for now in game[:: -len(game) // 4]]

    def read(self, rng, text):
        play_on(now := Position.from_text(text))
        assert drawing_of(now).svg()


class Replays(Parser):
    def __init__(self):
        self.samples = ["".join(replay.to_lines([game])) for game in stored_games()]

    def read(self, rng, text):
        games = list(tron_agents.load_replays(write(rng, text)))
        assert [replay.from_line(replay.to_line(game)) for game in games] == games


class Records(Replays):
    """Those of 2010, and typed lists of moves."""

    def __init__(self):
        yinsh = replay.to_line(stored_games()[2])
        self.samples = [
            "+OK|5 1|1   2\n|ann|bob|EWEW|D|+OK\n",
            "+OK|4 3|####\n#12#\n####|a b|é|\nNS\n|+OK",
            "# a game\n1. e3, h7\n2. f5; g6\nresign\n",
            json.loads(yinsh)["moves"] + " resign",
            "1) N 2) NE 3) nw 4) N, N, N\n",
        ]


class Contest2010(Parser):
    samples, protocol = BOARDS, "2010"

    def read(self, rng, text):
        stdin = io.BufferedReader(io.BytesIO(damage.saved(rng, text)))
        assert all(answers(tron_agents.make("rules"), self.protocol, decode_lines(stdin), 0))


class CodinGame(Contest2010):
    samples = (TURNS, TURNS + "3 0\n0 0 1 1\n-1 -1 -1 -1\n6 5 4 5\n", "2 1\n0 0 0 1\n29 19 29 19\n")
    protocol = "codingame"


class Checkpoints(Parser):
    """Their metadata, beside the tensors of any of them."""

    def __init__(self):
        paths = STORED / "imitation-1", STORED / "evolution-1", shipped_files("neural")["tron"]
        self.known = list(map(Checkpoint, paths))
        self.samples = [
            json.dumps({**CHECKPOINT.header, **one.metadata.model_dump(mode="json"), "config": {}})
            for one in self.known
        ]
        with safetensors.safe_open(self.known[0].path, "np") as file:  # for the upgrades
            self.samples.append(file.metadata()["tron-env"])
        self.start = tron_env.new_position(map="room:7x7", seed=0)

    def read(self, rng, text):
        fitting = [one for one in self.known if f'"{one.metadata.plays.agent}"' in text]
        metadata = {"tron-env": text.encode(errors="replace").decode()}
        data = safetensors.numpy.save(rng.choice(fitting or self.known).tensors, metadata)
        Path("checkpoint").write_bytes(damage.spoilt(rng, data) if rng.random() < 0.05 else data)
        try_out(tron_agents.make("checkpoint"), self.start)


class Folders(Parser):
    """A tournament's plan and games, and shards of teacher data."""

    def __init__(self):
        shutil.copytree(STORED / "tournament-1", "t")
        self.plan, (self.games,) = Path("t/tournament.json"), Path("t/games").iterdir()
        self.env = make_env(
            load.load(load.read(STORED / "imitation-1/recipe.toml"), {}).first.env, 1
        )
        self.arrays = {}
        for key, path in (
            ("about", self.games),
            ("header", STORED / "imitation-1/data/0000000.npz"),
        ):
            with np.load(path) as file:
                self.arrays[key] = dict(file)
        self.samples = [self.plan.read_text(), *(str(v[k]) for k, v in self.arrays.items())]
        tron_agents.tournament(["hugger", "random"], "new", map="room:7x7", games=4)
        self.samples.append(Path("new/tournament.json").read_text())

    def read(self, rng, text):
        if "teacher" in text:
            Path("shard").write_bytes(self._archive(rng, "header", text))
            assert len(shards.read(Path("shard"), self.env).value)
            return
        is_plan = "openings" in text
        self.plan.write_bytes(damage.saved(rng, text) if is_plan else self.samples[0].encode())
        self.games.write_bytes(self._archive(rng, "about", self.samples[1] if is_plan else text))
        assert all(game.end.over for game in tron_agents.load_replays("t"))

    def _archive(self, rng, key, text):
        arrays = {name: value for name, value in self.arrays[key].items() if name != key}
        name = rng.choice(list(arrays))
        sound = arrays[name]
        others = [
            sound[1:],
            sound[None],
            sound.flat[0],
            sound.astype(float),
            sound.astype("i1") * 60,
        ]
        arrays[name] = rng.choice([sound] * 9 + [*others, np.flip(sound), np.array("x")])
        with contextlib.suppress(ValueError, RecursionError):
            np.savez_compressed(
                file := io.BytesIO(), **{key: json.dumps(json.loads(text))}, **arrays
            )
            data = file.getvalue()
            return damage.spoilt(rng, data) if rng.random() < 0.3 else data
        raise InputError("the header is no JSON")


class Recipes(Parser):
    def __init__(self):
        self.samples = [path.read_text() for path in load.shipped().values()]

    def read(self, rng, text):
        recipe = load.load(load.read(write(rng, text)), {})
        assert json.dumps(recipe.to_json()) and make_env(recipe.first.env, 1).num_envs


PARSERS = {
    kind.__name__.lower(): kind
    for kind in (
        *(Maps, Specs, Positions, Replays, Records),
        *(Contest2010, CodinGame, Checkpoints, Folders, Recipes),
    )
}
