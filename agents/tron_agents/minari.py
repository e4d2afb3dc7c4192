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

from tron_agents._arena.loading import load_replays
from tron_agents._envs.options import GymnasiumOptions
from tron_agents._envs.single_agent import episode_limit
from tron_agents._registry.built_in import BUILT_IN, split_spec
from tron_agents._replays.replay import Replay
from tron_env import BatchEnv, InputError, Position
from tron_env._api.masked import with_mask
from tron_env._api.registration import gymnasium_id
from tron_env._core.batch_env import engine_of
from tron_env._core.batch_kernels import is_draw
from tron_env._core.engine import Engine
from tron_env._core.game import Game, checked_setup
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

    Its `recover_environment` has the maps, players and opponents of these games. If those cannot
    be stored, as with an opponent that is not built in, it has no environment unless `options`
    name one. An episode of T steps has int8 [T + 1, A] in `infos["action_mask"]`.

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
    names = sorted({name for one in games for name in one.agents})
    seats = [(one, seat) for one in games for seat in _seats(one, agent, options.get("seat"))]
    if not seats:
        raise InputError(f"{agent!r} made no move in these games; they have {', '.join(names)}")
    games = list({id(one): one for one, _ in seats}.values())
    game = games[0].start.game
    kwargs, lacking = _with_game_options(games, {**options})
    for name in ("observation", "reward"):
        if callable(kwargs.get(name)):
            raise InputError(
                f"a dataset stores its options as JSON, so {name} cannot be a function"
            )
    shared = {k: v for k, v in kwargs.items() if k not in _NOT_OF_A_BATCH}
    engine = engine_of(BatchEnv(1, game, observe=False, **shared))
    episodes = [_episode(one, seat, kwargs, engine) for one, seat in seats]
    if "opponent" not in kwargs:
        met = sorted({name for one, seat in seats for name in _others(one, seat)})
        if all(map(_is_plain_built_in, met)):
            kwargs["opponent"] = met if met[1:] else met[0]
        else:
            lacking.append(f"`opponent` for {', '.join(met)}")
    env = gymnasium.make(f"tron_env:{gymnasium_id(game)}", **_as_json(kwargs))
    if lacking:
        message = f"the dataset has no environment; for one, give {' and '.join(lacking)}"
        warnings.warn(message, InputWarning, stacklevel=2)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "`(code_permalink|author|author_email)` is set to None")
        warnings.filterwarnings("ignore", "`eval_env` is set to None|env_spec is None")
        try:
            return minari.create_dataset_from_buffers(
                dataset_id,
                episodes,
                env=None if lacking else env,
                eval_env=None if lacking else env,
                observation_space=env.observation_space,
                action_space=env.action_space,
                algorithm_name=agent or ", ".join(names),
                description=f"{len(games)} games of {game} between {', '.join(names)}",
                jpeg_encoding=False,
            )
        except ValueError as error:
            raise InputError(f"{dataset_id}: {error}") from None


def _with_game_options(games: list[Replay], given: Options) -> tuple[Options, list[str]]:
    """`given`, with the players, maps and starts of `games`; and what it still lacks of them."""
    rules = game_of(games[0].start)
    like = rules.options_like(record_of(games[0].start))
    if not rules.maps:
        return {**like, **given}, []
    if given.get("map") is None:
        starts = {game.start.map_name: record_of(game.start) for game in reversed(games)}
        maps = [rules.map_of(state, name) for name, state in reversed(starts.items())]
    else:
        maps = list(_read_maps(rules, given["map"]))
    mapped = {"players": games[0].start.players, **given, "map": maps if maps[1:] else maps[0]}
    with contextlib.suppress(InputError):
        own = {name: value for name, value in mapped.items() if name in rules.options}
        return _checked(rules, {**next(rules.fair_options(own)), **mapped}), []
    with contextlib.suppress(InputError):  # These maps may allow no fair starts.
        return _checked(rules, {**like, **mapped}), []
    return {**like, **given}, ["`map`"] if given.get("map") is None else []


def _checked(rules: Game, options: Options) -> Options:
    checked_setup(rules, {name: value for name, value in options.items() if name in rules.options})
    return options


def _read_maps(rules: Game, source: Any) -> Iterator[object]:
    for one in source if isinstance(source, list | tuple) else [source]:
        if isinstance(one, str | os.PathLike) and os.path.exists(expand_path(one)):
            yield from rules.find_maps(str(expand_path(one).absolute())).values()
        else:
            yield one


def _is_plain_built_in(spec: str) -> bool:
    """A name in a replay is never run, unless it is a built-in agent that reads no file."""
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


def _seats(replay: Replay, agent: str | None, only: int | None) -> list[int]:
    """The seats that have an episode."""
    wanted = [k for k, name in enumerate(replay.agents) if agent in (None, name)]
    return [k for k in wanted if only in (None, k) and next(_decisions(replay, k), None)]


def _others(replay: Replay, seat: int) -> tuple[str, ...]:
    return replay.agents[:seat] + replay.agents[seat + 1 :]


def _decisions(replay: Replay, seat: int) -> Iterator[tuple[Position, int]]:
    """Each position in which `seat` made a move, and that move."""
    for now, step in zip(replay.positions(), replay.moves, strict=False):
        if seat in now.active and (action := step[now.active.index(seat)]) >= 0:
            yield now, action


def _episode(replay: Replay, seat: int, options: Options, engine: Engine) -> EpisodeBuffer:
    decisions, actions = zip(*_decisions(replay, seat), strict=True)
    end = next((now for now in replay.positions() if seat not in now.playing), replay.end)
    actions = actions[: episode_limit(*map(options.get, _LIMITS))]
    positions = [*decisions, end][: len(actions) + 1]
    states = fit_positions(engine.layout, dict(enumerate(positions)))
    pairs = np.array([(k, seat) for k in range(len(states))])
    obs, masks = observe_pairs(engine.game, engine.view, states, pairs)
    rewards = np.zeros(len(actions))
    _write_rewards(states, seat, engine.settings, rewards)
    is_last = np.arange(len(actions)) == len(actions) - 1
    is_out = seat not in positions[-1].playing
    return EpisodeBuffer(
        observations=with_mask(obs, masks) if options.get("mask_in_observation") else obs,
        actions=to_view(engine.game, engine.view, states, pairs[:-1], np.array(actions)),
        rewards=rewards,
        terminations=is_last & is_out,
        truncations=is_last & (not is_out),
        infos={"action_mask": masks.view(np.int8)},
    )


@kernel
def _write_rewards(states: Array, seat: int, settings: Array, rewards: Array) -> None:
    """For the step from each of `states` to the next."""
    setting = settings[0]
    for k in range(len(rewards)):
        after = states[k + 1]
        rewards[k] = -setting.shaping * potential(states[k], seat)
        if after.playing >> seat & 1:
            rewards[k] += setting.shaping_gamma * setting.shaping * potential(after, seat)
        else:
            rewards[k] += after.returns[seat]
            if is_draw(after, seat):
                rewards[k] -= setting.draw_penalty
