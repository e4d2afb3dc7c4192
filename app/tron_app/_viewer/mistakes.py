"""Where a game was lost: the losing move, and the large drops in the loser's value before it.

A position is lost if the opponents can hold the seat to the result that it got. Going back from the
end, the exact solver and then a deep search prove that for as long as they can. If they reach a
position that is proven not to be lost, its move is the losing one. Otherwise the analyst's values
must show a costly move, or none is named.
"""

from collections.abc import Mapping
from dataclasses import replace

from tron_agents import Analysis, Equilibrium, Replay, make
from tron_agents._agents.policy import Policy
from tron_agents._replays.replay import WALKOVER
from tron_app._viewer.frames import Json
from tron_app._viewer.notes import note
from tron_app._viewer.proofs import PROVER, TOLERANCE, is_lost
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.position import game_of, record_of
from tron_env._jit import Array

_COSTLY = 0.1  # the least lasting loss of value that makes a move the probable losing one
_LARGE_DROP = 0.3
_SHOWN_DROPS = 3


def losing_seat(replay: Replay, loser: str | None) -> int | None:
    """Of several seats of one agent or one team, it is the one that moved last."""
    returns = replay.end.returns
    if not replay.end.over or min(returns) == max(returns):
        return None
    seats = [seat for seat, name in enumerate(replay.agents) if name == loser]
    if not seats or any(returns[seat] == max(returns) for seat in seats):
        seats = [seat for seat, value in enumerate(returns) if value == min(returns)]
    movers = [seat for position in replay.positions() for seat in position.active]
    return next((seat for seat in reversed(movers) if seat in seats), None)


class Loser:
    """A seat that lost. `notes` are by step, and `values` [steps + 1] are the seat's own."""

    def __init__(self, replay: Replay, seat: int, notes: list[list[Json]], values: Array) -> None:
        self._seat = seat
        self._values = values
        self._positions = list(replay.positions())
        self._actions = {
            step: move[position.active.index(seat)]
            for step, (position, move) in enumerate(
                zip(self._positions, replay.moves, strict=False)
            )
            if seat in position.active
        }
        self._notes = {k: one for k, row in enumerate(notes) for one in row if one["seat"] == seat}
        self._result = replay.end.returns[seat]
        self._next_better = min(other for other in replay.end.returns if other > self._result)
        self._resigned_while_waiting = WALKOVER in replay.moves[-1]
        self._prover = make(PROVER, seed=0)

    def review(self, policy: Policy | None, solutions: Mapping[int, Equilibrium]) -> Json:
        """The losing move or a remark, and the drops. A note that the proof refutes is replaced."""
        steps = list(self._actions)
        while steps and (verdict := self._is_lost(steps[-1], solutions)):
            steps.pop()
        name = f"Seat {self._seat + 1}"
        if not steps:
            return {"remark": f"{name} could be held to this result from its first move on."}
        is_unpunished = self._resigned_while_waiting and len(steps) == len(self._actions)
        proven = verdict is not None and not is_unpunished
        step = steps[-1] if proven else max(steps, key=self._cost)
        if not proven and self._cost(step) < _COSTLY:
            remark = f"{name} made no single move that the analyst finds to have cost its place."
            return {"remark": remark, "drops": self._drops(len(self._positions))}
        if proven and not self._regret(step):
            position = self._positions[step]
            deeper = note(position, self._seat, self._proof(step), policy, solutions.get(step))
            self._notes[step].update(deeper, by=PROVER)
        return {"lost": self._describe(step, proven), "drops": self._drops(step)}

    def _is_lost(self, step: int, solutions: Mapping[int, Equilibrium]) -> bool | None:
        if step in solutions:
            return bool(self._values[step] < self._result + TOLERANCE)
        return is_lost(self._prover, self._positions[step], self._seat, self._result)

    def _proof(self, step: int) -> Analysis:
        """The deep search, which is told what the played move is known to lead to."""
        analysis = self._prover.analyse(self._positions[step], self._seat)
        played = self._actions[step]
        if played == FORFEIT:
            return analysis
        values = analysis.values.copy()
        values[played] = min(values[played], self._result)
        if analysis.action != played:
            return replace(analysis, values=values)
        best = max(self._positions[step].legal(self._seat), key=values.__getitem__)
        return replace(analysis, values=values, action=best, line=())

    def _regret(self, step: int) -> float:
        """How far the page's table rates the played move below its first; 0 for one in the mix."""
        moves = self._notes[step]["moves"]
        if self._actions[step] == FORFEIT:
            return max(0.0, float(moves[0]["value"] - self._result))
        name = self._positions[step].name(self._actions[step])
        played = next(move for move in moves if move["name"] == name)
        return 0.0 if played["mix"] else max(0.0, float(moves[0]["value"] - played["value"]))

    def _cost(self, step: int) -> float:
        """The regret that was never won back, if the move left the better place out of reach."""
        best = self._notes[step]["moves"][0]["value"]
        later = [self._values[k] for k in self._actions if k > step]
        kept = max(best - self._regret(step), self._result, *later)
        return float(best - kept) if kept < (self._result + self._next_better) / 2 else 0.0

    def _drops(self, before: int) -> list[Json]:
        """The largest falls in value from one of the seat's moves to its next, in order."""
        values = [*self._values[list(self._actions)].tolist(), self._result]
        falls = [
            (step, old, new)
            for step, old, new in zip(self._actions, values, values[1:], strict=False)
            if step < before and old - new >= _LARGE_DROP
        ]
        largest = sorted(falls, key=lambda fall: fall[2] - fall[1])[:_SHOWN_DROPS]
        text = f"Seat {self._seat + 1}'s value fell from {{1:z.2f}} to {{2:z.2f}} after step {{0}}"
        return [{"step": fall[0], "text": text.format(*fall)} for fall in sorted(largest)]

    def _describe(self, step: int, proven: bool) -> Json:
        position = self._positions[step]
        action = self._actions[step]
        verb = "lost it" if proven else "probably lost it"
        if action == FORFEIT:
            how = "by forfeiting"
            points = []
        else:
            how = f"with {position.name(action)}"
            points = game_of(position).clicks(record_of(position), self._seat, action)
        text = f"Seat {self._seat + 1} {verb} {how} after step {step}"
        if len(position.active) > 1 and action != FORFEIT and not self._regret(step):
            text += ": a sound move, but the wrong guess"
        return {"step": step, "seat": self._seat, "proven": proven, "points": points, "text": text}
