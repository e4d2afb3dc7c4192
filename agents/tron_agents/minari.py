"""Minari: played games as a dataset for offline RL."""

import contextlib
import dataclasses
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, Unpack

import gymnasium
import numpy as np

from tron_agents._core.replay import Replay
from tron_agents._envs.options import GymnasiumOptions
from tron_agents._envs.single_agent import episode_limit
from tron_agents._registry.built_in import BUILT_IN, split_spec
from tron_agents._replays.load import load_replays
from tron_env import BatchEnv, InputError, Position
from tron_env._api.masked import with_mask
from tron_env._api.registration import gymnasium_id
from tron_env._core.batch_env import engine_of
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.engine import Engine
from tron_env._core.game import Game
from tron_env._core.hooks import potential
from tron_env._core.position import game_of, record_of
from tron_env._core.states import fit_positions
from tron_env._core.views import observe_pairs, to_view
from tron_env._jit import Array, kernel
from tron_env._util.errors import InputWarning, requires_extra, short_repr
from tron_env._util.files import expand_path

with requires_extra("minari"):
    import minari
    from minari.data_collector import EpisodeBuffer

__all__ = ["export"]
Options = dict[str, Any]
_LIMITS = ("max_steps", "max_episode_steps")
_NOT_OF_A_BATCH = ("opponent", "seat", "render_mode", "mask_in_observation", *_LIMITS)


