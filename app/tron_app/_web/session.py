"""One tab's requests. They choose agents and maps only by their numbers in a `Menu`."""

import io
import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

import tron_env
from tron_agents import Agent, Replay, make
from tron_agents._core.built_in import traits
from tron_agents._core.replay import to_lines
from tron_agents._replays.load import games_in
from tron_agents._storage.schema import StrictModel, validated
from tron_app._viewer.commentary import commentary, note, policy_for, solution_of
from tron_app._viewer.frames import Json, frame, frames_of
from tron_app._web.live_game import LiveGame
from tron_app._web.menu import PERSON, Menu
from tron_env import InputError, Position
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.position import game_of, record_of
from tron_env._util.errors import error_context
from tron_env._util.files import normalize_text

_HINT_MS = 200
_ANALYSIS_MS = 5000  # for a whole game
_MAX_MS_PER_NOTE = 25
Number = Annotated[int, Field(ge=0)]


class Request(StrictModel):
    type: Literal["new", "step", "undo", "hint", "analyse", "save", "open"]
    game: str = DEFAULT_GAME
    seats: Annotated[list[Number], Field(max_length=4)] = []
    teams: bool = False
    map: Number = 0
    options: dict[str, bool | int] = {}
    name: Annotated[str, Field(max_length=200)] = ""  # of a file that the page read; never opened
    text: str | None = None  # what that file holds
    actions: dict[str, Number] = {}  # by seat


class Session:
    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self._current: LiveGame | None = None

    def answer(self, data: object) -> Json:
        request = validated(Request, data, "the request")
        answer: Callable[[Request], Json] = getattr(self, f"_{request.type}")
        return answer(request)

    def close(self) -> None:
        if self._current:
            self._current.close()

    @property
    def _game(self) -> LiveGame:
        if not self._current:
            raise InputError("start a game first")
        return self._current

    def _new(self, request: Request) -> Json:
        options = self._menu.options(
            request.game, request.map, request.options, request.text, request.name
        )
        if request.teams:
            options["teams"] = 2
        seed = secrets.randbelow(1 << 32)
        players = len(request.seats)
        start = tron_env.new_position(request.game, seed=seed, players=players, **options)
        return self._play(Replay(start, (), seed, ()), request.seats)

    def _open(self, request: Request) -> Json:
        """Watch a file's first game, or with `seats` play on from its end."""
        with error_context(request.name):
            lines = io.StringIO(normalize_text(request.text or ""))
            games = games_in(lines, request.name, None, {})
            if (replay := next(games, None)) is None:
                raise InputError("it holds no game")
            answer = self._play(replay, request.seats) if request.seats else self._load(replay, ())
        if lines.read().strip():
            answer["turn"]["warnings"].append(
                "This is the file's first game. `tron replay FILE --html PAGE` shows the others."
            )
        return answer

    def _step(self, request: Request) -> Json:
        game = self._game
        before = game.position
        given = request.actions
        game.step({seat: given[str(seat)] for seat in before.active if str(seat) in given})
        step = game.replay.moves[-1]
        return {"frame": frame(game.replay, before, step, game.position), **self._state()}

    def _undo(self, request: Request) -> Json:
        if not (replay := self._game.before_last_move()):
            raise InputError("there is no move of yours to take back")
        return self._load(replay, self._game.seated)

    def _hint(self, request: Request) -> Json:
        now = self._game.position
        analyst = _analyst(now, _HINT_MS)
        policy = policy_for(now, self._menu.named)
        seats = self._game.people(now) or now.active
        solution = solution_of(now)
        return {"hint": [note(now, seat, analyst, policy, solution) for seat in seats]}

    def _analyse(self, request: Request) -> Json:
        replay = self._game.replay
        notes = max(1, sum(map(len, replay.moves)))
        analyst = _analyst(replay.start, min(_MAX_MS_PER_NOTE, _ANALYSIS_MS / notes))
        policy = policy_for(replay.start, self._menu.named)
        return {"commentary": commentary(replay, analyst, policy, loser=PERSON)}

    def _save(self, request: Request) -> Json:
        return {"file": self._state()["file"]}

    def _play(self, replay: Replay, seats: Sequence[int]) -> Json:
        """Go on from the end of `replay`, with the agents of these numbers in the menu."""
        start = replay.start
        if len(seats) != start.players:
            raise InputError(f"it needs {start.players} players, not {len(seats)}")
        seated = [self._menu.agent(start.game, number) for number in seats]
        for agent in filter(None, seated):
            traits(agent).check(start)
        names = tuple(agent.name if agent else PERSON for agent in seated)
        return self._load(replace(replay, agents=names), seated)

    def _load(self, replay: Replay, seated: Sequence[Agent | None]) -> Json:
        game = LiveGame(replay, seated)
        self.close()
        self._current = game
        radii = {agent.name: traits(agent).radius for agent in seated if agent}
        return {"film": frames_of(game.replay, radii=radii), "live": bool(seated), **self._state()}

    def _state(self) -> Json:
        """The game as a file, which the page keeps, and what each person who acts now can do."""
        game = self._game
        now = game.position
        faults = [f"Seat {seat + 1} lost by a fault: {error}" for seat, error in game.replay.faults]
        turn = {
            "choices": {seat: _choices(now, seat) for seat in game.people(now)},
            "prompt": "" if now.over else game_of(now).prompt(record_of(now)),
            "faults": faults,
            "warnings": game.warnings(),
            "can_undo": game.before_last_move() is not None,
        }
        return {"turn": turn, "file": "".join(to_lines([game.replay]))}


def _analyst(position: Position, ms: float) -> Agent:
    mixes = position.players == 2 and game_of(position).simultaneous
    return make(f"{'nash' if mixes else 'alphabeta'}:ms={max(1, round(ms))}")


def _choices(position: Position, seat: int) -> list[Json]:
    game = game_of(position)
    state = record_of(position)
    mask = position.action_mask(seat).tolist()
    return [
        {
            "action": action,
            "name": position.name(action),
            "clicks": game.clicks(state, seat, action),
            "captures": game.captures(state, seat, action),
            "safe": mask[action],
        }
        for action in position.legal(seat)
    ]
