"""Checking a user's options before a game gets them. `others` are the caller's own options."""

from collections.abc import Mapping, Sequence
from typing import Any

from tron_env._core.game.rules import Game, Setup
from tron_env._core.game.view import View, split_radius
from tron_env._core.hooks import players_of
from tron_env._jit import OWN_PACKAGES, Array, check_unchanged
from tron_env._util.errors import InputError, short_repr, unknown_name
from tron_env._util.validate import check_choice


def check_options(game: Game, options: Mapping[str, Any], others: Sequence[str] = ()) -> None:
    """Check their names alone."""
    known = ["players", *game.options]
    for option in options:
        if option not in known:
            raise unknown_name(f"{game.name} option", option, dict.fromkeys([*known, *others]))


def checked_setup(game: Game, options: Mapping[str, Any], others: Sequence[str] = ()) -> Setup:
    check_options(game, options, others)
    if not type(game).__module__.startswith(OWN_PACKAGES):
        check_unchanged(type(game).__module__.partition(".")[0])
    setup = game.setup(**{k: v for k, v in options.items() if k in game.options})
    wanted = options.get("players")
    players = players_of(setup.state)
    if wanted not in (None, players):
        raise InputError(f"{game.name} is for {players} players, not {short_repr(wanted)}")
    return setup


def checked_view(game: Game, state: Array, observation: object, actions: str | None) -> View:
    """The view with a name such as "ego:radius=5". None is the game's default."""
    actions = game.action_modes[0] if actions is None else actions
    check_choice("action mode", actions, game.action_modes)
    name, radius = split_radius(game.observations[0] if observation is None else observation)
    check_choice("observation", name, game.observations)
    if radius is None:
        return game.view(state, name, actions)
    return game.view_within(state, name, actions, radius)
