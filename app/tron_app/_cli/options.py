"""The options that several commands share."""

import dataclasses
import decimal
import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from tron_app import _output as output

_MAX_DIGITS = 4000  # Python prints no integer that is much longer.

GameOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="An option of the game.")
]


def _home(path: Path | None) -> Path | None:
    return path and Path(os.path.expanduser(path))


def path_option(help: str, **more: Any) -> Any:
    """An option in which `~` is expanded, as no shell does in `--out=~/x`."""
    return Option(help=help, callback=_home, **more)


def _whole_number(text: str | int) -> int:
    try:
        number = decimal.Decimal(text)
    except decimal.InvalidOperation:
        number = decimal.Decimal("nan")
    if not number.is_finite() or number != number.to_integral() or number.adjusted() > _MAX_DIGITS:
        raise BadParameter(f"{text!r} is not a whole number")
    return int(number)


def int_option(help: str, **more: Any) -> Any:
    """An option for a whole number, which may be written as `1e4`."""
    return Option(help=help, parser=_whole_number, metavar="INTEGER", **more)


Save = Annotated[Path | None, path_option("A new file for the replays.")]
Ray = Annotated[
    str | None, Option(metavar="ADDRESS", help="Use this Ray cluster; 'local' starts one.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of a table.")]


@dataclasses.dataclass(frozen=True)
class MatchFlags:
    """The flags of every command that plays matches."""

    game: Annotated[
        str | None,
        Option(
            help="Such as codingame or yinsh. A wrong name lists them all.",
            show_default="tron, or a trained agent's own",
        ),
    ] = None
    maps: Annotated[
        str | None, Option(help="A map file, a folder, room:WxH, open:WxH or generated.")
    ] = None
    players: Annotated[int | None, Option(help="The number of seats, 2 to 4.")] = None
    option: GameOptions = None
    games: Annotated[
        int | None,
        int_option(
            "Games for each pairing, rounded up to whole openings.",
            show_default="about 100 for two agents, and every map",
        ),
    ] = None
    seed: Annotated[int, int_option("Seeds the openings and the agents' random choices.")] = 0
    workers: Annotated[
        int | None, Option(help="Processes that play.", show_default="every core, for long matches")
    ] = None
    ray: Ray = None
    move_ms: Annotated[
        float | None,
        Option(help="The limit for a move of an exec: bot.", show_default="its protocol's"),
    ] = None
    first_move_ms: Annotated[
        float | None, Option(help="The same for its first, launch included.", show_default=False)
    ] = None

    def arguments(self, function: Callable[..., Any]) -> dict[str, Any]:
        """The flags as keyword arguments of `function`."""
        flags = dataclasses.asdict(self)
        options = game_options(function, flags.pop("option"))
        for key, flag in (("map", "maps"), ("players", "players")):
            if (value := flags.pop(flag)) is not None and options.setdefault(key, value) != value:
                output.fail(f"--{flag} and --option {key} disagree; give one")
        return {**flags, **options}


def with_match_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of `MatchFlags` in place of the command's parameter `flags`."""
    fields = inspect.signature(MatchFlags).parameters

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = MatchFlags(**{name: arguments.pop(name) for name in fields})
        command(flags=flags, **arguments)

    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for parameter in (fields.values() if own.name == "flags" else [own])
    ]
    with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {one.name: one.annotation for one in parameters}
    return with_flags


def game_options(function: Callable[..., Any], pairs: list[str] | None) -> dict[str, Any]:
    """The values of `--option`, which must not be `function`'s own parameters."""
    from tron_env._util.settings import parse_settings

    options = parse_settings(pairs or [])
    for key in options.keys() & inspect.signature(function).parameters.keys():
        output.fail(f"--option {key}: not an option of the game; see --help")
    return options


def only_with(needed: str, is_given: object, **flags: object) -> None:
    """Refuse flags that would do nothing."""
    for flag, value in flags.items():
        if value is not None and not is_given:
            output.fail(f"--{flag.replace('_', '-')} works only with {needed}; leave it out")
