"""Minari: played games as a dataset for offline RL."""

import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

import gymnasium
import numpy as np

from tron_agents._core.replay import Replay
from tron_agents._envs.options import GymnasiumOptions
from tron_agents._replays.load import load_replays
from tron_env import InputError, Position
from tron_env._internal import (
    FORFEIT,
    Layout,
    View,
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
    **options: Unpack[GymnasiumOptions],
) -> Any:
    """Store played games as a Minari dataset, with an episode for each seat of each game.

    Rewards are not shaped. An episode of T steps has int8 [T + 1, A] in `infos["action_mask"]`.

    Args:
        dataset_id: A new id, such as "tron/greedy-v0".
        replays: The games, or a path for `load_replays`.
        agent: Keep only the episodes of the agent with this name.
        **options: Those of the Gymnasium environment that the episodes must fit.

    Returns:
        The `MinariDataset`.

    Raises:
        InputError: If the id is taken or malformed, if there is no episode, or if a game does not
            fit the environment.
    """
    games = list(load_replays(replays) if isinstance(replays, str | os.PathLike) else replays)
    if not games or not all(isinstance(game, Replay) for game in games):
        raise InputError("replays must be a path, or at least one Replay")
    start = games[0].start
    rules = game_of(start)
    kwargs: dict[str, Any] = {**rules.options_like(record_of(start)), **options}
    env = gymnasium.make(f"tron_env:{gymnasium_id(start.game)}", **kwargs)
    setup = rules.checked_setup({k: v for k, v in kwargs.items() if k in rules.options})
    layout = Layout(rules, setup.state)
    view = layout.view(kwargs.get("observation"), kwargs.get("actions"))
    episodes = [episode for game in games for episode in _episodes(game, agent, layout, view)]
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


def _episodes(
    replay: Replay, agent: str | None, layout: Layout, view: View
) -> Iterator[EpisodeBuffer]:
    positions = list(replay.positions())
    for seat in (k for k, name in enumerate(replay.agents) if agent in (None, name)):
        steps = zip(positions, replay.moves, strict=False)
        turns = [(now, step[now.active.index(seat)]) for now, step in steps if seat in now.active]
        if turns := [turn for turn in turns if turn[1] != FORFEIT]:
            end = next((now for now in positions if seat not in now.playing), positions[-1])
            yield _episode(
                [now for now, _ in turns], [action for _, action in turns], end, seat, layout, view
            )


def _episode(
    decisions: list[Position],
    actions: list[int],
    end: Position,
    seat: int,
    layout: Layout,
    view: View,
) -> EpisodeBuffer:
    game = layout.game
    states = fit_positions(layout, dict(enumerate([*decisions, end])))
    pairs = np.array([(k, seat) for k in range(len(states))])
    obs, masks = observe_pairs(game, view, states, pairs)
    is_last = np.arange(len(actions)) == len(actions) - 1
    is_out = seat not in end.playing
    return EpisodeBuffer(
        observations=obs,
        actions=to_view(game, view, states, pairs[:-1], np.array(actions)),
        rewards=np.where(is_last, end.returns[seat], 0.0),
        terminations=is_last & is_out,
        truncations=is_last & (not is_out),
        infos={"action_mask": masks.view(np.int8)},
    )