def export(
    dataset_id: str,
    replays: str | os.PathLike[str] | Iterable[Replay],
    *,
    agent: str | None = None,
    **options: Unpack[GymnasiumOptions],
) -> Any:
    """Store played games as a Minari dataset, with an episode for each seat of each game.

    Its `recover_environment` has the maps, players and built-in opponents of these games. An
    episode of T steps has int8 [T + 1, A] in `infos["action_mask"]`.

    Args:
        dataset_id: A new id, such as "tron/greedy-v0".
        replays: The games, or a path for `load_replays`.
        agent: Keep only the episodes of the agent with this name.
        **options: Those of the dataset's Gymnasium environment, which the episodes follow.

    Returns:
        The `MinariDataset`.

    Raises:
        InputError: If the id is taken or malformed, if there is no episode, if a game does not
            fit the environment, or if an option cannot be stored as JSON.
    """
    if isinstance(replays, str | os.PathLike):
        replays = load_replays(expand_path(replays))
    games = list(replays)
    if not games or not all(isinstance(game, Replay) for game in games):
        raise InputError("replays must be a path, or at least one Replay")
    game = games[0].start.game
    kwargs = _with_game_options(games, {**options})
    for name in ("observation", "reward"):
        if callable(kwargs.get(name)):
            raise InputError(
                f"a dataset stores its options as JSON, so {name} cannot be a function"
            )
    shared = {k: v for k, v in kwargs.items() if k not in _NOT_OF_A_BATCH}
    engine = engine_of(BatchEnv(1, game, observe=False, **shared))
    episodes = [episode for one in games for episode in _episodes(one, agent, kwargs, engine)]
    names = sorted({name for one in games for name in one.agents})
    if not episodes:
        raise InputError(f"{agent!r} made no move in these games; they have {', '.join(names)}")
    if "opponent" not in kwargs:
        kwargs["opponent"] = _opponent([name for name in names if name != agent] or names)
    env = gymnasium.make(f"tron_env:{gymnasium_id(game)}", **_as_json(kwargs))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(code_permalink|author|author_email)` is set to None")
        try:
            return minari.create_dataset_from_buffers(
                dataset_id,
                episodes,
                env=env,
                eval_env=env,
                algorithm_name=agent or ", ".join(names),
                description=f"{len(games)} games of {game} between {', '.join(names)}",
                jpeg_encoding=False,
            )
        except ValueError as error:
            raise InputError(f"{dataset_id}: {error}") from None


def _with_game_options(games: list[Replay], given: Options) -> Options:
    """`given`, with the players, maps and starts of `games`. The maps need no file."""
    rules = game_of(games[0].start)
    like = rules.options_like(record_of(games[0].start))
    if not rules.maps:
        return {**like, **given}
    if given.get("map") is None:
        starts = {game.start.map_name: record_of(game.start) for game in reversed(games)}
        maps = [rules.map_of(state, name) for name, state in reversed(starts.items())]
    else:
        maps = list(_read_maps(rules, given["map"]))
    mapped = {"players": games[0].start.players, **given, "map": maps if maps[1:] else maps[0]}
    with contextlib.suppress(InputError):
        own = {name: value for name, value in mapped.items() if name in rules.options}
        return _checked(rules, {**next(rules.fair_options(own)), **mapped})
    with contextlib.suppress(InputError):  # These maps may allow no fair starts.
        return _checked(rules, {**like, **mapped})
    if given.get("map") is None:
        message = "the dataset's environment lacks the maps of these games; give `map`"
        warnings.warn(message, InputWarning, stacklevel=3)
    return {**like, **given}


def _checked(rules: Game, options: Options) -> Options:
    rules.checked_setup({name: value for name, value in options.items() if name in rules.options})
    return options


def _read_maps(rules: Game, source: Any) -> Iterator[object]:
    for one in source if isinstance(source, list | tuple) else [source]:
        if isinstance(one, str | os.PathLike) and os.path.exists(expand_path(one)):
            yield from rules.find_maps(str(expand_path(one).absolute())).values()
        else:
            yield one


def _opponent(names: list[str]) -> str | list[str]:
    """A name in a replay is never run, unless it is a built-in agent that reads no file."""
    pool = [name for name in names if _is_plain_built_in(name)]
    if others := [name for name in names if name not in pool]:
        message = f"the dataset's environment cannot play {', '.join(others)}; give `opponent`"
        warnings.warn(message, InputWarning, stacklevel=3)
    return pool if pool[1:] else next(iter(pool), "random")


def _is_plain_built_in(spec: str) -> bool:
    try:
        name, settings = split_spec(spec)
    except InputError:
        return False
    return name in BUILT_IN and all(isinstance(value, int | float) for value in settings.values())


def _as_json(options: Options) -> Options:
    """As Minari will store them."""

    def plain(value: Any) -> Any:
        if isinstance(value, os.PathLike):
            return str(expand_path(value).absolute())
        if isinstance(value, np.generic):
            return value.item()
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return dataclasses.asdict(value)
        raise InputError(
            f"a dataset stores its options as JSON; give a spec for {short_repr(value)}"
        )

    return dict(json.loads(json.dumps(options, default=plain)))


def _episodes(
    replay: Replay, agent: str | None, options: Options, engine: Engine
) -> Iterator[EpisodeBuffer]:
    positions = list(replay.positions())
    limit = episode_limit(*map(options.get, _LIMITS))
    masked = options.get("mask_in_observation", False)
    for seat, name in enumerate(replay.agents):
        steps = zip(positions, replay.moves, strict=False)
        turns = [(now, step[now.active.index(seat)]) for now, step in steps if seat in now.active]
        turns = [turn for turn in turns if turn[1] != FORFEIT]
        if turns and agent in (None, name) and options.get("seat") in (None, seat):
            decisions, actions = zip(*turns, strict=True)
            end = next((now for now in positions if seat not in now.playing), positions[-1])
            kept = actions[:limit]
            yield _episode([*decisions, end][: len(kept) + 1], kept, seat, masked, engine)


def _episode(
    positions: list[Position], actions: tuple[int, ...], seat: int, masked: bool, engine: Engine
) -> EpisodeBuffer:
    """From the T positions in which `seat` acts, and the last one."""
    states = fit_positions(engine.layout, dict(enumerate(positions)))
    pairs = np.array([(k, seat) for k in range(len(states))])
    obs, masks = observe_pairs(engine.game, engine.view, states, pairs)
    potentials = np.zeros(len(states))
    if shaping := engine.settings["shaping"].item():
        _write_potentials(states, seat, shaping, potentials)
    rewards = engine.settings["shaping_gamma"] * potentials[1:] - potentials[:-1]
    rewards[-1] += positions[-1].returns[seat]
    is_last = np.arange(len(actions)) == len(actions) - 1
    is_out = seat not in positions[-1].playing
    return EpisodeBuffer(
        observations=with_mask(obs, masks) if masked else obs,
        actions=to_view(engine.game, engine.view, states, pairs[:-1], np.array(actions)),
        rewards=rewards,
        terminations=is_last & is_out,
        truncations=is_last & (not is_out),
        infos={"action_mask": masks.view(np.int8)},
    )


@kernel
def _write_potentials(states: Array, seat: int, weight: float, potentials: Array) -> None:
    for k in range(len(states)):
        if states[k].playing >> seat & 1:
            potentials[k] = weight * potential(states[k], seat)
