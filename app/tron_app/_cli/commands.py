"""The `tron` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import os
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated

import typer

from tron_app import _output as output
from tron_app._cli import agents, browser, ground_truth, matches, replays, training
from tron_app._cli.guard import guarded

_COMMANDS: dict[str, Callable[..., None]] = {
    "train": training.train,
    "sweep": training.sweep,
    "report": training.report,
    "eval": matches.evaluate,
    "match": matches.match,
    "tournament": matches.tournament,
    "replay": replays.replay,
    "play": browser.play,
    "bot": agents.bot,
    "solve": agents.solve,
    "exploit": ground_truth.exploit,
    "agents": agents.list_agents,
}

app = typer.Typer(
    help="Train, evaluate and compare agents for Tron and other games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name, command in _COMMANDS.items():
    app.command(name)(guarded(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tron-env {version('tron-env')}")
        raise typer.Exit


@app.callback()
def _global_options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    if context.invoked_subcommand == "bot":  # Contests allow one thread. Nothing is imported yet.
        for library in ("OMP", "OPENBLAS", "MKL"):
            os.environ[f"{library}_NUM_THREADS"] = "1"


def main() -> None:
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # As Ctrl-C does, these end the bots too.
        if signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    warnings.showwarning = lambda message, *_, **__: output.warn_once(str(message))
    try:
        app()
    except ValueError as error:
        # By name, because importing tron_env is one of the things that can raise it.
        if not any(kind.__name__ == "InputError" for kind in type(error).__mro__):
            raise
        output.say(f"error: {error}")
        sys.exit(2)
