"""One tab's game. Its requests choose agents and maps only by their numbers in a `Menu`."""

import io
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

import tron_env
from tron_agents import Agent, Replay, make
from tron_agents._internal import Copies, after, games_in, to_lines, traits
from tron_agents._internal.storage import StrictModel, validated
from tron_app._viewer.commentary import commentary, note, policy_for
from tron_app._viewer.frames import Json, frame, frames_of
from tron_app._web.menu import PERSON, Menu
from tron_env import InputError, Position
from tron_env._internal import (
    DEFAULT_GAME,
    FORFEIT,
    check_legal,
    drawing_of,
    error_context,
    game_of,
    normalize_text,
    record_of,
)

_HINT = "alphabeta:ms=200"
_COMMENTARY_MS, _MAX_MS_A_NOTE = 5000, 25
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
        self._bots = Copies(referee=True)

    def answer(self, data: object) -> Json:
        request = validated(Request, data, "the request")
        if request.type not in ("new", "open") and not self._positions:
            raise InputError("start a game first")
        answer: Callable[[Request], Json] = getattr(self, f"_{request.type}")
        return answer(request)

    def close(self) -> None:
        if self._positions:
            self._bots.end(0, self._positions[-1])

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
        if before.over or not self._seated:
            raise InputError("this game has ended; start another")
        given = {seat: request.actions.get(str(seat), FORFEIT) for seat in self._people(before)}
        for seat, action in given.items():
            check_legal(before, seat, action)
        step = tuple(
            given[seat] if seat in given else self._bots.act(0, seat, before)
            for seat in before.active
        )
        now = after(before, step)
        self._positions.append(now)
        self._replay = replace(self._replay, moves=(*self._replay.moves, step))
        taken = {s: a for s, a in zip(before.active, step, strict=True) if a != FORFEIT}
        self._bots.notify(0, now, taken)
        if now.over:
            self.close()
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
        analyst = make(f"alphabeta:ms={min(_MAX_MS_A_NOTE, _COMMENTARY_MS / notes):.2g}")
        policy = policy_for(self._positions[0], self._menu.named)
        return {"commentary": commentary(self._positions, analyst, policy)}

    def _save(self, request: Request) -> Json:
        """So that the file is a whole game, those who are still playing give up."""
        assert self._replay
        replay, now = self._replay, self._positions[-1]
        while not now.over:
            step = (FORFEIT,) * len(now.active)
            replay, now = replace(replay, moves=(*replay.moves, step)), after(now, step)
        return {"file": "".join(to_lines([replay]))}

    def _load(self, replay: Replay, seated: Sequence[Agent | None]) -> Json:
        positions = list(replay.positions())
        self.close()
        self._replay, self._positions, self._seated = replay, positions, seated
        self._bots.faults.clear()
        for seat, agent in enumerate(seated):
            if agent:
                self._bots.start(0, seat, agent, positions[-1], replay.seed + seat)
        return {"film": frames_of(replay), "live": bool(seated), **self._turn()}

    def _people(self, position: Position) -> list[int]:
        return [seat for seat in position.active if self._seated and not self._seated[seat]]

    def _turn(self) -> Json:
        """What each person who acts now can do."""
        now = self._positions[-1]
        game, state = game_of(now), record_of(now)
        choices = {
            seat: [
                {
                    "action": a,
                    "name": now.name(a),
                    "clicks": game.clicks(state, seat, a),
                    "safe": safe[a],
                }
                for safe in [now.action_mask(seat).tolist()]
                for a in now.legal(seat)
            ]
            for seat in self._people(now)
        }
        faults = [
            f"Seat {seat + 1} lost by a fault: {text}"
            for (_, seat), text in self._bots.faults.items()
        ]
        prompt = "" if now.over else game.prompt(state)
        return {"turn": {"choices": choices, "prompt": prompt, "faults": faults}}
