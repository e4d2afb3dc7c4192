"""The losing move: the loser's last move from a position that was not yet lost.

A position is lost if the opponent can force the win. Going back from the end, the exact solver and
then a deep search prove that for as long as they can. Before that the analyst's values decide.
"""

from collections.abc import Container, Sequence

from tron_agents import Agent, Analysis, Replay, make
from tron_app._viewer.frames import Json
from tron_env import InputError, Position
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.position import game_of, record_of
from tron_env._jit import Array

_PROVER = "alphabeta:nodes=100000"
_HOPE = 0.25  # Within this share of the way to the next better return, a value counts as lost.
_TOLERANCE = 1e-3


def losing_move(
    replay: Replay, values: Array, solved: Container[int], loser: str | None
) -> Json | None:
    """None if nobody lost, or no move did it. `values` [steps + 1, P] are exact where `solved`."""
    positions = list(replay.positions())
    seat = _losing_seat(replay, positions, loser)
    if seat is None:
        return None
    returns = replay.end.returns
    result = returns[seat]
    actions = {
        step: move[position.active.index(seat)]
        for step, (position, move) in enumerate(zip(positions, replay.moves, strict=False))
        if seat in position.active
    }
    steps = list(reversed(actions))
    prover = make(_PROVER, seed=0)

    def is_lost(step: int) -> bool | None:
        if step in solved:
            return bool(values[step, seat] < result + _TOLERANCE)
        return _is_lost(prover, positions[step], seat, result)

    while steps and (verdict := is_lost(steps[0])):
        steps.pop(0)
    if not steps:
        return None
    step = steps[0]
    if verdict is None:
        threshold = result + _HOPE * (min(other for other in returns if other > result) - result)
        chosen = [step for step in steps if not _is_forced(positions[step], seat, actions[step])]
        step = next((step for step in chosen if values[step, seat] > threshold), [*chosen, step][0])
    return {
        "step": step,
        **_describe(positions[step], step, seat, actions[step], verdict is not None),
    }


def _losing_seat(replay: Replay, positions: Sequence[Position], loser: str | None) -> int | None:
    """Of several seats of one agent or one team, it is the one that moved last."""
    returns = replay.end.returns
    if not replay.end.over or min(returns) == max(returns):
        return None
    seats = [seat for seat, name in enumerate(replay.agents) if name == loser]
    if not seats or any(returns[seat] == max(returns) for seat in seats):
        seats = [seat for seat, value in enumerate(returns) if value == min(returns)]
    movers = (seat for position in reversed(positions) for seat in position.active)
    return next((seat for seat in movers if seat in seats), None)


def _is_forced(position: Position, seat: int, action: int) -> bool:
    return bool(position.action_mask(seat).nonzero()[0].tolist() == [action])


def _is_lost(prover: Agent, position: Position, seat: int, result: float) -> bool | None:
    """Whether an active seat can be held to its `result`, or None if that is not proven."""
    try:
        own = prover.analyse(position, seat)
    except InputError:  # There is no alpha-beta for this game.
        return None
    can_do_better = _proves_above(own, position.legal(seat), result + _TOLERANCE)
    if position.players > 2 or len(position.active) == 1 or can_do_better:
        return None if can_do_better is None else not can_do_better
    # The search lets the opponent see a simultaneous move, so only the winner's own proves a win.
    winner = 1 - seat
    return _proves_above(prover.analyse(position, winner), position.legal(winner), 1 - _TOLERANCE)


def _proves_above(analysis: Analysis, actions: Sequence[int], bound: float) -> bool | None:
    """Whether some action is worth more than `bound`, or None if that is not proven."""
    values = analysis.values[list(actions)]
    proven = analysis.proven[list(actions)]
    if (proven & (values > bound)).any():
        return True
    return False if proven.all() else None


def _describe(position: Position, step: int, seat: int, action: int, proven: bool) -> Json:
    if action == FORFEIT:
        how = "by forfeiting"
        points = []
    else:
        how = f"with {position.name(action)}"
        points = game_of(position).clicks(record_of(position), seat, action)
    text = f"Seat {seat + 1} {'lost' if proven else 'probably lost'} it {how} after step {step}"
    return {"seat": seat, "proven": proven, "points": points, "text": text}
