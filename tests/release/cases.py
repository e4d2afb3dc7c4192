"""The seeded runs that `record.py` recorded, and that the tests repeat."""

import hashlib
import json
from pathlib import Path

import gymnasium
import numpy as np

import tron_agents
import tron_env

STORED = Path(__file__).parents[1] / "stored"
RECORDED = STORED / "release-1"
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
        ("codingame", TRON_OBSERVATIONS, BOTH_MODES),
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
}
AGENT_RUNS = ["ppo-1", "conv-1", "league-1", "imitation-1", "expert-1", "evolution-1"]


def recorded(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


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
        obs, info = env.reset() if ended else (after, info)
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


def outputs_of(name, source):
    """A stored agent's moves, and the numbers behind one of them."""
    # A deeper search would solve this map, whatever its network says.
    run = f"{source}:depth=1" if name == "expert-1" else source
    agent = tron_agents.make(run, seed=0)
    position = self_play("tron", "random", steps=1, **ROOM)[1]
    if hasattr(agent, "probabilities"):
        numbers = agent.probabilities(position, 0)
    else:
        numbers = agent.analyse(position, 0).values
    return {"moves": self_play("tron", run, **ROOM)[0], "numbers": numbers.tolist()}


def games_in(source):
    """One line for each replay, in an order that does not depend on how they were filed."""
    lines = []
    for game in tron_agents.load_replays(source):
        played = f"{game.start.to_text()} {game.moves} {game.end.to_text()}"
        short = hashlib.sha256(played.encode()).hexdigest()[:12]
        lines.append(f"{game.start.map_name} {' '.join(game.agents)} {game.seed} {short}")
    return sorted(lines)
