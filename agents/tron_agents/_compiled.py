"""Agents that think inside compiled code: each is a record type and a variant of `think`."""

import functools
import threading
from typing import Any

import numpy as np

from tron_agents._agent import Analysis, BatchAnalysis, Batched, batch_analysis, wanted_pairs
from tron_env import BatchEnv, InputError, Position
from tron_env._errors import at
from tron_env._game import Game
from tron_env._jit import Array, CompileError, Record, cause_of, hook, inline, kernel, record
from tron_env._memory import check_memory
from tron_env._random import STREAM, draw
from tron_env._rules import MAX_SEATS

MAX_LINE = 64
_REPORT_COPIES = 4  # while they are put in order
NO_MEMORY = np.zeros(0, np.uint8)


@functools.cache
def report_dtype(actions: int) -> np.dtype[Any]:
    return record(
        wanted=np.bool_,  # whether the caller wants more than the action
        values=(np.float32, actions),
        proven=(np.uint8, actions),
        depth=np.int64,
        nodes=np.int64,
        line=(np.int16, (MAX_LINE, MAX_SEATS)),  # for each step, an action for each seat
        line_length=np.int64,
    )


def bot_record(*tags: str, **fields: Any) -> Array:
    """[1] a zeroed record for an agent: its random stream, its settings and its working state."""
    return np.zeros(1, record(*tags, stream=STREAM, **fields))


@hook
def think(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    """The action of an active seat. It leaves `state` alone and depends on no earlier call."""
    raise NotImplementedError


@kernel
def _think_for_all(
    bots: Array, memory: Any, states: Array, pairs: Array, noise: Array, reports: Array, out: Array
) -> None:
    for k in range(len(pairs)):
        bots[0].stream.counter = noise[k]
        report = reports[min(k, len(reports) - 1)]
        out[k] = think(bots[0], memory, states[pairs[k, 0]], pairs[k, 1], report)


@inline
def replaces(score: Any, best: Any, ties: int, stream: Record) -> tuple[bool, int]:
    """Whether `score` takes over from the `best` so far, and how many now tie for best.

    Of equal scores each is as likely as any other to be the one that is kept.
    """
    if ties == 0 or score > best:
        return True, 1
    if score == best:
        return draw(stream, ties + 1) == 0, ties + 1
    return False, ties


class Compiled(Batched):
    games: tuple[str, ...] = ()  # those that it plays; none stands for all
    _trusted = True

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        self._equipment: dict[str, tuple[Array, Any, threading.Lock]] = {}

    def _plays(self, game: str) -> bool:
        return super()._plays(game) and game in (self.games or [game])

    def _equip(self, game: Game) -> tuple[Array, Any]:
        """The `bot` and `memory` for `think`."""
        raise NotImplementedError

    def _decide(self, game: Game, states: Array, pairs: Array, noise: Array) -> Array:
        report = np.zeros(1, report_dtype(len(game.action_names)))
        return self._think(game, states, pairs, noise, report)

    def _think(
        self, game: Game, states: Array, pairs: Array, noise: Array, reports: Array
    ) -> Array:
        if game.name not in self._equipment:
            if self.games and game.name not in self.games:
                raise InputError(f"{self.name} plays {' and '.join(self.games)}, not {game.name}")
            with at(self.name):
                self._equipment[game.name] = *self._equip(game), threading.Lock()
        actions = np.empty(len(pairs), np.int64)
        bots, memory, in_use = self._equipment[game.name]
        try:
            with in_use:
                _think_for_all(bots, memory, states, pairs, noise, reports, actions)
        except (CompileError, KeyError) as error:
            raise InputError(f"{self.name}: numba cannot compile it: {cause_of(error)}") from error
        return actions

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_equipment": {}}


class Analysing(Compiled):
    """A compiled agent whose `think` fills in the report when that is wanted."""

    def analyse(self, position: Position, seat: int) -> Analysis:
        (action,), (report,) = self._report(*self._one(position, seat))
        line = []
        for step in report["line"][: report["line_length"]].tolist():
            if position.over:
                break
            line.append(tuple(step[mover] for mover in position.active))
            position = position.play(*line[-1])
        values, proven = report["values"].copy(), report["proven"] > 0
        depth, nodes = int(report["depth"]), int(report["nodes"])
        return Analysis(int(action), values, proven, depth, nodes, tuple(line))

    def analyse_batch(self, env: BatchEnv, seats: Array | None = None) -> BatchAnalysis:
        pairs = wanted_pairs(env, seats)
        return batch_analysis(env, pairs, *self._report(*self._many(env, pairs)))

    def _report(self, game: Game, states: Array, pairs: Array, noise: Array) -> tuple[Array, Array]:
        kind = report_dtype(len(game.action_names))
        check_memory("the analysis", _REPORT_COPIES * len(pairs) * kind.itemsize, "use fewer games")
        reports = np.zeros(len(pairs), kind)
        reports["wanted"], reports["values"] = True, -1
        return self._think(game, states, pairs, noise, reports), reports
