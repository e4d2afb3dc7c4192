"""Compiled agents: each is a record type and a variant of `select_action`.

The `bot` record holds an agent's settings and search state, `memory` its large tables, and a
`report` what an analysis returns.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from tron_agents._core.analysis import Analysis, BatchAnalysis, batch_analysis
from tron_agents._core.built_in import Batched
from tron_agents._core.stack import call_with_stack
from tron_agents._core.turns import Turns
from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.game import Game
from tron_env._core.hooks import MAX_SEATS
from tron_env._core.rng import STREAM, randint
from tron_env._core.states import layout_of, records_of
from tron_env._jit import Array, CompileError, Record, cause_of, hook, inline, kernel, record
from tron_env._util.errors import error_context
from tron_env._util.memory import check_memory
from tron_env._util.threads import run_chunks

MAX_PV = 64
_REPORT_COPIES = 4  # the copies that an analysis needs at its peak
_BASE_STACK_BYTES = 1 << 20  # for the caller, the compiler, and the scratch arrays of a leaf
_FRAME_BYTES = 8 << 10  # for each ply, apart from its copies of the state
_MIN_CHUNK_SECONDS = 5e-4
_CHUNKS_PER_THREAD = 64  # One search can take a thousand times as long as the next.
NO_MEMORY = np.zeros(0, np.uint8)


@functools.cache
def report_dtype(actions: int) -> np.dtype[Any]:
    return record(
        wanted=np.bool_,  # whether the caller wants an analysis, and not only the action
        probs_wanted=np.bool_,  # whether it wants `strategy` from agents that only break ties
        strategy=(np.float32, actions),  # in proportion to the probabilities, or all zeros
        values=(np.float32, actions),
        proven=(np.uint8, actions),
        depth=np.int64,
        nodes=np.int64,
        pv=(np.int16, (MAX_PV, MAX_SEATS)),  # the principal variation: [step, seat]
        pv_length=np.int64,
    )


def stack_bytes(plies: int, states: Array) -> int:
    """A generous bound on the stack that kernels need, if they recurse so deep with such states."""
    return _BASE_STACK_BYTES + (plies + 2) * (_FRAME_BYTES + 2 * states.itemsize)


def bot_record(*tags: str, **fields: Any) -> Array:
    """[1] a zeroed record for an agent: its random stream, its settings and its working state."""
    return np.zeros(1, record(*tags, stream=STREAM, **fields))


@hook
def select_action(bot: Record, memory: Any, state: Record, seat: int, report: Record) -> int:
    """The action of an active seat. It leaves `state` alone and depends on no earlier call."""
    raise NotImplementedError


@kernel
def _select_actions(
    bots: Array,
    memory: Any,
    states: Array,
    pairs: Array,
    rng_keys: Array,
    reports: Array,
    out: Array,
) -> None:
    for k in range(len(pairs)):
        bots[0].stream.counter = rng_keys[k]
        report = reports[min(k, len(reports) - 1)]
        out[k] = select_action(bots[0], memory, states[pairs[k, 0]], pairs[k, 1], report)


@inline
def argmax_update(score: Any, best: Any, ties: int, stream: Record) -> tuple[bool, int]:
    """One step of an argmax with random tie-breaking: whether to take `score`, and the ties."""
    if ties == 0 or score > best:
        return True, 1
    if score == best:
        return randint(stream, ties + 1) == 0, ties + 1
    return False, ties


@inline
def report_tie(report: Record, action: int, score: Any, best: Any, ties: int) -> None:
    """Before `argmax_update`: keep the best actions so far marked in the report's strategy."""
    if report.probs_wanted and (ties == 0 or score >= best):
        if ties == 0 or score > best:
            report.strategy[:] = 0
        report.strategy[action] = 1


def strategies_in(reports: Array, actions: Array) -> Array:
    """[B, A] Where a search wrote no strategy, it is pure."""
    strategies = reports["strategy"].copy()
    pure = np.flatnonzero(~strategies.any(axis=1))
    strategies[pure, actions[pure]] = 1
    return strategies


class Worker(NamedTuple):
    """What one search at a time works in."""

    bot: Array
    memory: Any


def stop_searches(workers: list[Worker]) -> None:
    """After Ctrl-C or an error, end the searches of other threads. It leaves `workers` unusable."""
    for bot, _ in workers:
        if "budget" in (bot.dtype.names or ()):
            bot["budget"]["max_nodes"] = 0


