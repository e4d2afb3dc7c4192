"""Flood fills and the Voronoi partition, on bitboards."""

from tron_env._core import hooks
from tron_env._core.heuristic import heuristic
from tron_env._core.hooks import alive, players_in, rivals_of, team_mask
from tron_env._jit import Record, inline, kernel, popcount, variant
from tron_env._jit.bitboard import Bitboard, cell, count, east, load, north, nothing, south, west


@inline
def neighbours(cells: Bitboard) -> Bitboard:
    return north(cells) | south(cells) | east(cells) | west(cells)


@inline
def count_edges(cells: Bitboard) -> int:
    """The number of edges in the grid graph of `cells`."""
    return count(cells & north(cells)) + count(cells & east(cells))


@inline
def free_cells(state: Record) -> Bitboard:
    return ~load(state.blocked)


@inline
def heads(state: Record, seats: int) -> Bitboard:
    """The heads of those of `seats` (one bit each) that have not crashed."""
    cells = nothing(load(state.blocked))
    for seat in range(players_in(state)):
        if (seats & alive(state)) >> seat & 1:
            cells |= cell(cells, state.x[seat], state.y[seat])
    return cells


@inline
def rival_heads(state: Record, seat: int) -> Bitboard:
    return heads(state, ~team_mask(state, seat))


@inline
def flood_fill(free: Bitboard, front: Bitboard) -> Bitboard:
    """The free cells that are reachable from `front`."""
    left = free
    while front:
        front = neighbours(front) & left
        left = left ^ front
    return free ^ left


@inline
def are_connected(free: Bitboard, ours: Bitboard, theirs: Bitboard) -> bool:
    """Whether some free cell can be reached from both. It stops as soon as that is known."""
    ours, theirs = neighbours(ours) & free, neighbours(theirs) & free
    while not ours & theirs:
        we_reach, they_reach = ours | neighbours(ours) & free, theirs | neighbours(theirs) & free
        if not (we_reach ^ ours and they_reach ^ theirs):
            return False
        ours, theirs = we_reach, they_reach
    return True


@inline
def voronoi_bfs(
    free: Bitboard, ours: Bitboard, theirs: Bitboard
) -> tuple[Bitboard, Bitboard, Bitboard]:
    """Voronoi BFS: the free cells nearer to `ours`, nearer to `theirs`, and equally near."""
    we_reach = they_reach = nothing(free)
    while ours | theirs:
        ours, theirs = neighbours(ours) & free, neighbours(theirs) & free
        free &= ~(ours | theirs)
        we_reach |= ours
        they_reach |= theirs
    return we_reach & ~they_reach, they_reach & ~we_reach, we_reach & they_reach


@inline
def split(state: Record, seat: int) -> tuple[Bitboard, Bitboard, Bitboard]:
    """The Voronoi regions of `seat` and of its rivals, and the tied cells.

    Where seats take turns, whoever moves first gets the cells that are equally near.
    """
    free = free_cells(state)
    ours, theirs, tied = voronoi_bfs(free, heads(state, 1 << seat), rival_heads(state, seat))
    if state.active == alive(state):
        return ours, theirs, tied
    if state.active >> seat & 1:
        return ours | tied, theirs, nothing(free)
    return ours, theirs | tied, nothing(free)


@kernel
def voronoi_counts(state: Record, seat: int) -> tuple[int, int]:
    """The cells nearer to `seat` than to any rival, and those nearer to some rival."""
    ours, theirs, _ = voronoi_bfs(
        free_cells(state), heads(state, 1 << seat), rival_heads(state, seat)
    )
    return count(ours), count(theirs)


@heuristic("tron", "codingame", ours=1.0, theirs=1.0)
def voronoi(weights: Record, state: Record, seat: int) -> float:
    """Own Voronoi cells minus those of all rivals. A cell that two rivals share is nobody's.

    In a game of teams, each member counts the cells that it reaches before the other team.
    """
    ours, theirs = voronoi_counts(state, seat)
    if popcount(state.playing) > 2:
        theirs = 0
        for other in range(players_in(state)):
            if rivals_of(state, seat) >> other & 1:
                theirs += voronoi_counts(state, other)[0]
            elif other != seat and alive(state) >> other & 1:
                ours += voronoi_counts(state, other)[0]
    return weights.ours * ours - weights.theirs * theirs


@variant(hooks.potential, "tron", "teams")
def _team_share(state: Record, seat: int) -> float:
    """The share that either member reaches first. It holds for one that has crashed too."""
    free = free_cells(state)
    ours, _, _ = voronoi_bfs(free, heads(state, team_mask(state, seat)), rival_heads(state, seat))
    return count(ours) / max(1, count(free))


@variant(hooks.potential, "tron")
def _territory_share(state: Record, seat: int) -> float:
    """The seat's Voronoi cells as a share of all free cells."""
    return voronoi_counts(state, seat)[0] / max(1, count(free_cells(state)))
