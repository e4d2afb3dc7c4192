"""The commands. Each imports what it needs when it runs, so that `--help` answers at once."""

import contextlib
import dataclasses
import functools
import gc
import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import options as shared

_SPRT_ELO = 30

app = typer.Typer(
    help="Train, evaluate and compare agents for Tron and other games.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def train(
    config: Annotated[str, Argument(help="A TOML file, or a shipped recipe such as quick.")],
    out: Annotated[Path | None, Option(help="The run's folder.", show_default="runs/NAME")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the folder's checkpoint.")] = False,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as ppo.epochs=4.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Train a policy, play it against the baselines and write report.html."""
    import tron_train
    from tron_app._reports.training import write_report
    from tron_env._internal import parse_settings

    settings = parse_settings(overrides or [])
    try:
        with output.progress_bar() as show:
            result = tron_train.train(config, out, resume=resume, overrides=settings, progress=show)
    except KeyboardInterrupt:
        output.say("Stopped. The same command with --resume goes on from the last checkpoint.")
        raise
    report = write_report(result)
    if as_json:
        output.print_json(result.to_dict())
    else:
        output.print_evaluation(result.evaluation)
    output.say(f"Report: {report}")


@app.command("eval")
def evaluate(
    agents: Annotated[list[str], Argument(help="Specs, run folders or checkpoints.")],
    against: Annotated[
        list[str] | None, Option(help="An opponent.", show_default="the ladder")
    ] = None,
    save: shared.Save = None,
    game: shared.Game = None,
    maps: shared.Maps = None,
    players: shared.Players = None,
    option: shared.GameOptions = None,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
    move_ms: shared.MoveMs = None,
    first_move_ms: shared.FirstMoveMs = None,
    as_json: shared.Json = False,
) -> None:
    """Score agents against the ladder. Several agents also get a row across them, as for seeds."""
    import tron_agents
    from tron_app._cli.evaluation import print_evaluations

    shared.only_with("a single agent", len(agents) == 1, save=save)
    options, results = shared.game_options(tron_agents.evaluate, maps, players, option), []
    for spec in agents:  # A mistake in the last should not show only after the first has played.
        tron_agents.make(spec)
    with output.progress_bar() as show:
        for spec in agents:
            result = tron_agents.evaluate(
                spec,
                against or None,
                save=save,
                game=game,
                games=games,
                seed=seed,
                move_ms=move_ms,
                first_move_ms=first_move_ms,
                workers=workers,
                ray=ray,
                progress=functools.partial(show, spec),
                **options,
            )
            results.append(result)
            game, options["players"] = result.facts["game"], result.facts["players"]
    print_evaluations(results, as_json)


@app.command()
def match(
    agents: Annotated[list[str], Argument(help="Two to four specs. The last fills spare seats.")],
    save: shared.Save = None,
    sprt: Annotated[
        bool, Option("--sprt", help="Stop once it is clear whether the first agent is stronger.")
    ] = False,
    sprt_elo: Annotated[
        float | None,
        Option(help="The margin that --sprt must not miss.", show_default=str(_SPRT_ELO)),
    ] = None,
    game: shared.Game = None,
    maps: shared.Maps = None,
    players: shared.Players = None,
    option: shared.GameOptions = None,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
    move_ms: shared.MoveMs = None,
    first_move_ms: shared.FirstMoveMs = None,
    as_json: shared.Json = False,
) -> None:
    """Play agents against each other, with every opening from every seat."""
    import tron_agents

    shared.only_with("--sprt", sprt, sprt_elo=sprt_elo)
    margin = _SPRT_ELO if sprt_elo is None else sprt_elo
    options = shared.game_options(tron_agents.match, maps, players, option)
    with output.progress_bar() as show:
        progress = functools.partial(show, "playing")
        result = tron_agents.match(
            *agents,
            save=save,
            sprt=margin if sprt else None,
            game=game,
            games=games,
            seed=seed,
            move_ms=move_ms,
            first_move_ms=first_move_ms,
            workers=workers,
            ray=ray,
            progress=progress,
            **options,
        )
    if as_json:
        output.print_json(result.to_dict())
    else:
        output.print_match(result)


@app.command()
def tournament(
    agents: Annotated[list[str], Argument(help="Two or more specs.")],
    out: Annotated[Path, Option(help="The folder for the games and the results.")],
    resume: Annotated[bool, Option("--resume", help="Play only the games it lacks.")] = False,
    gauntlet: Annotated[
        bool, Option("--gauntlet", help="Play only the first agent's pairings.")
    ] = False,
    game: shared.Game = None,
    maps: shared.Maps = None,
    players: shared.Players = None,
    option: shared.GameOptions = None,
    games: shared.Games = None,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
    move_ms: shared.MoveMs = None,
    first_move_ms: shared.FirstMoveMs = None,
    as_json: shared.Json = False,
) -> None:
    """Rate agents by a round robin, and write JSON, CSV and report.html."""
    import tron_agents
    from tron_app._reports.tournament import print_standings, write_standings

    options = shared.game_options(tron_agents.tournament, maps, players, option)
    with output.progress_bar() as show:
        result = tron_agents.tournament(
            agents,
            out,
            resume=resume,
            gauntlet=gauntlet,
            game=game,
            games=games,
            seed=seed,
            move_ms=move_ms,
            first_move_ms=first_move_ms,
            workers=workers,
            ray=ray,
            progress=functools.partial(show, "playing"),
            **options,
        )
    report = write_standings(result, out)
    if as_json:
        output.print_json(result.to_dict())
    else:
        print_standings(result)
    output.warn(result.facts)
    output.say(f"Report: {report}")


@app.command()
def replay(
    files: Annotated[
        list[Path], Argument(help="Replay files, 2010 records, lists of moves or tournaments.")
    ],
    lost_by: Annotated[
        str | None, Option(metavar="NAME", help="Only the games that this agent lost.")
    ] = None,
    gif: Annotated[Path | None, Option(help="A new file for an animation of one game.")] = None,
    html: Annotated[Path | None, Option(help="A new file for a page with up to 10 games.")] = None,
    number: Annotated[
        int | None,
        Option(min=1, help="The game for --gif, and the first for --html.", show_default="1"),
    ] = None,
    analyst: Annotated[
        str | None,
        Option(help="The search that comments in --html, or none.", show_default="expert"),
    ] = None,
    policy: Annotated[
        str | None, Option(help="Whose probabilities --html shows.", show_default="the shipped one")
    ] = None,
    game: Annotated[str | None, Option(help="The game of a typed list of moves.")] = None,
    option: shared.GameOptions = None,
    as_json: shared.Json = False,
) -> None:
    """Check that games follow the rules to their end, and list their results."""
    import tron_agents
    from tron_app._cli import replays
    from tron_env._internal import check_new

    analyses = (analyst or "").lower() != "none"
    shared.only_with("--gif or --html", gif or html, number=number)
    shared.only_with("--html", html, analyst=analyst, policy=policy)
    shared.only_with("an analyst", analyses, policy=policy)
    for path in filter(None, (gif, html)):
        check_new(path)
    search = tron_agents.make(analyst or "expert", seed=0) if analyses else None
    chances = tron_agents.make(policy) if policy else None
    options = shared.game_options(tron_agents.load_replays, None, None, option)
    every = (one for file in files for one in tron_agents.load_replays(file, game, **options))
    games = every if lost_by is None else replays.lost_by(lost_by, every)
    rows, shown = replays.listed(games, number or 1 if gif or html else None)
    if gif:
        replays.write_gif(shown[0], gif)
    if html:
        replays.write_page(shown, search, chances, html)
    replays.print_rows(rows, as_json)


@app.command()
def play(
    agents: Annotated[
        list[str] | None, Argument(help="Specs to offer beside the baselines.", show_default=False)
    ] = None,
    maps: Annotated[str | None, Option(help="A map file or a folder to offer too.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Play and watch games in the browser."""
    import threading
    import webbrowser

    from tron_app._web.menu import Menu
    from tron_app._web.server import serve

    def announce(address: str) -> None:
        output.say(f"Play at {address} and stop with Ctrl-C.")
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    serve(Menu(agents or [], maps), port, announce)


@app.command()
def bot(
    spec: Annotated[str, Argument(help="The agent, such as alphabeta:ms=900.")],
    protocol: Annotated[str, Option(help="2010 or codingame.")] = "2010",
    seed: Annotated[int, Option(help="Decides the agent's random choices.")] = 0,
) -> None:
    """Play one game as a contest entry, on stdin and stdout."""
    for library in ("OMP", "OPENBLAS", "MKL"):  # Contests allow one thread.
        os.environ[f"{library}_NUM_THREADS"] = "1"
    import tron_agents
    from tron_agents._internal import answers
    from tron_env._internal import decode_lines

    referee, lines = sys.stdout, decode_lines(cast(io.BufferedReader, sys.stdin.buffer))
    with contextlib.redirect_stdout(sys.stderr):  # What an agent prints is no answer.
        for answer in answers(tron_agents.make(spec, seed), protocol, lines, seed):
            print(answer, file=referee, flush=True)
            gc.freeze()  # Collecting all that numba loaded would take longer than a move.


@app.command()
def solve(
    map_file: Annotated[Path, Argument(metavar="MAP", help="A map file.")],
    ms: Annotated[float, Option(help="How long to search.")] = 1000,
    as_json: shared.Json = False,
) -> None:
    """Find player 1's longest path, with every other player standing still."""
    import tron_agents
    import tron_env

    position = tron_env.new_position(map=tron_env.Map.load(map_file), starts="map")
    solution = tron_agents.solve(position, ms=ms)
    if as_json:
        output.print_json({**dataclasses.asdict(solution), "length": len(solution.moves)})
    else:
        verdict = "proven the longest" if solution.proven else "the longest found, not proven"
        print(f"{len(solution.moves)} moves, {verdict}\n{solution.moves}")


@app.command("agents")
def list_agents(as_json: shared.Json = False) -> None:
    """List the agents and their settings."""
    from tron_agents._internal import catalogue

    entries = catalogue()
    if as_json:
        output.print_json({"agents": [entry._asdict() for entry in entries]})
    else:
        rows = [(entry.name, entry.summary, ", ".join(entry.settings)) for entry in entries]
        output.print_table(
            "A spec is NAME or NAME:key=value,...", ("Name", "Agent", "Settings"), rows
        )


def main() -> None:
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # As Ctrl-C does, these end the bots too.
        if signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except ValueError as error:
        from tron_env import InputError

        if not isinstance(error, InputError):
            raise
        output.say(f"error: {error}")
        sys.exit(2)
