"""The observations `planes`, `flat`, `local` and `ownership`. docs/tron.md has the layouts."""

import functools
import math

import numpy as np

from tron_env._core import hooks
from tron_env._core.board_graph import BoardGraph
from tron_env._core.game import View
from tron_env._core.hooks import alive, players_in, players_of, rivals_of
from tron_env._games.tron.move_regions import REGION_WORDS, find_regions, playable_moves, regions_of
from tron_env._games.tron.rules import moved, shows_head
from tron_env._games.tron.territory import count_edges, free_cells, neighbours, rival_heads, split
from tron_env._jit import (
    Array,
    Record,
    column,
    inline,
    kernel,
    lowest_bit,
    popcount,
    prefetch,
    record,
    scratch,
    unpack,
    variant,
    widen,
)
from tron_env._jit.bitboard import Bitboard, count, load, nothing, row, slot

RADIUS = 5
SIDE = 2 * RADIUS + 1
WINDOW_PLANES = 3
WINDOW_SIZE = WINDOW_PLANES * SIDE * SIDE
MOVE_FEATURES = 12
SEAT_FEATURES = 6
LOCAL_SIZE = WINDOW_SIZE + 4 * MOVE_FEATURES + SEAT_FEATURES
CHAMBER_FEATURES = 12
SIDE_FEATURES = 18
REGIONS_SIZE = 2 * SIDE_FEATURES + 8
ZONES_SIZE = 189
DUEL_ZONES_SIZE = 153  # The rest of `zones` is 0 in a duel.
CHAMBERS_SIZE = LOCAL_SIZE + 4 * CHAMBER_FEATURES
AFTERSTATE_SIZE = MOVE_FEATURES + CHAMBER_FEATURES + DUEL_ZONES_SIZE
# The indices of each move's features, and of the seat's.
_OPEN, _OUR_SHARE, _THEIR_SHARE, _MARGIN, _SPACE, _WALLS, _CONTESTED, _SEPARATED = range(8)
_EDGE_MARGIN, _MARGIN_GAP, _SPACE_GAP, _TO_RIVAL = range(8, MOVE_FEATURES)
_OUR_REGION, _THEIR_REGION, _REGION_MARGIN, _FREE, _PLAYERS, _PARITY = range(SEAT_FEATURES)
_REVERSED = np.array([int(f"{line:0{SIDE}b}"[::-1], 2) for line in range(1 << SIDE)], np.int16)
_VECTORS = {
    "local": LOCAL_SIZE,
    "chambers": CHAMBERS_SIZE,
    "regions": REGIONS_SIZE,
    "zones": ZONES_SIZE,
    "afterstates": 4 * AFTERSTATE_SIZE + SEAT_FEATURES,
}
MOVES_GRAPH = BoardGraph(  # of `afterstates`: each move is a point, and together they are a group
    point_inputs=np.arange(4 * AFTERSTATE_SIZE).reshape(4, -1),
    global_inputs=4 * AFTERSTATE_SIZE + np.arange(SEAT_FEATURES),
    groups=np.arange(4)[None],
    terms=np.array([(move, move, 0) for move in range(4)]),
)


def planes_shape(state: Array) -> tuple[int, int, int]:
    per_player = 1 if "classic" in state[0].dtype.names else 2
    return 1 + per_player * players_of(state), int(state["height"][0]), int(state["width"][0])


@functools.cache
def _view_record(observation: str, actions: str) -> Array:
    fields = np.zeros(1, record(observation, turned=np.bool_))
    fields["turned"] = actions == "relative"
    return fields


def view(state: Array, observation: str, actions: str) -> View:
    if observation == "ownership":
        fields = _view_record(observation, actions)
        shape = 1, SIDE, SIDE
        return View(observation, actions, fields, shape, np.float32, low=-1.0, whole_board=False)
    if observation in _VECTORS:
        fields = _view_record(observation, actions)
        size = _VECTORS[observation]
        return View(observation, actions, fields, (size,), np.float32, low=-1.0, whole_board=False)
    fields = _view_record("planes", actions)
    shape = planes_shape(state)
    if observation == "flat":
        return View(observation, actions, fields, (math.prod(shape),), np.float32)
    return View(observation, actions, fields, shape, np.uint8)


