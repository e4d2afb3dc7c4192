"""From the options `map`, `players`, `teams`, `starts` and `pad_to` to how games begin."""

import numbers
import os
import re
from pathlib import Path

import numpy as np

from tron_env._core.game import Setup
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.rng import check_seed
from tron_env._core.states import join
from tron_env._games.tron import generator, starts
from tron_env._games.tron.generator import Generated
from tron_env._games.tron.map_folder import load_folder
from tron_env._games.tron.map_sets import MAX_COUNT, map_set
from tron_env._games.tron.maps import Map, check_size
from tron_env._games.tron.state import MAX_SIDE, TEAMS, Board
from tron_env._games.tron.symmetry import GROUPS, symmetries_of
from tron_env._jit import Array
from tron_env._util.errors import InputError, did_you_mean, error_context, short_repr
from tron_env._util.files import expand_path
from tron_env._util.settings import parse_settings, split_settings
from tron_env._util.validate import check_choice, check_int


def find_maps(source: object) -> list[Map] | Generated:
    if isinstance(source, Map):
        return [source]
    if isinstance(source, dict) and source.keys() == {"rows", "name"}:  # a Map in a Gymnasium spec
        return [Map(**source)]
    if isinstance(source, list | tuple) and source:
        found = [find_maps(item) for item in source]
        if any(isinstance(maps, Generated) for maps in found):
            raise InputError(
                "map: 'generated' cannot be part of a list; give it alone, or add a seed and count"
            )
        return [one for maps in found if isinstance(maps, list) for one in maps]
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"map must be a file, a folder, a name or a Map, not {short_repr(source)}")
    kind, colon, rest = str(source).partition(":")
    if isinstance(source, str) and kind == "generated":
        spec, fixed = _generated(source)
        return spec if fixed is None else list(map_set(spec, *fixed))
    if isinstance(source, str) and colon and kind in ("room", "open"):
        return [_rectangle(source, rest, border=kind == "room")]
    return _from_disk(expand_path(source))


def _from_disk(path: Path) -> list[Map]:
    if os.path.isdir(path):
        return load_folder(path)
    if os.path.exists(path):
        return [Map.load(path)]
    if "\n" in str(path):
        raise InputError("map: this looks like a map's text; pass Map.from_text(text)")
    nearby = sorted(map(str, path.parent.glob("*"))) if os.path.isdir(path.parent) else []
    kinds = ["room:15x15", "open:30x20", "generated"]
    hint = did_you_mean(str(path), kinds + nearby)
    raise InputError(
        f"map {short_repr(str(path))}: no such file or folder; {hint}Built in: {', '.join(kinds)}"
    )


def _rectangle(name: str, size: str, border: bool) -> Map:
    if not (match := re.fullmatch(r"([0-9]{1,9})[xX]([0-9]{1,9})", size.strip())):
        raise InputError(f"map {name!r}: write the size as WIDTHxHEIGHT, such as 15x15")
    width, height = int(match[1]), int(match[2])
    check_size(name, width, height)
    cells = np.full((height, width), "#")
    cells[border : height - border, border : width - border] = " "
    return Map(tuple(map("".join, cells)), name)


def _generated(name: str) -> tuple[Generated, tuple[int, int] | None]:
    """The generator's settings, and the seed and count of a fixed set."""
    settings = parse_settings(split_settings(name.partition(":")[2]))
    for key in settings:
        check_choice("setting of 'generated'", key, ("size", "style", "split", "seed", "count"))
    size = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", str(settings.get("size", "15-25")))
    if not size:
        raise InputError(f"map {name!r}: write the size as one side or a range, such as size=15-25")
    low = check_int(f"map {name!r}: the least size", int(size[1]), generator.MIN_SIDE, MAX_SIDE)
    high = check_int(f"map {name!r}: the greatest size", int(size[2] or low), low, MAX_SIDE)
    style = generator.ANY_STYLE
    if "style" in settings:
        style = generator.STYLES.index(check_choice("style", settings["style"], generator.STYLES))
    split = generator.ANY_SPLIT
    if "split" in settings:
        split = generator.SPLITS.index(check_choice("split", settings["split"], generator.SPLITS))
        if style == generator.EMPTY:
            raise InputError(f"map {name!r}: empty rooms differ only in size; split them by size")
    spec = Generated(name, low, high, style, split)
    if ("seed" in settings) != ("count" in settings):
        raise InputError(f"map {name!r}: a fixed set needs both a seed and a count; add the other")
    if "seed" not in settings:
        return spec, None
    with error_context(f"map {name!r}"):
        return spec, (
            check_seed(settings["seed"]),
            check_int("count", settings["count"], 1, MAX_COUNT),
        )


