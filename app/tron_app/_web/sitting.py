"""One tab's game. Its requests choose agents and maps only by their numbers in a `Menu`."""

import io
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

import tron_env
from tron_agents import Agent, Replay, _replay, make
from tron_agents._agent import fresh_copy
from tron_agents._faults import Faults
from tron_agents._reading import games_in
from tron_agents._schema import Section, validated
from tron_app._commentary import commentary, note, policy_for
from tron_app._film import Json, film, frame
from tron_app._web.menu import PERSON, Menu
from tron_env import InputError, Position
from tron_env._errors import at
from tron_env._files import clean
from tron_env._games import DEFAULT_GAME
from tron_env._stepping import FORFEIT

_HINT = "alphabeta:ms=200"
_COMMENTARY_MS, _MAX_MS_A_NOTE = 5000, 25
Number = Annotated[int, Field(ge=0)]


class Request(Section):
    type: Literal["new", "step", "undo", "hint", "analyse", "save", "open"]
    game: str = DEFAULT_GAME
    seats: Annotated[list[Number], Field(max_length=4)] = []
    map: Number = 0
    options: dict[str, bool | int] = {}
    name: Annotated[str, Field(max_length=200)] = ""  # of a file that the page read; never opened
    text: str | None = None  # what that file holds
    actions: dict[str, Number] = {}  # by seat


class Sitting:
    def __init__(self, menu: Menu) -> None:
        self._menu, self._bots = menu, dict[int, Agent]()
        self._seated: Sequence[Agent | None] = ()  # None for a person
        self._replay: Replay | None = None
        self._positions: list[Position] = []
        self._faults = Faults[int]()

    def answer(self, data: object) -> Json:
        request = validated(Request, data, "the request")
        if request.type not in ("new", "open") and not self._positions:
            raise InputError("start a game first")
        answer: Callable[[Request], Json] = getattr(self, f"_{request.type}")
        return answer(request)

    def close(self) -> None:
        for seat, bot in self._bots.items():
            self._faults.guarded(seat, bot.on_end, self._positions[-1])
        self._bots = {}

    def _new(self, request: Request) -> Json:
        seated = [self._menu.agent(request.game, number) for number in request.seats]
        options = self._menu.options(
            request.game, request.map, request.options, request.text, request.name
        )
        seed = secrets.randbelow(1 << 32)
        start = tron_env.new_position(request.game, seed=seed, players=len(seated), **options)
        for agent in filter(None, seated):
            agent._check(start)
        names = tuple(agent.name if agent else PERSON for agent in seated)
        return self._load(Replay(start, names, seed, ()), seated)

    def _open(self, request: Request) -> Json:
        with at(request.name):
            lines = io.StringIO(clean(request.text or ""))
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
            before._check_legal(seat, action)
        step = tuple(
            given[seat] if seat in given else self._faults.ask(seat, self._bots[seat], before, seat)
            for seat in before.active
        )
        now = _replay.after(before, step)
        self._positions.append(now)
        self._replay = replace(self._replay, moves=(*self._replay.moves, step))
        taken = {s: a for s, a in zip(before.active, step, strict=True) if a != FORFEIT}
        for seat, bot in self._bots.items():
            self._faults.guarded(seat, bot.on_step, now, dict(taken))
        if now.over:
            self.close()
        shown, shapes = before._draw().shapes, now._draw().shapes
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
            replay, now = replace(replay, moves=(*replay.moves, step)), _replay.after(now, step)
        return {"file": "".join(_replay.to_lines([replay]))}

    def _load(self, replay: Replay, seated: Sequence[Agent | None]) -> Json:
        positions = list(replay.positions())
        self.close()
        self._replay, self._positions, self._seated = replay, positions, seated
        self._faults.clear()
        self._bots = {seat: fresh_copy(agent) for seat, agent in enumerate(seated) if agent}
        for seat, bot in self._bots.items():
            self._faults.guarded(seat, bot.on_start, positions[-1], seat, replay.seed + seat)
        return {"film": film(replay), "live": bool(seated), **self._turn()}

    def _people(self, position: Position) -> list[int]:
        return [seat for seat in position.active if self._seated and not self._seated[seat]]

    def _turn(self) -> Json:
        """What each person who acts now can do."""
        now = self._positions[-1]
        game, state = now._game, now._state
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
        faults = [f"Seat {seat + 1} lost by a fault: {text}" for seat, text in self._faults.items()]
        prompt = "" if now.over else game.prompt(state)
        return {"turn": {"choices": choices, "prompt": prompt, "faults": faults}}
