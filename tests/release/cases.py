"""The seeded cases that were recorded with the releases, and that the tests repeat.

In `tests/stored`, a name that ends in -1 was written by commit 707023f, and -2 by 5a77821.
"""

import hashlib
import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np

import tron_agents
import tron_env

STORED = Path(__file__).parents[1] / "stored"
ROOM = {"map": "room:7x7"}
TRON_OBSERVATIONS = ("planes", "flat", "local", "chambers", "regions")
BOTH_MODES = ("absolute", "relative")
# Other tests compile the same players and size classes.
GAMES = {
    "tron": {"map": "generated:size=9-14"},
    "codingame": {"map": "open:7x6", "players": 3},
    "yinsh": {},
    "paper-hockey": {"width": 7, "height": 7},
}
GYMNASIUM_IDS = {
    "tron": "Tron-v0",
    "codingame": "Codingame-v0",
    "yinsh": "Yinsh-v0",
    "paper-hockey": "PaperHockey-v0",
}
VIEWS = [
    (game, observation, mode)
    for game, observations, modes in [
        ("tron", TRON_OBSERVATIONS, BOTH_MODES),
        ("codingame", ("planes", "regions"), ("absolute",)),
        ("codingame", ("local", "chambers"), ("relative",)),
        ("yinsh", ("planes", "flat"), ("absolute",)),
        ("paper-hockey", ("planes", "flat"), BOTH_MODES),
    ]
    for observation in observations
    for mode in modes
]
PLAYERS = [
    *((game, level) for game in GAMES for level in ("novice", "expert", "champion")),
    *((game, level) for game in ("tron", "codingame") for level in ("beginner", "intermediate")),
    ("tron", "neural:nodes=300"),
    ("tron", "policy"),
    ("codingame", "policy"),
    *((game, "neural:nodes=300,version=2") for game in ("codingame", "yinsh", "paper-hockey")),
    *((game, "policy:version=2") for game in ("yinsh", "paper-hockey")),
    *((game, "puct:nodes=20,version=2") for game in GAMES),
]
TOURNAMENTS = {
    "tournament-duels-1": {"agents": ["expert", "greedy", "random"], "map": "room:7x7", "games": 8},
    "tournament-three-seats-1": {
        "agents": ["alphabeta:nodes=20000", "greedy", "random"],
        "game": "codingame",
        "map": "open:5x4",
        "players": 3,
        "games": 12,
        "seed": 1,
    },
    "tournament-networks-1": {
        "agents": ["neural:nodes=300", "policy", "greedy"],
        "map": "room:9x9",
        "games": 4,
        "seed": 2,
    },
    "tournament-digests-2": {
        "agents": ["py:bot.py:picker,place=1", "py:bot.py:module", "shaped-2", "policy"],
        "map": "room:7x7",
        "games": 4,
        "seed": 3,
    },
    "tournament-three-seats-2": {
        "agents": ["alphabeta:nodes=20000", "greedy", "random"],
        "game": "codingame",
        "map": "open:5x4",
        "players": 3,
        "games": 12,
        "seed": 1,
    },
}
RUNS = sorted(recipe.parent.name for recipe in STORED.glob("*/recipe.toml"))
# The settings with which a run plays. A deeper search would solve the map, whatever its network.
SETTINGS = {
    "expert-1": "depth=1",
    "expert-2": "depth=1",
    "unbounded-2": "depth=1",
    "treestrap-2": "nodes=5",
    "own-2": "network=task.py:Net,observation=task.py:observe",
}
RUN_GAMES = {"graph-2": "yinsh", "treestrap-2": "paper-hockey"}


def recorded(name):
    """The results of both releases under this name."""
    files = sorted(STORED.glob(f"release-*/{name}.json"))
    return {key: value for file in files for key, value in json.loads(file.read_text()).items()}


def copy_to(folder, *names):
    """Put stored folders there, beside the user's code that they name by relative paths."""
    shutil.copytree(STORED / "code-2", folder, dirs_exist_ok=True)
    for name in names:
        shutil.copytree(STORED / name, folder / name)


def digest(arrays):
    """A hash that does not depend on the last bits of a float."""
    total = hashlib.sha256()
    for array in arrays:
        # The odd scale keeps simple fractions away from the boundaries of rounding.
        total.update(np.rint(np.asarray(array, np.float64) * 997.137).astype("<i8").tobytes())
    return total.hexdigest()[:16]


