"""A game between people and agents, under the referee of matches."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tron_agents import Agent, Replay
from tron_agents._core.seating import CALLER, Seating
from tron_app import _output as output
from tron_app._viewer.outcome import seat_name
from tron_env import InputError, Position
from tron_env._core.batch_env import DrivenBatch, engine_of
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.position import check_legal, game_of, record_of
from tron_env._core.rng import MAX_SEED

Seated = Mapping[int, Agent | None]  # by seat, with None for a person
_THE_GAME = np.ones(1, bool)


class LiveGame:
    """It goes on from the end of `replay`. Seats that are out need no player."""

    def __init__(self, replay: Replay, seated: Seated) -> None:
        self.positions = list(replay.positions())
        self.replay = replace(replay, unfinished=not self.position.over)
        self.seated = seated
        self._errors: dict[int, str] = {}  # by seat
        self._seating = _seat(seated, self.position, replay.seed) if seated else None
        self._report_errors()

    @property
    def position(self) -> Position:
        return self.positions[-1]

    def people(self, position: Position) -> list[int]:
        """The active seats that people have."""
        return [seat for seat in position.active if seat in self.seated and not self.seated[seat]]

    def step(self, given: Mapping[int, int]) -> None:
        """Play the people's actions, by seat, together with the agents'."""
        before = self.position
        if before.over or not self._seating:
            raise InputError("this game has ended; start another")
        actions = np.full((1, before.players), FORFEIT)
        for seat in self.people(before):
            check_legal(before, seat, given.get(seat, FORFEIT))
            actions[0, seat] = given[seat]
        self._seating.act(actions)
        self._seating.env.step(actions)
        self._report_errors()
        step = {seat: int(actions[0, seat]) for seat in before.active}
        faults = [(seat, self._errors[seat]) for seat in step if step[seat] == FORFEIT]
        self.positions.append(self._seating.env.position(0))
        self.replay = replace(
            self.replay,
            moves=(*self.replay.moves, tuple(step.values())),
            faults=(*self.replay.faults, *faults),
            unfinished=not self.position.over,
        )

    def before_last_move(self) -> Replay | None:
        """The game up to the last position in which a person acted, if there is one."""
        for step in reversed(range(len(self.replay.moves))):
            if not self.seated.keys() >= {*self.positions[step].active}:
                break
            if self.people(self.positions[step]):
                later = {seat for position in self.positions[step:] for seat in position.active}
                faults = [(seat, error) for seat, error in self.replay.faults if seat not in later]
                return replace(self.replay, moves=self.replay.moves[:step], faults=tuple(faults))
        return None

    def warnings(self) -> list[str]:
        """The errors that agents raised when it could no longer cost them the game."""
        return [
            f"Warning: {seat_name(self.replay, seat)} raised {error} after its last move. "
            "The result stands."
            for seat, error in self._errors.items()
            if seat not in self.position.playing and seat not in dict(self.replay.faults)
        ]

    def close(self) -> None:
        if self._seating:
            self._seating.leave(_THE_GAME)
            self._report_errors()

    def _report_errors(self) -> None:
        """Print the traceback of each new error."""
        if not self._seating:
            return
        for (game, seat), error in self._seating.faults.items():
            if seat not in self._errors:
                traceback = self._seating.tracebacks[game, seat]
                self._errors[seat] = error
                output.say(f"{seat_name(self.replay, seat)} raised an error:\n{traceback}")


def _seat(seated: Seated, position: Position, seed: int) -> Seating | None:
    """The referee of one game from `position`, unless that is over."""
    if position.over:
        return None
    record = record_of(position)
    options = game_of(position).options_like(record)
    env = DrivenBatch(1, position.game, options, may_forfeit=True)
    engine_of(env).load(record, np.array([seed % MAX_SEED]), position.map_name)
    playing = [seated.get(k) if k in position.playing else None for k in range(position.players)]
    agents = [agent for agent in playing if agent]
    seating = Seating(env, agents, referee=True)
    seating.seat(_THE_GAME, np.array([[agents.index(one) if one else CALLER for one in playing]]))
    return seating
