"""One game's requests. They choose agents and maps only by their numbers in a `Menu`."""

import contextlib
import io
import json
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

import tron_env
from tron_agents import Agent, Replay, make
from tron_agents._agents.policy import Policy
from tron_agents._arena.loading import lazy_games
from tron_agents._core.built_in import traits
from tron_agents._replays.replay import to_lines
from tron_agents._search.budget import with_time
from tron_agents._storage.schema import StrictModel, validated
from tron_app._viewer.commentary import commentary
from tron_app._viewer.frames import Json, frame, frames_of
from tron_app._viewer.notes import note, policy_for, solution_of
from tron_app._viewer.outcome import all_endings
from tron_app._web.live_game import LiveGame, Seated
from tron_app._web.menu import PERSON, Menu, make_player
from tron_env import InputError, Position
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.position import game_of, record_of
from tron_env._util.errors import error_context
from tron_env._util.files import normalize_text

_HINT_MS = 200
_ANALYSIS_MS = 5000  # for a whole game
_MAX_MS_PER_NOTE = 25
_TRIAL_SECONDS = 1e-3
Number = Annotated[int, Field(ge=0)]


class Request(StrictModel):
    type: Literal["new", "open", "read", "step", "undo", "hint", "analyse"]
    game: str = DEFAULT_GAME
    seats: Annotated[list[Number | None], Field(max_length=4)] = []  # None if not on the menu
    teams: bool = False
    map: Number = 0
    options: dict[str, bool | int] = {}
    name: Annotated[str, Field(max_length=200)] = ""  # of a file that the page read; never opened
    text: str | None = None  # what that file holds, or moves that were typed
    actions: dict[str, Number] = {}  # by seat


class Session:
    def __init__(self, menu: Menu) -> None:
        self._menu = menu
        self._current: LiveGame | None = None

    def answer(self, text: str) -> str:
        """JSON for JSON."""
        try:
            request = validated(Request, _parsed(text), "the request")
            answer: Callable[[Request], Json] = getattr(self, f"_{request.type}")
            return json.dumps(answer(request))
        except InputError as error:
            return json.dumps({"error": str(error)})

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
        with _without_advice():
            start = tron_env.new_position(request.game, seed=seed, players=players, **options)
        return self._play(Replay(start, ("",) * players, seed, ()), request.seats)

    def _open(self, request: Request) -> Json:
        """Watch a file's first game, or with `seats` play on from its end."""
        with error_context(request.name), _without_advice():
            lines = io.StringIO(normalize_text(request.text or ""))
            if (load := next(lazy_games(lines, request.name, None, {}), None)) is None:
                raise InputError("it holds no game")
            replay = load()
        answer = self._play(replay, request.seats) if request.seats else self._load(replay, {})
        if lines.read().strip():
            answer["turn"]["warnings"].append("This is the first of the file's games.")
        return answer

    def _read(self, request: Request) -> Json:
        """The names of typed moves, as the game writes them. An unknown one stays as it is."""
        now = self._game.position
        rules = game_of(now)
        words = [one for word in (request.text or "").split() for one in rules.split_moves(word)]
        names = [now.name(now.parse(w)) if w.lower() in rules.action_ids else w for w in words]
        return {"names": names}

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
        policy = self._policy()
        seats = self._game.people(now) or now.active
        solution = solution_of(now)
        return {"hint": [note(now, k, analyst.analyse(now, k), policy, solution) for k in seats]}

    def _analyse(self, request: Request) -> Json:
        replay = self._game.replay
        notes = max(1, sum(map(len, replay.moves)))
        analyst = _analyst(replay.start, min(_MAX_MS_PER_NOTE, _ANALYSIS_MS / notes))
        return {"commentary": commentary(replay, analyst, self._policy(), loser=PERSON)}

    def _policy(self) -> Policy | None:
        return policy_for(self._game.replay.start, list(map(make, self._menu.policies)))

    def _play(self, replay: Replay, seats: Sequence[int | None]) -> Json:
        """Go on from the end of `replay`, with the players of these numbers in the menu.

        A seat that is out keeps its name, since its result and any fault are that player's. The
        game is only watched if another seat has no player.
        """
        end = replay.end
        if len(seats) != end.players:
            raise InputError(f"it needs {end.players} players, not {len(seats)}")
        names = list(replay.agents)
        for seat in {*end.playing} - {ending.seat for ending in all_endings(replay)}:
            if (number := seats[seat]) is None:
                return self._load(replay, {})
            names[seat] = self._menu.player(end.game, number)
        offered = [seat for seat, name in enumerate(names) if self._menu.offers(end.game, name)]
        seated = {seat: make_player(names[seat]) for seat in offered}
        for agent in filter(None, seated.values()):
            _check_can_play(agent, replay.start)
        return self._load(replace(replay, agents=tuple(names)), seated)

    def _load(self, replay: Replay, seated: Seated) -> Json:
        game = LiveGame(replay, seated)
        self.close()
        self._current = game
        radii = {agent.name: traits(agent).radius for agent in seated.values() if agent}
        film = {**frames_of(game.replay, radii=radii), "live": bool(seated)}
        people = [seat for seat, agent in seated.items() if not agent]
        return {"film": film, "people": people, **self._state()}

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


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("the request is not JSON") from None


@contextlib.contextmanager
def _without_advice() -> Iterator[None]:
    """The library's errors read "cause; advice", and advise options that the page does not have."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error).rsplit("; ", 1)[0]) from None


def _check_can_play(agent: Agent, start: Position) -> None:
    """A trusted agent's error would stop the game and not lose it, so it makes a trial move."""
    with _without_advice():
        traits(agent).check(start)
        if traits(agent).trusted and not start.over:
            with_time(agent, lambda _: _TRIAL_SECONDS).act(start, start.active[0])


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