@inline
def _write_plane(state: Record, rows: Array, out: Array, offset: int) -> None:
    """Write a set of cells from `out[offset]` on. It may overwrite what follows the plane."""
    height, width = widen(state.height), widen(state.width)
    has_slack = offset + height * width + 16 <= len(out)
    for y in range(height):
        cells = widen(rows[slot(rows, y)])
        if has_slack:
            for part in range(len(rows) // 16):
                if part * 16 < width:
                    unpack(out, offset + y * width + part * 16, cells >> part * 16)
        else:
            for x in range(width):
                out[offset + y * width + x] = cells >> x & 1


@inline
def _nth_seat(state: Record, viewer: int, k: int) -> int:
    """The seat that comes k after the viewer."""
    return (viewer + k) % players_in(state)


@inline
def _write_blocked_and_heads(state: Record, viewer: int, out: Array) -> None:
    area = state.height * state.width
    _write_plane(state, state.blocked, out, 0)
    out[area : (1 + players_in(state)) * area] = 0
    for k in range(players_in(state)):
        seat = _nth_seat(state, viewer, k)
        if shows_head(state, seat):
            out[(1 + k) * area + state.y[seat] * state.width + state.x[seat]] = 1


@variant(hooks.observe, "tron", "classic", "planes")
def _classic_planes(view: Record, state: Record, seat: int, out: Array) -> None:
    _write_blocked_and_heads(state, seat, out)


@variant(hooks.observe, "tron", "codingame", "planes")
def _codingame_planes(view: Record, state: Record, seat: int, out: Array) -> None:
    _write_blocked_and_heads(state, seat, out)
    for k in range(players_in(state)):
        offset = (1 + players_in(state) + k) * state.height * state.width
        _write_plane(state, state.trails[_nth_seat(state, seat, k)], out, offset)


@inline
def _move_heads(state: Record, movers: int, obs: Array, trails: bool) -> None:
    """Change only the cells that changed, which is faster than copying the planes would be."""
    players = players_in(state)
    width = widen(state.width)
    area = state.height * width
    for seat in range(players):
        if movers >> seat & 1:
            x, y = widen(state.x[seat]), widen(state.y[seat])
            old_x, old_y = moved(x, y, state.heading[seat] ^ 2)
            head, old_head = y * width + x, old_y * width + old_x
            for viewer in range(players):
                plane = (1 + (seat - viewer) % players) * area
                obs[viewer, np.uint64(head)] = obs[viewer, np.uint64(plane + head)] = 1
                obs[viewer, np.uint64(plane + old_head)] = 0
                if trails:
                    obs[viewer, plane + players * area + head] = 1


@variant(hooks.refresh, "tron", "classic", "planes")
def _refresh_classic_planes(
    view: Record, state: Record, movers: int, actions: Array, obs: Array
) -> None:
    _move_heads(state, movers, obs, False)


@variant(hooks.refresh, "tron", "codingame", "planes")
def _refresh_codingame_planes(
    view: Record, state: Record, movers: int, actions: Array, obs: Array
) -> None:
    _move_heads(state, movers, obs, True)


@inline
def _write_window(
    cells: Bitboard, outside: int, state: Record, seat: int, up: int, out: Array
) -> None:
    """Write the cells around the head as [SIDE, SIDE], turned so that direction `up` is on top.

    It overwrites the 5 values that follow.
    """
    size = len(state.blocked)
    left = state.x[seat] - RADIUS
    lines = scratch(16, np.int16)
    columns = (1 << min(SIDE, size - left)) - 1 & -1 << max(0, -left)
    lines[:] = 0
    for j in range(SIDE):
        y = state.y[seat] - RADIUS + j
        inside = columns * (0 <= y < size)
        line = row(cells, y & size - 1) >> max(0, left) << max(0, -left)
        lines[SIDE - 1 - j if up & 2 else j] = line & inside | -outside & ~inside
    for j in range(SIDE):
        if up & 1:
            shown = column(lines, j if up & 2 else SIDE - 1 - j)
        else:
            shown = _REVERSED[lines[j] & len(_REVERSED) - 1] if up & 2 else lines[j]
        unpack(out, j * SIDE, shown)


@inline
def _write_heads(state: Record, seat: int, up: int, out: Array) -> None:
    """The same for the other heads: 1 for a rival, and -1 for the partner."""
    out[: SIDE * SIDE] = 0
    for other in range(players_in(state)):
        dx, dy = state.x[other] - state.x[seat], state.y[other] - state.y[seat]
        if other != seat and alive(state) >> other & 1 and max(abs(dx), abs(dy)) <= RADIUS:
            right, down = (dx, dy, -dx, -dy)[up], (dy, -dx, -dy, dx)[up]
            out[(RADIUS + down) * SIDE + RADIUS + right] = (
                1 if rivals_of(state, seat) >> other & 1 else -1
            )


@inline
def squash(difference: float) -> float:
    """Softsign, into (-1, 1), scaled so that a difference of a few cells stays large."""
    return difference / (abs(difference) + 8)


@inline
def _write_moves(
    state: Record, seat: int, up: int, buffer: Array, rivals_reach: Bitboard, out: Array
) -> None:
    """Write MOVE_FEATURES for each move: what follows if the head goes there and no other moves."""
    free = free_cells(state)
    near_rivals = neighbours(rival_heads(state, seat))
    total = max(1, count(free))
    best_margin = -(1 << 20)
    best_space = 0
    margins, spaces = scratch(4, np.int64), scratch(4, np.int64)
    waiting = moves = playable_moves(state, seat, up)
    while waiting:
        move = lowest_bit(waiting) & 3
        waiting = waiting & waiting - 1
        regions = regions_of(buffer, move, free)
        ours, theirs = regions.ours ^ regions.head, rivals_reach & ~regions.ours_or_tied
        margin = count(ours) - count(theirs)
        reachable = count(regions.space) - 1
        margins[move], spaces[move] = margin, reachable
        best_margin, best_space = max(best_margin, margin), max(best_space, reachable)
        first = move * MOVE_FEATURES
        out[first + _OPEN] = 1
        out[first + _OUR_SHARE] = count(ours) / total
        out[first + _THEIR_SHARE] = count(theirs) / total
        out[first + _MARGIN] = squash(margin)
        out[first + _SPACE] = reachable / total
        out[first + _WALLS] = (4 - count(neighbours(regions.head) & free)) / 4
        out[first + _CONTESTED] = bool(regions.head & near_rivals)
        out[first + _SEPARATED] = not regions.space & near_rivals
        out[first + _EDGE_MARGIN] = squash(count_edges(ours) - count_edges(theirs))
    while moves:
        move = lowest_bit(moves) & 3
        moves = moves & moves - 1
        out[move * MOVE_FEATURES + _MARGIN_GAP] = squash(margins[move] - best_margin)
        out[move * MOVE_FEATURES + _SPACE_GAP] = squash(spaces[move] - best_space)


@inline
def nearest_rival(state: Record, seat: int) -> tuple[int, int]:
    """The offset (dx, dy) to the nearest rival's head, by Manhattan distance."""
    offset = (0, 0)
    nearest = 1 << 20
    for k in range(1, players_in(state)):
        rival = _nth_seat(state, seat, k)
        dx, dy = state.x[rival] - state.x[seat], state.y[rival] - state.y[seat]
        if rivals_of(state, seat) >> rival & 1 and abs(dx) + abs(dy) < nearest:
            offset = (dx, dy)
            nearest = abs(dx) + abs(dy)
    return offset


@kernel
def write_local(view: Record, state: Record, seat: int, buffer: Array, out: Array) -> Bitboard:
    """It leaves `find_regions` in the buffer, and returns what that does."""
    for k in range(0, LOCAL_SIZE, 16):  # These cache lines arrive during the search.
        prefetch(out, k)
    up = state.heading[seat] * view.turned
    free = free_cells(state)
    theirs = rivals_reach = find_regions(state, seat, up, buffer)
    ours = nothing(free)
    waiting = playable_moves(state, seat, up)
    while waiting:  # The head as it stands is one step behind the best of its moves.
        regions = regions_of(buffer, lowest_bit(waiting), free)
        waiting = waiting & waiting - 1
        ours |= regions.ours_by_two
        theirs &= ~regions.ours
    _write_window(load(state.blocked), 1, state, seat, up, out)
    _write_heads(state, seat, up, out[SIDE * SIDE :])
    _write_window(ours, 0, state, seat, up, out[2 * SIDE * SIDE :])

    moves = out[WINDOW_SIZE:]
    features = out[LOCAL_SIZE - SEAT_FEATURES :]
    moves[:] = 0
    if not alive(state) >> seat & 1:
        return rivals_reach
    _write_moves(state, seat, up, buffer, rivals_reach, moves)
    dx, dy = nearest_rival(state, seat)
    for move in range(4):
        moves[move * MOVE_FEATURES + _TO_RIVAL] = squash((-dy, dx, dy, -dx)[(move + up) & 3])
    total = count(free)
    features[_OUR_REGION] = count(ours) / max(1, total)
    features[_THEIR_REGION] = count(theirs) / max(1, total)
    features[_REGION_MARGIN] = squash(count(ours) - count(theirs))
    features[_FREE] = total / (total + 200)
    features[_PLAYERS] = (popcount(alive(state)) - 2) / 2
    features[_PARITY] = (dx + dy) & 1
    return rivals_reach


@variant(hooks.observe, "tron", "local")
def _local(view: Record, state: Record, seat: int, out: Array) -> None:
    write_local(view, state, seat, scratch(REGION_WORDS, np.int64), out)


@variant(hooks.observe, "tron", "ownership")
def _ownership(view: Record, state: Record, seat: int, out: Array) -> None:
    ours, theirs, _ = split(state, seat)
    windows = scratch(WINDOW_SIZE, np.float32)
    up = state.heading[seat] * view.turned
    _write_window(ours, 0, state, seat, up, windows)
    _write_window(theirs, 0, state, seat, up, windows[SIDE * SIDE :])
    for k in range(SIDE * SIDE):
        out[k] = windows[k] - windows[SIDE * SIDE + k]