def generated_side(source: object) -> int:
    """The greatest side that the generators in a source allow, or 0 if it has none."""
    if isinstance(source, list | tuple):
        return max(map(generated_side, source))
    is_generated = isinstance(source, str) and source.partition(":")[0] == "generated"
    return _generated(str(source))[0].high if is_generated else 0


def frame_of(maps: list[Map], side: int) -> tuple[int, int]:
    """The least height and width that hold the maps, and a square of this side."""
    return max(side, *(one.height for one in maps)), max(side, *(one.width for one in maps))


def _padded_shape(pad_to: object, height: int, width: int) -> tuple[int, int]:
    if pad_to is None:
        return height, width
    if not isinstance(pad_to, list | tuple) or len(pad_to) != 2:
        raise InputError(f"pad_to must be a pair (height, width), not {short_repr(pad_to)}")
    return (
        check_int("to hold every map, the height in pad_to", pad_to[0], height, MAX_SIDE),
        check_int("to hold every map, the width in pad_to", pad_to[1], width, MAX_SIDE),
    )


def fair_group(one: Map, players: int) -> Array | None:
    """The symmetries of a map that give fair starts, if it has any."""
    walls = one.walls
    size = 2 if players == 2 else 4
    kept = set(symmetries_of(walls))
    free = np.argwhere(~walls).tolist()
    for group in (np.resize(group, 4) for group in GROUPS[size] if kept >= set(group)):
        if any(starts.has_distinct_images(group, size, x, y, *walls.shape) for y, x in free):
            return group
    return None


def default_players(maps: list[Map] | Generated, teams: object) -> int:
    if teams is not None:
        return MAX_SEATS
    counts = [] if isinstance(maps, Generated) else [len(one.starts) for one in maps]
    return min(filter(None, counts), default=2)


def _check_teams(teams: object, players: int) -> bool:
    if teams is None:
        return False
    if not isinstance(teams, numbers.Integral) or int(teams) != len(TEAMS):
        raise InputError(f"teams must be {len(TEAMS)}, or be left out, not {short_repr(teams)}")
    if players != MAX_SEATS:
        raise InputError(f"teams are for {MAX_SEATS} players, not {players}; leave out one of them")
    return True


def _fixed_source(board: Board, one: Map, mode: str, frame: tuple[int, int]) -> Array:
    """`board` has the map's walls."""
    players = len(board.heads)
    group = None
    if (~one.walls).sum() < players:
        raise InputError(f"{one.name}: too few free cells for {players} players; use a larger map")
    if mode == "map":
        if len(one.starts) < players:
            raise InputError(
                f"{one.name}: the map has {len(one.starts)} starts for {players} players; "
                "add starts, or set starts to 'symmetric' or 'random'"
            )
        board = board.with_starts(np.array(one.starts[:players]))
    elif mode == "symmetric" and (group := fair_group(one, players)) is None:
        raise InputError(
            f"{one.name}: the map has no symmetry that is fair to {players} players; "
            "set starts to 'map' or 'random'"
        )
    state = board.padded(*frame).state()
    source = np.zeros(1, starts.source_dtype(state.dtype))
    source["state"] = state
    source["height"] = one.height
    source["width"] = one.width
    source["starts"] = starts.MODES.index(mode)
    source["group"] = 0 if group is None else group
    return source


def _generated_source(solid: Board, spec: Generated, mode: str) -> Array:
    if mode == "map":
        raise InputError("generated maps have no starts; set starts to 'symmetric' or 'random'")
    source = spec.source(solid.state())
    source["starts"] = starts.MODES.index(mode)
    return source


def build(
    rules: str,
    source: object,
    players: object,
    teams: object,
    mode: object,
    default_mode: str,
    pad_to: object,
) -> Setup:
    """With no `mode`, a map that has starts uses them, and any other uses `default_mode`."""
    maps = find_maps(source)
    players = default_players(maps, teams) if players is None else players
    count = check_int("players", players, 2, MAX_SEATS)
    in_teams = _check_teams(teams, count)
    chosen = None if mode is None else check_choice("start mode", mode, starts.MODES)
    if isinstance(maps, Generated):
        walls = np.ones(_padded_shape(pad_to, maps.high, maps.high), bool)
        solid = Board.empty(rules, walls, count, in_teams)
        return Setup(_generated_source(solid, maps, chosen or default_mode), [maps.name])
    frame = _padded_shape(pad_to, *frame_of(maps, generated_side(source)))
    sources = []
    for one in maps:
        start_mode = chosen or ("map" if one.starts else default_mode)
        board = Board.empty(rules, one.walls, count, in_teams)
        sources.append(_fixed_source(board, one, start_mode, frame))
    return Setup(join(sources), [one.name for one in maps])
