"""`KernelAgent`: an agent that is a record type and a variant of `select_action`.

The `bot` record holds an agent's settings and search state, `memory` its large tables, and a
`report` what an analysis returns.
"""

import math
from typing import Any

import numpy as np

from tron_agents._core.analysis import blank_reports
from tron_agents._core.batch_agent import BatchAgent
from tron_agents._core.turns import Turns
from tron_agents._search.budget import Budget
from tron_agents._search.stack import Worker, run_search, stop_searches
from tron_env import InputError, States
from tron_env._core.game import Game
from tron_env._core.rng import STREAM, randint
from tron_env._core.states import layout_of, records_of
from tron_env._jit import Array, CompileError, Record, cause_of, hook, inline, kernel, record
from tron_env._util.errors import error_context
from tron_env._util.memory import check_memory
from tron_env._util.threads import run_chunks

_MIN_CHUNK_SECONDS = 5e-4
_CHUNKS_PER_THREAD = 64  # One search can take a thousand times as long as the next.
NO_MEMORY = np.zeros(0, np.uint8)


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


class KernelAgent(BatchAgent):
    """Runs `select_action` on the batch's threads. A subclass has a `tag` or `init_search`."""

    tag: str  # selects the variant, for an agent with no settings and no memory
    trusted = True
    min_chunk: int | None = None  # moves worth another thread; by default from `seconds_per_move`
    reports_probs = False  # whether all that it leaves to chance is in the report's strategy
    max_plies = 0  # how deep its kernels recurse
    budget: Budget | None = None  # if it searches

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        # By game. A search takes one out, so threads need no lock that a fork could leave held.
        self._idle: dict[str, list[Worker]] = {}

    def init_search(self, game: Game) -> tuple[Array, Any]:
        """The `bot` and `memory` for `select_action`."""
        return bot_record(self.tag), NO_MEMORY

    def choose(self, turns: Turns) -> Array:
        return self.search(turns, self.rng_keys(turns), blank_reports(turns, 1))

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if not self.reports_probs:
            return None
        turns = Turns(states, pairs)
        reports = blank_reports(turns, len(pairs))
        reports["probs_wanted"] = True
        actions = self.search(turns, np.zeros(len(pairs), np.int64), reports)
        weights: Array = strategies_in(reports, actions).astype(np.float64)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def search(self, turns: Turns, rng_keys: Array, reports: Array) -> Array:
        pairs = turns.pairs
        layout = layout_of(turns.states)
        records = records_of(turns.states)
        actions = np.empty(len(pairs), np.int64)
        min_chunk = self.min_chunk or math.ceil(_MIN_CHUNK_SECONDS / self.seconds_per_move)
        threads = max(1, min(layout.threads, len(pairs) // min_chunk))
        workers = self._take_workers(layout.game, threads)

        def search_chunk(start: int, stop: int, thread: int) -> None:
            own = reports[start:stop] if len(reports) > 1 else reports
            if thread and len(reports) == 1:  # Threads must not write to one report.
                own = np.zeros(1, reports.dtype)
            chunk = pairs[start:stop], rng_keys[start:stop], own, actions[start:stop]
            try:
                run_search(_select_actions, self.max_plies, workers[thread], records, *chunk)
            except BaseException:
                stop_searches(workers)  # `run_chunks` waits for them.
                raise

        try:
            run_chunks(search_chunk, len(pairs), threads, min_chunk, _CHUNKS_PER_THREAD)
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
            if self.budget:
                what = f"a table for each of {count} threads"
                hint = "use fewer threads or a smaller table_mb"
                check_memory(what, count * self.budget.table_bytes, hint)
            return workers + [Worker(*self.init_search(game)) for _ in range(count - len(workers))]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_idle": {}}
