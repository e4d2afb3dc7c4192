"""Tables and JSON on stdout, and progress on stderr. Users' text is never read as markup."""

import contextlib
import functools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO, cast

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table

if TYPE_CHECKING:
    from tron_agents import Evaluation, MatchResult, Score

_PIPE_WIDTH = 200
_results: TextIO = sys.stdout


def reserve_stdout() -> None:
    """Let only `write` reach stdout. All else, even from C or a child process, goes to stderr."""
    global _results
    if sys.stdout is None:
        fail("stdout is closed")
    if sys.stderr is None:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    # A name may not fit the terminal's encoding.
    _results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace")
    os.dup2(sys.stderr.fileno(), 1)
    from tron_agents._parallel.processes import Lossy

    # The stream itself stays, as on Windows only that can write Unicode to the console.
    sys.stdout = sys.stderr = cast(TextIO, Lossy(sys.stderr))


def write(text: str) -> None:
    """Print a result."""
    try:
        print(text, file=_results, flush=True)
    except OSError as error:
        # Else flushing the rest would fail again when Python exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), _results.fileno())
        fail(f"cannot write to stdout: {error.strerror}")


def say(message: str) -> None:
    """Print to stderr. If that is closed, the work goes on."""
    print(message, file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    say(f"error: {message}")
    raise typer.Exit(2)


def _console(stream: TextIO) -> Console:
    console = Console(file=stream, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    return console


def print_json(data: Mapping[str, Any]) -> None:
    write(json.dumps(data, default=str))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(str, row))
    console = _console(_results)
    with console.capture() as captured:
        console.print(title, table, soft_wrap=False)
    write(captured.get().removesuffix("\n"))


def with_interval(value: float, interval: Sequence[float]) -> tuple[str, str]:
    return f"{value:.3f}", f"{interval[0]:.3f} to {interval[1]:.3f}"


def setting(facts: Mapping[str, Any]) -> str:
    maps = facts["maps"][0] if len(facts["maps"]) == 1 else f"{len(facts['maps'])} maps"
    where = maps if facts["suite"] is None else f"suite v{facts['suite']}"
    teams = facts.get("options", {}).get("teams")
    how = f" in {teams} teams" if teams else " scored by place" if facts["players"] > 2 else ""
    return f"{facts['game']}, {facts['players']} players{how}, {where}"


def print_scores(title: str, first_column: str, scores: Sequence["Score"]) -> None:
    columns = first_column, "Score", "95% interval", "Wins", "Draws", "Losses", "Faults"
    rows = [
        (s.name, *with_interval(s.score, s.ci95), s.wins, s.draws, s.losses, s.faults)
        for s in scores
    ]
    print_table(title, columns, rows)
    for error in dict.fromkeys(error for score in scores for error in score.errors):
        say(f"fault: {error}")


def warn(facts: Mapping[str, Any]) -> None:
    for warning in facts["warnings"]:
        warn_once(warning)


@functools.cache
def warn_once(message: str) -> None:
    say(f"warning: {message}")


def print_match(result: "MatchResult") -> None:
    print_scores(f"{result.games:,} games ({setting(result.facts)})", "Agent", result.agents)
    if result.sprt:
        first, second = (agent.name for agent in result.agents)
        verdicts = {
            True: f"{first} is stronger than {second}",
            False: f"{first} is not {result.sprt.elo:g} Elo stronger than {second}",
            None: "not clear yet; allow more --games",
        }
        write(
            f"SPRT: {verdicts[result.sprt.stronger]} (log-likelihood ratio {result.sprt.llr:.2f})"
        )
    warn(result.facts)


def print_evaluation(result: "Evaluation") -> None:
    title = f"{result.agent}: {result.games:,} games against each ({setting(result.facts)})"
    print_scores(title, "Against", result.opponents)
    if summary := getattr(result, "summary", None):
        write(summary)
    warn(result.facts)
    rows = zip(result.opponents, result.opponent_faults, result.opponent_errors, strict=True)
    for opponent, faults, errors in rows:
        if faults:
            say(f"warning: {opponent.name} lost {faults} games by its own faults: {errors[0]}")


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[..., None]]:
    """Yields `show(task, done, total, scores)`. In a log it writes a line for each tenth."""
    console = _console(sys.stderr)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.fields[note]}", markup=False),
    )
    live = console.is_terminal
    bar = Progress(
        *columns, console=console, transient=True, disable=not live, redirect_stdout=False
    )
    line = bar.add_task("starting", total=None, note="")
    shown = "", 0  # the task, and the tenths of it that are done

    def show(task: str, done: int, total: int, scores: Mapping[str, float] | None = None) -> None:
        nonlocal shown
        note = "  ".join(f"{name} {score:.2f}" for name, score in (scores or {}).items())
        if task != shown[0]:
            bar.reset(line, completed=done)
        bar.update(line, description=task, completed=done, total=total, note=note)
        before = shown
        shown = task, 10 * done // total
        if not live and shown != before:
            say(f"{task} {min(1, done / total):4.0%}  {note}".rstrip())

    with bar:
        yield show
