"""One tab's game. Its requests choose agents and maps only by their numbers in a `Menu`."""

import io
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

import tron_env
from tron_agents import Agent, Replay, make
from tron_agents._internal import CALLER, Seating, games_in, to_lines, traits
from tron_agents._internal.storage import StrictModel, validated
from tron_app._viewer.commentary import commentary, note, policy_for
from tron_app._viewer.frames import Json, frame, frames_of
from tron_app._web.menu import PERSON, Menu
from tron_env import BatchEnv, InputError, Position
from tron_env._internal import (
    DEFAULT_GAME,
    FORFEIT,
    check_legal,
    drawing_of,
    engine_of,
    error_context,
    game_of,
    normalize_text,
    record_of,
)

_HINT = "alphabeta:ms=200"
_ANALYSIS_MS = 5000  # for a whole game
_MAX_MS_PER_NOTE = 25
_THE_GAME = np.ones(1, bool)
Number = Annotated[int, Field(ge=0)]


class Request(StrictModel):
    type: Literal["new", "step", "undo", "hint", "analyse", "save", "open"]
    game: str = DEFAULT_GAME
    seats: Annotated[list[Number], Field(max_length=4)] = []
    map: Number = 0
    options: dict[str, bool | int] = {}
    name: Annotated[str, Field(max_length=200)] = ""  # of a file that the page read; never opened
    text: str | None = None  # what that file holds
    actions: dict[str, Number] = {}  # by seat


class Session:
    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self._seated: Sequence[Agent | None] = ()  # None for a person
        self._replay: Replay | None = None
        self._positions: list[Position] = []
        self._seating: Seating | None = None

    def answer(self, data: object) -> Json:
        request = validated(Request, data, "the request")
        if request.type not in ("new", "open") and not self._positions:
            raise InputError("start a game first")
        answer: Callable[[Request], Json] = getattr(self, f"_{request.type}")
        return answer(request)

    def close(self) -> None:
        if self._seating:
            self._seating.leave(_THE_GAME)

    def _new(self, request: Request) -> Json:
        seated = [self._menu.agent(request.game, number) for number in request.seats]
        options = self._menu.options(
            request.game, request.map, request.options, request.text, request.name
        )
        seed = secrets.randbelow(1 << 32)
        start = tron_env.new_position(request.game, seed=seed, players=len(seated), **options)
        for agent in filter(None, seated):
            traits(agent).check(start)
        names = tuple(agent.name if agent else PERSON for agent in seated)
        return self._load(Replay(start, names, seed, ()), seated)

    def _open(self, request: Request) -> Json:
        with error_context(request.name):
            lines = io.StringIO(normalize_text(request.text or ""))
            if (replay := next(games_in(lines, request.name, None, {}), None)) is None:
                raise InputError("it holds no game")
            return self._load(replay, ())

    def _step(self, request: Request) -> Json:
        assert self._replay
        before = self._positions[-1]
        if before.over or not self._seating:
            raise InputError("this game has ended; start another")
        actions = np.full((1, before.players), FORFEIT)
        for seat in self._people(before):
            action = request.actions.get(str(seat), FORFEIT)
            check_legal(before, seat, action)
            actions[0, seat] = action
        self._seating.act(actions)
        self._seating.step(actions)
        step = tuple(actions[0, list(before.active)].tolist())
        now = self._seating.env.position(0)
        self._positions.append(now)
        self._replay = replace(self._replay, moves=(*self._replay.moves, step))
        shown, shapes = drawing_of(before).shapes, drawing_of(now).shapes
        return {"frame": frame(before, step, now, shown, shapes), **self._turn()}

    def _undo(self, request: Request) -> Json:
        """Back to the last position in which a person acted."""
        assert self._replay
        mine = [k for k, now in enumerate(self._positions[:-1]) if self._people(now)]
        if not mine:
            raise InputError("there is no move of yours to take back")
        return self._load(replace(self._replay, moves=self._replay.moves[: mine[-1]]), self._seated)

    def _hint(self, request: Request) -> Json:
        now, analyst = self._positions[-1], make(_HINT)
        policy = policy_for(now, self._menu.named)
        return {
            "hint": [note(now, seat, analyst, policy) for seat in self._people(now) or now.active]
        }

    def _analyse(self, request: Request) -> Json:
        notes = max(1, sum(len(now.active) for now in self._positions))
        analyst = make(f"alphabeta:ms={min(_MAX_MS_PER_NOTE, _ANALYSIS_MS / notes):.2g}")
        policy = policy_for(self._positions[0], self._menu.named)
        return {"commentary": commentary(self._positions, analyst, policy)}

    def _save(self, request: Request) -> Json:
        """So that the file is a whole game, those who are still playing give up."""
        assert self._replay
        replay = self._replay
        while not replay.end.over:
            replay = replace(replay, moves=(*replay.moves, (FORFEIT,) * len(replay.end.active)))
        return {"file": "".join(to_lines([replay]))}

    def _load(self, replay: Replay, seated: Sequence[Agent | None]) -> Json:
        positions = list(replay.positions())
        self.close()
        self._replay = replay
        self._positions = positions
        self._seated = seated
        self._seating = _seat(seated, positions[-1], replay.seed) if seated else None
        return {"film": frames_of(replay), "live": bool(seated), **self._turn()}

    def _people(self, position: Position) -> list[int]:
        return [seat for seat in position.active if self._seated and not self._seated[seat]]

    def _turn(self) -> Json:
        """What each person who acts now can do."""
        now = self._positions[-1]
        choices = {seat: _choices(now, seat) for seat in self._people(now)}
        faults = self._seating.faults if self._seating else {}
        messages = [f"Seat {seat + 1} lost by a fault: {why}" for (_, seat), why in faults.items()]
        prompt = "" if now.over else game_of(now).prompt(record_of(now))
        return {"turn": {"choices": choices, "prompt": prompt, "faults": messages}}


def _choices(position: Position, seat: int) -> list[Json]:
    mask = position.action_mask(seat).tolist()
    return [
        {
            "action": action,
            "name": position.name(action),
            "clicks": game_of(position).clicks(record_of(position), seat, action),
            "safe": mask[action],
        }
        for action in position.legal(seat)
    ]


def _seat(seated: Sequence[Agent | None], position: Position, seed: int) -> Seating:
    """The referee of one game from `position`."""
    record = record_of(position)
    options = game_of(position).options_like(record)
    env = BatchEnv(1, position.game, autoreset=False, observe=False, **options)
    engine_of(env).load(record, np.array([seed]), position.map_name)
    agents = [agent for agent in seated if agent]
    seating = Seating(env, agents, referee=True)
    seating.seat(_THE_GAME, np.array([[agents.index(one) if one else CALLER for one in seated]]))
    return seating
