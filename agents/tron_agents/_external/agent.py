"""Both ends of a protocol: anybody's program as an agent, and any agent as such a program."""

import copy
import os
import shlex
import shutil
from collections.abc import Iterator

from tron_agents._core.agent import Agent, checked_action
from tron_agents._core.built_in import Traits
from tron_agents._external.process import BotError, Process
from tron_agents._games.formats import PROTOCOLS
from tron_agents._search.budget import with_time
from tron_env import InputError, Position
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path
from tron_env._util.validate import check_choice

# Move overhead: of its `ms`, a bot keeps this for reading the board and for scheduler stalls.
_PIPE_SHARE = 0.15
_PIPE_SECONDS = 0.015
_BY_GAME = {protocol.game: protocol for protocol in PROTOCOLS.values()}


class External(Traits, Agent):
    """A program that speaks its game's protocol. Each game starts it anew.

    Args:
        command: Split as a shell would, with `~/` expanded, but run without one.
    """

    games = list(_BY_GAME)
    seconds_per_move = 0.02

    def __init__(self, command: str) -> None:
        if os.name != "posix":
            raise InputError("exec: agents need Linux or macOS; on Windows use WSL")
        self.made_from = command
        self._command = split_command(command)
        self.move_ms: float | None = None
        self.first_move_ms: float | None = None
        self._process: Process | None = None
        self._opening: Position | None = None

    def with_limits(self, move_ms: float | None, first_move_ms: float | None) -> "External":
        """The same program under another clock. None is the protocol's own limit."""
        timed = copy.copy(self)
        timed.move_ms = move_ms
        timed.first_move_ms = first_move_ms
        return timed

    def check(self, position: Position) -> None:
        _BY_GAME[_checked_game(position)].check(position)

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        self.check(position)
        self.on_end(position)
        self._opening = position

    def act(self, position: Position, seat: int) -> int:
        protocol = _BY_GAME[_checked_game(position)]
        move_ms = self.move_ms or protocol.move_ms
        limit = move_ms
        prompts = [protocol.prompt(position, seat)]
        try:
            if self._process is None:  # Starting it now keeps it off the other bots' time.
                protocol.check(position)
                self._process = Process(self._command)
                limit = self.first_move_ms or max(protocol.first_move_ms, move_ms)
                prompts[:0] = protocol.catch_up(self._opening or position, seat)
            for prompt in prompts:
                answer = self._process.ask(prompt, limit)
                limit = move_ms
            word = answer.split()[0] if answer.split() else ""
            if word not in protocol.answers:
                raise BotError(
                    f"answered {answer[:40]!r}, not one of {', '.join(protocol.answers)}"
                )
        except BaseException:
            self.on_end(position)
            raise
        return protocol.answers.index(word)

    def on_end(self, position: Position) -> None:
        if self._process is not None:
            self._process.end()
        self._process = self._opening = None

    def __getstate__(self) -> dict[str, object]:
        """A copy starts a process of its own."""
        return {**vars(self), "_process": None, "_opening": None}


def split_command(command: str) -> list[str]:
    """As a shell would, except that a command that is only a program's path needs no quotes."""
    whole = expand_path(command.strip())
    if "/" in command and shutil.which(whole.absolute()):
        return [str(whole.absolute())]
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"the command cannot be split: {error}") from None
    words = [os.path.expanduser(word) if "/" in word else word for word in words]
    if not words or not shutil.which(words[0]):
        raise InputError(
            "no such program, or it is not executable; write ./NAME for one in this folder, "
            "and quotes round a path with spaces"
        )
    return words


def _checked_game(position: Position) -> str:
    return check_choice("game for exec: agents", position.game, _BY_GAME)


def answers(agent: Agent, protocol_name: str, lines: Iterator[str], seed: int) -> Iterator[str]:
    """Play one game as a contest entry: an answer for each prompt in `lines`."""
    protocol = PROTOCOLS[check_choice("protocol", protocol_name, PROTOCOLS)]
    last = None
    agent = with_time(agent, lambda seconds: seconds - min(_PIPE_SHARE * seconds, _PIPE_SECONDS))
    for position, seat in _in_stdin(protocol.turns(line.rstrip("\n") for line in lines)):
        if last is None and not position.over:
            agent.on_start(position, seat, seed)
            last = position
        elif last is not None and not last.over:
            for step in protocol.steps(last, position):
                agent.on_step(*step)
            last = position
        if position.over:
            yield protocol.answers[protocol.survivors_move(position, seat)]
        else:
            yield protocol.answers[checked_action(agent, position, seat)]
    if last is not None:
        agent.on_end(last)


def _in_stdin(turns: Iterator[tuple[Position, int]]) -> Iterator[tuple[Position, int]]:
    """Only the errors of reading name it, and not those of the agent."""
    with error_context("stdin"):
        yield from turns
