"""Minari: played games as a dataset for offline RL."""

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import gymnasium
import numpy as np

from tron_agents._core.replay import Replay
from tron_agents._replays.load import load_replays
from tron_env import InputError, Position
from tron_env._internal import (
    FORFEIT,
    Engine,
    fit_positions,
    game_of,
    gymnasium_id,
    observe_pairs,
    record_of,
    requires_extra,
    to_view,
)

with requires_extra("minari"):
    import minari
    from minari.data_collector import EpisodeBuffer

__all__ = ["export"]


def export(
    dataset_id: str,
    replays: str | os.PathLike[str] | Iterable[Replay],
    *,
    agent: str | None = None,
    **options: Any,
) -> Any:
    """Make a `MinariDataset` with an episode for each seat of each game, or for those of `agent`.

    `replays` are games, or a path for `load_replays`. `options` are those of the Gymnasium
    environment that the episodes are to fit. Each step's mask is in `infos["action_mask"]`.
    """
    games = list(load_replays(replays) if isinstance(replays, str | os.PathLike) else replays)
    if not games or not all(isinstance(game, Replay) for game in games):
        raise InputError("replays must be a path, or at least one Replay")
    start = games[0].start
    options = {**game_of(start).options_like(record_of(start)), **options}
    env = gymnasium.make(f"tron_env:{gymnasium_id(start.game)}", **options)
    engine: Engine = env.get_wrapper_attr("_batch").engine
    episodes = [episode for game in games for episode in _episodes(game, agent, engine)]
    names = sorted({name for game in games for name in game.agents})
    if not episodes:
        raise InputError(f"{agent!r} made no move in these games; they have {', '.join(names)}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(code_permalink|author|author_email)` is set to None")
        try:
            return minari.create_dataset_from_buffers(
                dataset_id,
                episodes,
                env=env,
                eval_env=env,
                algorithm_name=agent or ", ".join(names),
                description=f"{len(games)} games of {start.game} between {', '.join(names)}",
                jpeg_encoding=False,
            )
        except ValueError as error:
            raise InputError(f"{dataset_id}: {error}") from None


def _episodes(replay: Replay, agent: str | None, engine: Engine) -> Iterator[EpisodeBuffer]:
    positions = list(replay.positions())
    for seat in (k for k, name in enumerate(replay.agents) if agent in (None, name)):
        steps = zip(positions, replay.moves, strict=False)
        turns = [(now, step[now.active.index(seat)]) for now, step in steps if seat in now.active]
        if turns := [turn for turn in turns if turn[1] != FORFEIT]:
            end = next((now for now in positions if seat not in now.playing), positions[-1])
            yield _episode(
                [now for now, _ in turns], [action for _, action in turns], end, seat, engine
            )


def _episode(
    asked: list[Position], actions: list[int], end: Position, seat: int, engine: Engine
) -> EpisodeBuffer:
    game, view = engine.game, engine.view
    states = fit_positions(engine.layout, dict(enumerate([*asked, end])))
    pairs = np.array([(k, seat) for k in range(len(states))])
    obs, masks = observe_pairs(game, view, states, pairs)
    is_last, is_out = np.arange(len(actions)) == len(actions) - 1, seat not in end.playing
    return EpisodeBuffer(
        observations=obs,
        actions=to_view(game, view, states, pairs[:-1], np.array(actions)),
        rewards=is_last * end.returns[seat],
        terminations=is_last & is_out,
        truncations=is_last & (not is_out),
        infos={"action_mask": masks.view(np.int8)},
    )
