"""Four-player Tron in two teams: seats 0 and 2 against 1 and 3.

A team is out when its last member has crashed. Until the game ends, a member that has crashed stays
`playing` but is never active, like a seat that waits for its turn. So it gets its team's return.
"""

from tron_env._core import hooks
from tron_env._core.hooks import WIN_SCORE, alive, evaluate, play_alone, players_in, team_mask
from tron_env._games.tron.rules import ahead, crash, open_moves, shows_head
from tron_env._games.tron.state import TEAM_MASKS
from tron_env._jit import Record, clone, hook, inline, variant, widen


@variant(team_mask, "tron", "teams")
def _team_mask(state: Record, seat: int) -> int:
    return TEAM_MASKS[0] << (seat & 1)


@variant(alive, "tron", "teams")
def _alive(state: Record) -> int:
    return widen(state.playing & ~state.crashed)


@variant(shows_head, "tron", "teams")
def _shows_head(state: Record, seat: int) -> bool:
    return not state.crashed >> seat & 1


@variant(crash, "tron", "teams")
def _crash(state: Record, seats: int) -> None:
    state.crashed |= seats
    state.active &= ~seats
    first_is_left = int(~state.crashed & TEAM_MASKS[0] != 0)
    second_is_left = int(~state.crashed & TEAM_MASKS[1] != 0)
    if not (first_is_left and second_is_left):
        lead = first_is_left - second_is_left
        for seat in range(players_in(state)):
            state.returns[seat] = -lead if seat & 1 else lead
        state.playing = state.active = 0


@inline
def _private_moves(state: Record, seat: int) -> int:
    """The open moves to cells that the partner cannot enter in the same step."""
    partner = seat ^ 2
    moves = open_moves(state, seat)
    for move in range(4):
        x, y = ahead(state, seat, move)
        if abs(x - state.x[partner]) + abs(y - state.y[partner]) == 1:
            moves &= ~(1 << move)
    return moves


@hook
def moves_beside_partner(state: Record, seat: int) -> int:
    """The `open_moves` that a bot keeps to, so that it never meets its partner head-on.

    The lower seat has the right of way, unless only it has another move.
    """
    return open_moves(state, seat)


@variant(moves_beside_partner, "tron", "classic", "teams")
def _moves_by_right_of_way(state: Record, seat: int) -> int:
    lower, higher = seat & 1, seat | 2
    if state.crashed >> (seat ^ 2) & 1:
        return open_moves(state, seat)
    lower_yields = _private_moves(state, lower) != 0 and _private_moves(state, higher) == 0
    if seat == (lower if lower_yields else higher):
        return _private_moves(state, seat)
    return open_moves(state, seat)


@variant(hooks.evaluate_action, "tron", "classic", "teams")
def _evaluate_action(heuristic: Record, state: Record, seat: int, action: int) -> float:
    """A move against the right of way counts as a crash."""
    after = clone(state)
    if moves_beside_partner(state, seat) >> action & 1:
        play_alone(after, seat, action)
    else:
        crash(after, 1 << seat)
    if after.playing:
        return float(evaluate(heuristic, after, seat))
    return after.returns[seat] * WIN_SCORE
