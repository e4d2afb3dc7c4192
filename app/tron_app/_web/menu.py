"""All that the page may choose from: games, maps and agents."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents import Agent, make
from tron_agents._core.built_in import traits
from tron_agents._registry.built_in import BUILT_IN, LEVELS
from tron_agents._search.budget import with_time
from tron_app._viewer.frames import Json
from tron_env._core.game import DEFAULT_GAME, Game, every_game, find_game
from tron_env._util.validate import check_choice, check_int

PERSON = "person"
MAX_SEARCH_SECONDS = 5.0
_AS_LEVELS = {spec.partition(":")[0] for spec in LEVELS.values()}
_BASELINES = dict.fromkeys(["random", *LEVELS, *(k for k in BUILT_IN if k not in _AS_LEVELS)])


class Menu:
    """`specs` and `maps` come from the command line."""

    def __init__(self, specs: Sequence[str], maps: str | None) -> None:
        self.named = list(map(_time_limited, specs))
        self._agents = [*self.named, *map(_time_limited, _BASELINES)]
        self._games = sorted(every_game(), key=lambda game: (game.name != DEFAULT_GAME, game.name))
        self._maps = {game.name: _maps_of(game, maps) for game in self._games}

    def to_json(self) -> Json:
        return {"games": list(map(self._describe, self._games))}

    def agent(self, game: str, number: int) -> Agent | None:
        """None for a person. A built-in agent is copied, so that tabs share no search."""
        choices = self._choices(find_game(game))
        agent = choices[check_int("a seat's choice", number, 0, len(choices) - 1)]
        return copy.deepcopy(agent) if agent and traits(agent).trusted else agent

    def options(
        self, game: str, number: int, given: Mapping[str, int], text: str | None, name: str
    ) -> dict[str, Any]:
        """With the map of this number, or the one that `text` holds."""
        rules = find_game(game)
        options = {check_choice("option", key, _simple_options(rules)): given[key] for key in given}
        if not (maps := list(self._maps[game].values())):
            return options
        if text is not None:
            return {**options, "map": rules.read_map(text, name)}
        return {**options, "map": maps[check_int("the map", number, 0, len(maps) - 1)]}

    def _choices(self, game: Game) -> list[Agent | None]:
        return [None, *(agent for agent in self._agents if traits(agent).plays(game.name))]

    def _describe(self, game: Game) -> Json:
        agents = [agent.name if agent else PERSON for agent in self._choices(game)]
        named = [agent.name for agent in self.named if agent.name in agents]
        return {
            "name": game.name,
            "agents": agents,
            "opponent": agents.index(named[0] if named else "novice"),
            "maps": list(self._maps[game.name]),
            "players": [2, 3, 4] if "players" in game.options else [2],
            "teams": "teams" in game.options,
            "options": _simple_options(game),
            "keys": game.keys,
        }


def _time_limited(spec: str) -> Agent:
    return with_time(make(spec), lambda seconds: min(seconds, MAX_SEARCH_SECONDS))


def _maps_of(game: Game, source: str | None) -> dict[str, object]:
    """By name, those from the command line first."""
    own = game.find_maps(source) if game.maps and source is not None else {}
    return {**own, **{name: name for name in game.maps}}


def _simple_options(game: Game) -> dict[str, int]:
    return {k: v for k, v in game.options.items() if isinstance(v, int) and k != "players"}
