"""The options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Game = Annotated[
    str | None,
    Option(
        help="Such as codingame or yinsh. A wrong name lists them all.",
        show_default="tron, or a trained agent's own",
    ),
]
Maps = Annotated[str | None, Option(help="A map file, a folder, room:WxH, open:WxH or generated.")]
Players = Annotated[int | None, Option(help="The number of seats, 2 to 4.")]
GameOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="An option of the game.")
]
Games = Annotated[
    int | None,
    Option(
        help="Games for each pairing, rounded up to whole rotations of the seats.",
        show_default="about 100, and every map",
    ),
]
Seed = Annotated[int, Option(help="Decides the openings and the agents' random choices.")]
Workers = Annotated[
    int | None, Option(help="Processes that play.", show_default="every core, for long matches")
]
MoveMs = Annotated[
    float | None,
    Option(help="The limit for a move of an exec: bot.", show_default="its protocol's"),
]
FirstMoveMs = Annotated[
    float | None, Option(help="The same for its first, launch included.", show_default=False)
]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Play on this Ray cluster; 'local' starts one.")
]
Save = Annotated[Path | None, Option(help="A new file for the replays.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]


def game_options(
    command: Callable[..., Any], maps: str | None, players: int | None, pairs: list[str] | None
) -> dict[str, Any]:
    """The keyword arguments of `command` that are meant for the game."""
    from tron_env import InputError
    from tron_env._internal import parse_settings

    options = parse_settings(pairs or [])
    for key in options.keys() & inspect.signature(command).parameters.keys():
        raise InputError(f"--option {key}: not an option of the game; see --help")
    flags = {"map": maps, "players": players}
    return {**options, **{key: value for key, value in flags.items() if value is not None}}


def only_with(needed: str, is_given: object, **flags: object) -> None:
    """Refuse flags that would do nothing."""
    from tron_env import InputError

    for flag, value in flags.items():
        if value is not None and not is_given:
            raise InputError(f"--{flag.replace('_', '-')} works only with {needed}; leave it out")
