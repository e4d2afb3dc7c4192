"""`tron eval`, `tron match` and `tron tournament`."""

import functools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import options as shared
from tron_app._cli.ground_truth import regret_of

_SPRT_ELO = 30


@shared.with_match_flags
def evaluate(
    agents: Annotated[list[str], Argument(help="Specs, run folders or checkpoints.")],
    against: Annotated[
        list[str] | None, Option(help="An opponent.", show_default="the ladder")
    ] = None,
    task: Annotated[
        str | None, Option(help="A task of the benchmark. A wrong name lists them all.")
    ] = None,
    save: shared.Save = None,
    *,
    flags: shared.MatchFlags,
    as_json: shared.Json = False,
) -> None:
    """Score agents against the ladder. Several, such as training seeds, also get a mean.

    In Tron for two, each also gets its mean regret on a suite of solved positions.
    """
    import tron_agents
    from tron_app._cli.eval_output import print_evaluations

    shared.only_with("a single agent", len(agents) == 1, save=save)
    for spec in agents:  # Check every spec before any game is played.
        tron_agents.make(spec)
    if task is not None:
        _score_on_task(agents, task, flags, as_json, against=against, save=save)
        return
    arguments = flags.arguments(tron_agents.evaluate)
    results = []
    with output.progress_bar() as show:
        for spec in agents:
            result = tron_agents.evaluate(
                spec,
                against or None,
                save=save,
                progress=functools.partial(show, spec),
                **arguments,
            )
            results.append(result)
            arguments.update(game=result.facts["game"], players=result.facts["players"])
            arguments.update(result.facts["options"])
    print_evaluations(results, list(map(regret_of, agents, results)), as_json)


def _score_on_task(
    agents: list[str], name: str, flags: shared.MatchFlags, as_json: bool, **others: object
) -> None:
    import tron_agents
    from tron_app._cli.eval_output import print_evaluations

    task = tron_agents.task(name)
    given = vars(flags) | others | {"seed": flags.seed or None}
    del given["workers"], given["ray"]
    for flag in (flag for flag, value in given.items() if value is not None):
        output.fail(f"--task fixes the games, so leave out --{flag.replace('_', '-')}")
    with output.progress_bar() as show:
        score = functools.partial(task.score, workers=flags.workers, ray=flags.ray)
        results = [score(one, progress=functools.partial(show, one)) for one in agents]
    print_evaluations(results, [None] * len(results), as_json)


@shared.with_match_flags
def match(
    agents: Annotated[
        list[str], Argument(help="Two to four specs, team after team. The last fills spare seats.")
    ],
    save: shared.Save = None,
    sprt: Annotated[
        bool, Option("--sprt", help="Stop once it is clear whether the first agent is stronger.")
    ] = False,
    sprt_elo: Annotated[
        float | None,
        Option(help="The margin that --sprt must not miss.", show_default=str(_SPRT_ELO)),
    ] = None,
    *,
    flags: shared.MatchFlags,
    as_json: shared.Json = False,
) -> None:
    """Play agents against each other, on every opening in every seating."""
    import tron_agents

    shared.only_with("--sprt", sprt, sprt_elo=sprt_elo)
    margin = _SPRT_ELO if sprt_elo is None else sprt_elo
    arguments = flags.arguments(tron_agents.match)
    with output.progress_bar() as show:
        progress = functools.partial(show, "playing")
        result = tron_agents.match(
            *agents, save=save, sprt=margin if sprt else None, progress=progress, **arguments
        )
    if as_json:
        output.print_json(result.to_dict())
        output.warn(result.facts)
    else:
        output.print_match(result)


@shared.with_match_flags
def tournament(
    agents: Annotated[list[str], Argument(help="Two or more specs.")],
    out: Annotated[Path, shared.path_option("The folder for the games and the results.")],
    resume: Annotated[bool, Option("--resume", help="Play only the games it lacks.")] = False,
    gauntlet: Annotated[
        bool, Option("--gauntlet", help="Play only the first agent's pairings.")
    ] = False,
    *,
    flags: shared.MatchFlags,
    as_json: shared.Json = False,
) -> None:
    """Rate agents by a round robin, and write JSON, CSV and report.html."""
    import tron_agents
    from tron_app._reports.tournament import print_standings, write_standings
    from tron_env._util.files import file_errors

    arguments = flags.arguments(tron_agents.tournament)
    with output.progress_bar() as show:
        result = tron_agents.tournament(
            agents,
            out,
            resume=resume,
            gauntlet=gauntlet,
            progress=functools.partial(show, "playing"),
            **arguments,
        )
    try:
        with file_errors(out, "the games are stored, so fix that and add --resume"):
            report = write_standings(result, out)
    finally:
        if as_json:
            output.print_json(result.to_dict())
        else:
            print_standings(result)
        output.warn(result.facts)
    output.say(f"Report: {report}")
