"""`tron train`, `tron sweep` and `tron report`."""

import functools
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from tron_app import _output as output
from tron_app._cli import options as shared

Config = Annotated[str, Argument(help="A TOML file, or a shipped recipe such as quick.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as ppo.epochs=4.")
]


def train(
    config: Config,
    out: Annotated[
        Path | None, shared.path_option("The run's folder.", show_default="runs/NAME")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue from the folder's checkpoint.")
    ] = False,
    overrides: Overrides = None,
    as_json: shared.Json = False,
) -> None:
    """Train a policy, play it against the baselines and write report.html."""
    import tron_train
    from tron_app._reports.training import write_report
    from tron_env._util.files import file_errors
    from tron_env._util.settings import parse_settings

    settings = parse_settings(overrides or [])
    try:
        with output.progress_bar() as show:
            result = tron_train.train(config, out, resume=resume, overrides=settings, progress=show)
    except KeyboardInterrupt:
        output.say("Stopped. The same command with --resume continues from the last checkpoint.")
        raise
    except SystemExit as ending:
        if ending.code or os.environ.get("RANK", "0") == "0":
            raise
        return  # Under torchrun, this is how the other ranks end.
    try:
        with file_errors(result.folder, "the run is stored, so fix that and add --resume"):
            report = write_report(result)
    finally:
        if as_json:
            output.print_json(result.to_dict())
        else:
            output.print_evaluation(result.evaluation)
    output.say(f"Report: {report}")


def sweep(
    config: Config,
    out: Annotated[Path, shared.path_option("The folder for the runs. A sweep there resumes.")],
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="A key and its values; may be repeated.")
    ] = None,
    seeds: Annotated[int, Option(help="The runs of each combination.")] = 5,
    overrides: Overrides = None,
    workers: Annotated[int | None, Option(help="Runs at once.", show_default="every core")] = None,
    ray: shared.Ray = None,
    as_json: shared.Json = False,
) -> None:
    """Train each combination of settings with several seeds. It exits with 1 if a run fails."""
    import tron_train
    from tron_env._util.settings import parse_settings

    parse_settings(grid or [])  # Each is KEY=..., and no key is there twice.
    with output.progress_bar() as show:
        errors = tron_train.sweep(
            config,
            out,
            grid=dict(map(_axis, grid or [])),
            seeds=seeds,
            overrides=parse_settings(overrides or []),
            workers=workers,
            ray=ray,
            progress=functools.partial(show, "runs"),
        )
    if as_json:
        output.print_json({"runs": [{"run": run, "error": error} for run, error in errors.items()]})
    else:
        rows = [(run, f"failed: {error}" if error else "finished") for run, error in errors.items()]
        output.print_table("Runs for `tron report`", ("Run", "State"), rows)
    if failed := sum(map(bool, errors.values())):
        output.say(f"{failed} of {len(errors)} runs failed. The same command tries those again.")
        raise Exit(1)


def _axis(text: str) -> tuple[str, list[Any]]:
    """KEY=A,B as the items of a TOML array, or else as values of `--set`."""
    from tron_env._util.settings import parse_settings, split_settings

    key, _, items = (part.strip() for part in text.partition("="))
    if isinstance(values := parse_settings([f"{key}=[{items}]"])[key], list):
        return key, values
    return key, [parse_settings([f"{key}={item}"])[key] for item in split_settings(items)]


def report(
    runs: Annotated[list[str], Argument(help="Folders of runs or sweeps, finished or not.")],
    out: Annotated[Path | None, shared.path_option("A new file for the page.")] = None,
    export: Annotated[
        Path | None, shared.path_option("A new folder for CSV and LaTeX tables, and PDF figures.")
    ] = None,
    cross_play: Annotated[
        int | None,
        shared.int_option("Play so many games between each two runs of different recipes."),
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Compare recipes over their seeds: scores, differences with intervals, and curves."""
    from tron_app._reports.comparison import Comparison
    from tron_app._reports.runs import read_runs
    from tron_env._util.files import check_new, file_errors, write_new

    for path in filter(None, [out, export]):
        check_new(path)
    found = read_runs(runs)
    if cross_play is None and (named := next((run for run in found if run.settings), None)):
        output.fail(f"{named.settings} is used only by --cross-play; leave it out")
    comparison = Comparison(found, cross_play)
    comparison.print(as_json)
    if out:
        with file_errors(out, "save it elsewhere"):
            output.say(f"Report: {write_new(out, comparison.page().encode(errors='replace'))}")
    if export:
        with file_errors(export, "save it elsewhere"):
            export.mkdir()
            for name, data in comparison.files():
                write_new(export / name, data)