def _legal_actions(masks, step):
    """Arbitrary legal actions, from no library's random stream."""
    keys = np.arange(masks.size, dtype=np.uint64).reshape(masks.shape) + np.uint64(step * 7919)
    for _ in range(2):
        keys = (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    return np.where(masks, (keys >> np.uint64(40)).astype(np.int64), -1).argmax(-1)


def batch_trace(game, observation=None, mode=None, **options):
    env = tron_env.BatchEnv(
        4, game, seed=5, observation=observation, actions=mode, copy=True, **GAMES[game], **options
    )
    steps = [env.reset()]
    for number in range(120):
        steps.append(env.step(_legal_actions(steps[-1].action_mask, number)))
    fields = ("observation", "action_mask", "active", "reward", "terminated", "done")
    return {
        "space": f"{env.observation_space.dtype}{list(env.observation_space.shape)}",
        "games": int(sum(step.done.sum() for step in steps)),
        **{field: digest(getattr(step, field) for step in steps) for field in fields},
    }


def shaped_trace(game):
    return batch_trace(game, shaping=0.5, shaping_gamma=0.9)


def make_gymnasium(game, **options):
    return gymnasium.make(f"tron_env:{GYMNASIUM_IDS[game]}", **GAMES[game], **options)


def gymnasium_trace(env):
    rows = []
    obs, info = env.reset(seed=5)
    for number in range(120):
        mask, seat = info["action_mask"], info["seat"]
        after, reward, ended, truncated, info = env.step(int(_legal_actions(mask, number)))
        rows.append((obs, mask, seat, after, reward, ended, truncated))
        obs, info = env.reset() if ended or truncated else (after, info)
    names = ("observation", "action_mask", "seat", "next", "reward", "terminated", "truncated")
    return dict(zip(names, map(digest, zip(*rows, strict=True)), strict=True))


def self_play(game, spec, steps=40, **options):
    """The agent in every seat: the names of the moves, and the last position."""
    position = tron_env.new_position(game, seed=4, **(options or GAMES[game]))
    agent = tron_agents.make(spec, seed=0)
    moves = []
    while not position.over and len(moves) < steps:
        actions = [agent.act(position, seat) for seat in position.active]
        moves.append(",".join(map(position.name, actions)))
        position = position.play(*actions)
    return " ".join(moves), position


def play_of(game, spec):
    return self_play(game, spec, steps=24 if game == "yinsh" else 60)[0]


def spec_of(source, *settings):
    """The agent of a run's folder, or of a file in it."""
    settings = ",".join(filter(None, [SETTINGS.get(Path(source).parts[0]), *settings]))
    return f"{source}:{settings}" if settings else str(source)


def _early_position(run):
    game = RUN_GAMES.get(run, "tron")
    options = ROOM if game == "tron" else GAMES[game]
    return game, options, self_play(game, "random", steps=1, **options)[1]


def outputs_of(source):
    """A stored agent's moves, and the numbers behind one of them."""
    game, options, position = _early_position(Path(source).parts[0])
    agent = tron_agents.make(spec_of(source), seed=0)
    if hasattr(agent, "probabilities"):
        agent = tron_agents.make(spec_of(source, "temperature=1"), seed=0)
        numbers = agent.probabilities(position, position.active[0])
    else:
        numbers = agent.analyse(position, position.active[0]).values
    moves = self_play(game, spec_of(source), steps=16 if game == "yinsh" else 40, **options)[0]
    return {"moves": moves, "numbers": numbers[:8].tolist()}


def games_in(source):
    """One line for each replay, in an order that does not depend on how they were filed."""
    lines = []
    for game in tron_agents.load_replays(source):
        played = f"{game.start.to_text()} {game.moves} {game.end.to_text()}"
        short = hashlib.sha256(played.encode()).hexdigest()[:12]
        lines.append(f"{game.start.map_name} {' '.join(game.agents)} {game.seed} {short}")
    return sorted(lines)


def faults_in(source):
    games = tron_agents.load_replays(source)
    return [[game.unfinished, [list(fault) for fault in game.faults]] for game in games]


def episodes_of(dataset):
    """Digests of a Minari dataset's episodes."""
    fields = ("observations", "actions", "rewards", "terminations", "truncations")
    episodes = list(dataset.iterate_episodes())
    found = {field: digest(getattr(episode, field) for episode in episodes) for field in fields}
    return {**found, "masks": digest(episode.infos["action_mask"] for episode in episodes)}
