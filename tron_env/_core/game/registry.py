"""Finding a game by its name: among the built-in ones, or through an entry point."""

import contextlib
import copyreg
import functools
import importlib
import pkgutil
from importlib.metadata import EntryPoint, entry_points

from tron_env._core.game.rules import Game
from tron_env._util.errors import InputError
from tron_env._util.validate import check_choice

DEFAULT_GAME = "tron"
_GAMES_PACKAGE = "tron_env._games"


@functools.cache
def _built_in() -> dict[str, Game]:
    """Every folder under `_games` lists its rule sets as `GAMES`."""
    path = importlib.import_module(_GAMES_PACKAGE).__path__
    folders = [module.name for module in pkgutil.iter_modules(path, f"{_GAMES_PACKAGE}.")]
    games = [game for folder in folders for game in importlib.import_module(folder).GAMES]
    return {game.name: _pickled_by_name(game) for game in games}


@functools.cache
def _plugged_in() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="tron_env.games")}


def game_names() -> list[str]:
    return list({**_built_in(), **_plugged_in()})


@functools.cache
def _load(name: str) -> Game:
    point = _plugged_in()[name]
    try:
        game = point.load()()
    except Exception as error:
        raise InputError(f"the game {name!r} from {point.value} raised {error!r}") from error
    if not isinstance(game, Game) or game.name != name:
        raise InputError(f"the entry point {point.value} must be a Game whose name is {name!r}")
    return _pickled_by_name(game)


def find_game(name: str) -> Game:
    return _built_in().get(check_choice("game", name, game_names())) or _load(name)


def every_game() -> list[Game]:
    """The built-in games, and the plug-in games that load without an error."""
    found = []
    for name in game_names():
        with contextlib.suppress(InputError):
            found.append(find_game(name))
    return found


def _pickled_by_name(game: Game) -> Game:
    """So that each process has one instance of a game, however often it is copied."""
    copyreg.pickle(type(game), lambda one: (find_game, (one.name,)))
    return game
