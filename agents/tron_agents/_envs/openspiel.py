"""A game, its states and its observer, as OpenSpiel wants them from Python."""

import typing
import urllib.parse
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pyspiel

from tron_env import InputError, Position, new_position
from tron_env._core.game import Game, every_game
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.options import GameOptions
from tron_env._util.errors import short_repr
from tron_env._util.settings import parse_settings

_MAX_STEPS = 10_000  # more than any built-in game lasts
_OWN_PARAMETERS = {"observation": "", "seed": 0, "masked": True}


def _short_name(game: Game) -> str:
    return f"tron_env_{game.name.replace('-', '_')}"


def _parameters(game: Game) -> dict[str, Any]:
    """OpenSpiel takes a parameter's type from its default, so None becomes 0 or ""."""
    hints = typing.get_type_hints(GameOptions)
    parameters = dict(_OWN_PARAMETERS)
    for name, default in game.options.items():
        unset = 0 if hints.get(name) == int | None else ""
        parameters[name] = default if isinstance(default, int | float | str) else unset
    return parameters


def _game_type(game: Game) -> Any:
    kind = pyspiel.GameType
    return kind(
        short_name=_short_name(game),
        long_name=f"tron-env {game.name}",
        dynamics=kind.Dynamics.SIMULTANEOUS if game.simultaneous else kind.Dynamics.SEQUENTIAL,
        chance_mode=kind.ChanceMode.DETERMINISTIC,
        information=kind.Information.PERFECT_INFORMATION,
        utility=kind.Utility.ZERO_SUM,
        reward_model=kind.RewardModel.TERMINAL,
        max_num_players=MAX_SEATS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=_parameters(game),
    )


class SpielGame(pyspiel.Game):
    """`start` is the position of its initial state."""

    kind: ClassVar[Any]

    def __init__(self, params: Mapping[str, Any] | None = None) -> None:
        self.rules = next(one for one in every_game() if _short_name(one) == self.kind.short_name)
        defaults = _parameters(self.rules)
        params = {name: _unescaped(value) for name, value in (params or {}).items()}
        given = {**defaults, **params}
        options = {
            name: _option(name, value)
            for name, value in given.items()
            if name not in _OWN_PARAMETERS and value != defaults[name]
        }
        self.start = new_position(self.rules.name, seed=given["seed"], **options)
        self.observation = given["observation"] or None
        self.masked = given["masked"]
        self.start.observe(0, self.observation)  # A wrong name should show here.
        info = pyspiel.GameInfo(
            num_distinct_actions=len(self.rules.action_names),
            max_chance_outcomes=0,
            num_players=self.start.players,
            min_utility=-1.0,
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_MAX_STEPS,
        )
        super().__init__(self.kind, info, {k: _escaped(value) for k, value in params.items()})

    @classmethod
    def subclass(cls, kind: Any) -> type[Self]:
        """OpenSpiel's registry outlives Python, and so crashes at exit on most other factories."""
        return type(cls.__name__, (cls,), {"kind": kind})

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "_Observer":
        if params:
            raise InputError(f"the observer has no parameters, so not {short_repr(params)}")
        return _Observer(self.start, self.observation)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_game, (self.kind.short_name, self.get_parameters())


def register_games() -> list[str]:
    types = [_game_type(game) for game in every_game()]
    for kind in types:
        if kind.short_name not in pyspiel.registered_names():
            pyspiel.register_game(kind, SpielGame.subclass(kind))
    return [kind.short_name for kind in types]


def _load_game(name: str, params: Mapping[str, Any]) -> Any:
    """Also in a process that has not registered the games."""
    register_games()
    return pyspiel.load_game(name, params)


def _escaped(value: Any) -> Any:
    """OpenSpiel copies a game through its string, which it splits at `,`, `=` and brackets."""
    return urllib.parse.quote(value, safe=":/") if isinstance(value, str) else value


def _unescaped(value: Any) -> Any:
    return urllib.parse.unquote(value) if isinstance(value, str) else value


def _option(name: str, value: Any) -> Any:
    """Text may stand for any value, as on the command line."""
    is_text = isinstance(value, str) and name != "map"
    return parse_settings([f"{name}={value}"])[name] if is_text else value


def unwrap(game: Any) -> SpielGame:
    """A new instance of one of our games, which may be inside a turn-based wrapper."""
    if isinstance(game, pyspiel.Game):
        name, params = game.get_type().short_name, game.get_parameters()
        if name == "turn_based_simultaneous_game":
            params = dict(params["game"])
            name = params.pop("name")
        if isinstance(found := pyspiel.load_game(name, params), SpielGame):
            return found
    raise InputError(f"this takes a game that `register` has added, not {short_repr(game)}")


@dataclass(frozen=True)
class _Shared:
    """OpenSpiel clones a state by deep copy, which a position does not need."""

    position: Position

    def __deepcopy__(self, memo: object) -> Self:
        return self


class SpielState(pyspiel.State):
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self._now = _Shared(game.start)
        self._simultaneous = game.rules.simultaneous
        self._masked = game.masked

    @property
    def position(self) -> Position:
        return self._now.position

    def current_player(self) -> int:
        if self.position.over:
            return int(pyspiel.PlayerId.TERMINAL)
        return int(pyspiel.PlayerId.SIMULTANEOUS) if self._simultaneous else self.position.active[0]

    def is_terminal(self) -> bool:
        return self.position.over

    def returns(self) -> list[float]:
        return list(self.position.returns) if self.position.over else [0.0] * self.position.players

    def _legal_actions(self, player: int) -> list[int]:
        if self._masked and player in self.position.active:
            return list(map(int, np.flatnonzero(self.position.action_mask(player))))
        return list(self.position.legal(player))

    def _apply_action(self, action: int) -> None:
        self._now = _Shared(self.position.play(action))

    def _apply_actions(self, actions: list[int]) -> None:
        self._now = _Shared(self.position.play(*(actions[seat] for seat in self.position.active)))

    def _action_to_string(self, player: int, action: int) -> str:
        return self.position.name(action)

    def __str__(self) -> str:
        return self.position.to_text()

    def __reduce__(self) -> tuple[Any, ...]:
        """With its game, which registers itself where it is unpickled."""
        return _load_state, (self.get_game(), self.serialize())


def _load_state(game: SpielGame, text: str) -> Any:
    return game.deserialize_state(text)


class _Observer:
    def __init__(self, example: Position, observation: str | None) -> None:
        self._observation = observation
        obs = example.observe(0, observation)
        self.tensor = np.zeros(obs.size, np.float32)
        self.dict = {"observation": self.tensor.reshape(obs.shape)}

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = state.position.observe(player, self._observation).ravel()

    def string_from(self, state: SpielState, player: int) -> str:
        return f"player {player}\n{state}"
