"""All that the page may choose from: games, maps and agents."""

from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents import Agent, make
from tron_agents._agents.policy import Policy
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
    """`specs` and `maps` come from the command line. It keeps no agent: files can change."""

    def __init__(self, specs: Sequence[str], maps: str | None) -> None:
        named = list(map(make, specs))
        agents = {agent.name: agent for agent in [*named, *map(make, _BASELINES)]}
        games = sorted(every_game(), key=lambda game: (game.name != DEFAULT_GAME, game.name))
        self.policies = [agent.name for agent in named if isinstance(agent, Policy)]
        self._maps = {game.name: _maps_of(game, maps) for game in games}
        self._players = {
            game.name: [PERSON, *(k for k in agents if traits(agents[k]).plays(game.name))]
            for game in games
        }
        self.games = [self._describe(game, [agent.name for agent in named]) for game in games]

    def player(self, game: str, number: int) -> str:
        players = self._players[game]
        return players[check_int("a seat's choice", number, 0, len(players) - 1)]

    def offers(self, game: str, name: str) -> bool:
        return name in self._players[game]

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

    def _describe(self, game: Game, named: Sequence[str]) -> Json:
        agents = self._players[game.name]
        opponent = next((name for name in named if name in agents), "novice")
        return {
            "name": game.name,
            "agents": agents,
            "opponent": agents.index(opponent),
            "maps": list(self._maps[game.name]),
            "players": [2, 3, 4] if "players" in game.options else [2],
            "teams": "teams" in game.options,
            "options": _simple_options(game),
            "keys": game.keys,
        }


def make_player(name: str) -> Agent | None:
    """A player on the menu, from its files as they are now. None is a person."""
    if name == PERSON:
        return None
    return with_time(make(name), lambda seconds: min(seconds, MAX_SEARCH_SECONDS))


def _maps_of(game: Game, source: str | None) -> dict[str, object]:
    """By name, those from the command line first."""
    own = game.find_maps(source) if game.maps and source is not None else {}
    return {**own, **{name: name for name in game.maps}}


def _simple_options(game: Game) -> dict[str, int]:
    return {k: v for k, v in game.options.items() if isinstance(v, int) and k != "players"}
