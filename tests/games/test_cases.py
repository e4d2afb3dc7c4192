"""Counts, movers and winners that other engines and referees gave."""

import json

import numpy as np
import pytest

import tron_env
from tron_env._core.batch_env import engine_of
from tron_env._core.position import game_of, record_of


def cases(shared, name):
    return [json.loads(line) for line in (shared / "cases" / name).read_text().splitlines()]


def perft(position, depth):
    """The sequences of 1 to `depth` actions. A batch plays out each level, a part at a time."""
    options, counts = game_of(position).options_like(record_of(position)), np.zeros(depth, int)
    env = tron_env.BatchEnv(4096, position.game, autoreset=False, observe=False, **options)

    def descend(states, masks, level):
        parents, actions = np.nonzero(masks)
        counts[level] += len(actions)
        for first in range(0, len(actions) * (level + 1 < depth), env.num_envs):
            part = np.arange(first, min(first + env.num_envs, len(actions)))
            engine_of(env).records[: len(part)] = states[parents[part]]
            given = np.resize(actions[part], env.num_envs)[:, None].repeat(2, 1)
            step = env.step(given, np.arange(env.num_envs) < len(part))
            games, seats = np.nonzero(step.active[: len(part)])
            descend(engine_of(env).records[games], step.action_mask[games, seats], level + 1)

    env.reset()
    descend(record_of(position), position.action_mask(position.active[0])[None], 0)
    return counts.tolist()


@pytest.mark.parametrize(
    ("game", "options", "counts"),
    [
        ("yinsh", {}, [85, 7140, 592_620]),
        ("paper-hockey", {}, [8, 56, 392, 2720, 18656, 123_086, 789_120]),
        ("paper-hockey", {"width": 9}, [8, 56, 392, 2720, 17846, 113_442, 704_404]),
    ],
)
def test_sequences_from_the_start(game, options, counts):
    assert perft(tron_env.new_position(game, **options), len(counts)) == counts


def test_yinsh_sequences_from_later_positions(shared):
    for case in cases(shared, "yinsh-perft.jsonl"):
        now = tron_env.new_position("yinsh")
        for move in case["actions"]:
            now = now.play(now.parse(move))
        assert perft(now, 4) == case["perft"]


@pytest.mark.parametrize("game", ["yinsh", "paper-hockey"])
def test_recorded_games(shared, game):
    for case in cases(shared, f"{game}-games.jsonl"):
        now = tron_env.new_position(game, **{k: case[k] for k in case.keys() & {"width", "height"}})
        columns = (case[key] for key in ("actions", "movers", "legal_counts"))
        for move, mover, count in zip(*columns, strict=True):
            assert (now.active, len(now.legal(mover))) == ((mover,), count)
            assert now.action_mask(mover).sum() == count
            now = now.play(now.parse(move))
        assert now.over == case.get("finished", True)
        assert not now.over or now.returns == {0: (1, -1), 1: (-1, 1), None: (0, 0)}[case["winner"]]
