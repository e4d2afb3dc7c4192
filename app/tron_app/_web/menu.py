"""All that the page may choose from: games, maps and agents."""

from collections.abc import Mapping, Sequence
from typing import Any

from tron_agents import Agent, make
from tron_agents._budget import Searching
from tron_agents._specs import LEVELS
from tron_app._film import Json
from tron_env import Map
from tron_env._errors import one_of, whole
from tron_env._game import Game, every_game, find_game
from tron_env._games.tron.setup import find_maps

PERSON = "person"
MAX_SEARCH_SECONDS = 5.0
_BASELINES = ("random", *LEVELS, "chaser", "rules", "uct", "policy", "neural")
_MAPS = ("room:15x15", "room:25x25", "open:30x20", "generated:size=15-25", "generated:size=30-40")


class Menu:
    """`specs` and `maps` come from the command line."""

    def __init__(self, specs: Sequence[str], maps: str | None) -> None:
        self.named = [make(spec) for spec in specs]
        self._agents = [*self.named, *map(make, _BASELINES)]
        for agent in self._agents:
            if isinstance(agent, Searching):
                agent._budget["seconds"] = agent._budget["seconds"].clip(max=MAX_SEARCH_SECONDS)
        found = [] if maps is None else find_maps(maps)
        own: Sequence[Any] = found if isinstance(found, list) else [maps]
        self._maps: list[Map | str] = [*own, *_MAPS]
        self._has_own_maps = bool(own)

    def to_json(self) -> Json:
        names = [one if isinstance(one, str) else one.name for one in self._maps]
        games = sorted(every_game(), key=lambda game: (game.name != "tron", game.name))
        return {"games": [self._about(game, names) for game in games]}

    def agent(self, game: str, number: int) -> Agent | None:
        """None for a person."""
        choices = self._choices(find_game(game))
        return choices[whole("a seat's choice", number, 0, len(choices) - 1)]

    def options(
        self, game: str, number: int, given: Mapping[str, int], text: str | None, name: str
    ) -> dict[str, Any]:
        """With the map of this number, or the one that `text` holds."""
        rules = find_game(game)
        options = {one_of("option", key, _simple_options(rules)): given[key] for key in given}
        if "map" not in rules.options:
            return options
        if text is not None:
            return {**options, "map": Map.from_text(text, name)}
        return {**options, "map": self._maps[whole("the map", number, 0, len(self._maps) - 1)]}

    def _choices(self, game: Game) -> list[Agent | None]:
        return [None, *(agent for agent in self._agents if agent._plays(game.name))]

    def _about(self, game: Game, maps: list[str]) -> Json:
        agents = [agent.name if agent else PERSON for agent in self._choices(game)]
        usual = getattr(game, "usual_map", None)
        named = [agent.name for agent in self.named if agent.name in agents]
        return {
            "name": game.name,
            "agents": agents,
            "opponent": agents.index(named[0] if named else "novice"),
            "maps": maps if "map" in game.options else [],
            "map": maps.index(usual) if usual in maps and not self._has_own_maps else 0,
            "players": [2, 3, 4] if "players" in game.options else [2],
            "options": _simple_options(game),
            "keys": game.keys,
        }


def _simple_options(game: Game) -> dict[str, int]:
    return {k: v for k, v in game.options.items() if isinstance(v, int) and k != "players"}