class Compiled(Batched):
    games: tuple[str, ...] = ()  # the games that it plays; empty for all
    trusted = True
    min_chunk: int | None = None  # moves worth another thread; by default from `seconds_per_move`
    reports_probs = False  # whether all that it leaves to chance is in the report's strategy
    max_plies = 0  # how deep its kernels recurse
    _table_bytes = 0

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        # By game. A search takes one out, so threads need no lock that a fork could leave held.
        self._idle: dict[str, list[Worker]] = {}

    def plays(self, game: str) -> bool:
        return super().plays(game) and game in (self.games or [game])

    def init_search(self, game: Game) -> tuple[Array, Any]:
        """The `bot` and `memory` for `select_action`."""
        raise NotImplementedError

    def select_actions(self, states: States, pairs: Array, rng_keys: Array) -> Array:
        report = np.zeros(1, report_dtype(len(layout_of(states).game.action_names)))
        return self._search(states, pairs, rng_keys, report)

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if not self.reports_probs:
            return None
        reports = np.zeros(len(pairs), report_dtype(len(layout_of(states).game.action_names)))
        reports["probs_wanted"] = True
        actions = self._search(states, pairs, np.zeros(len(pairs), np.int64), reports)
        weights: Array = strategies_in(reports, actions).astype(np.float64)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _search(self, states: States, pairs: Array, rng_keys: Array, reports: Array) -> Array:
        """Absolute actions [B]. There is one of `reports` for each pair, or one for all."""
        layout = layout_of(states)
        records = records_of(states)
        actions = np.empty(len(pairs), np.int64)
        min_chunk = self.min_chunk or math.ceil(_MIN_CHUNK_SECONDS / self.seconds_per_move)
        threads = max(1, min(layout.threads, len(pairs) // min_chunk))
        workers = self._take_workers(layout.game, threads)
        stack = stack_bytes(self.max_plies, records)

        def search(start: int, stop: int, thread: int) -> None:
            own = reports[start:stop] if len(reports) > 1 else reports
            if thread and len(reports) == 1:  # Threads must not write to one report.
                own = np.zeros(1, reports.dtype)
            chunk = pairs[start:stop], rng_keys[start:stop], own, actions[start:stop]
            try:
                call_with_stack(stack, _select_actions, *workers[thread], records, *chunk)
            except BaseException:
                stop_searches(workers)  # `run_chunks` waits for them.
                raise

        try:
            run_chunks(search, len(pairs), threads, min_chunk, _CHUNKS_PER_THREAD)
        except (CompileError, KeyError) as error:
            raise InputError(f"{self.name}: numba cannot compile it: {cause_of(error)}") from error
        except BaseException:
            stop_searches(workers)
            raise
        self._idle[layout.game.name] += workers
        return actions

    def _take_workers(self, game: Game, count: int) -> list[Worker]:
        idle = self._idle.setdefault(game.name, [])
        workers: list[Worker] = []
        try:
            while len(workers) < count:
                workers.append(idle.pop())
            return workers
        except IndexError:
            pass
        if self.games and game.name not in self.games:
            raise InputError(f"{self.name} plays {' and '.join(self.games)}, not {game.name}")
        with error_context(self.name):
            hint = "use fewer threads or a smaller table_mb"
            check_memory(f"a table for each of {count} threads", count * self._table_bytes, hint)
            return workers + [Worker(*self.init_search(game)) for _ in range(count - len(workers))]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": {}}


class Analysing(Compiled):
    """A compiled agent whose `select_action` fills in the report when that is wanted."""

    def analyse(self, position: Position, seat: int) -> Analysis:
        (action,), (report,) = self._report(Turns.single(position, seat))
        pv = []
        for step in report["pv"][: report["pv_length"]].tolist():
            if position.over:
                break
            pv.append(tuple(step[mover] for mover in position.active))
            position = position.play(*pv[-1])
        return Analysis(
            action=int(action),
            values=report["values"].copy(),
            proven=report["proven"] > 0,
            depth=int(report["depth"]),
            nodes=int(report["nodes"]),
            line=tuple(pv),
            strategy=report["strategy"].copy() if report["strategy"].any() else None,
        )

    def analyse_batch(self, env: BatchEnv | States, seats: Array | None = None) -> BatchAnalysis:
        turns = Turns.in_batch(env, seats)
        return batch_analysis(turns, *self._report(turns))

    def _report(self, turns: Turns) -> tuple[Array, Array]:
        """Absolute actions [B] and reports [B]."""
        dtype = report_dtype(len(layout_of(turns.states).game.action_names))
        size = _REPORT_COPIES * len(turns.pairs) * dtype.itemsize
        check_memory("the analysis", size, "use fewer games")
        reports = np.zeros(len(turns.pairs), dtype)
        reports["wanted"] = True
        reports["values"] = -1
        return self._search(turns.states, turns.pairs, self._rng_keys(turns), reports), reports
