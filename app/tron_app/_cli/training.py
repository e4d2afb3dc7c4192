"""`tron train` and `tron report`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import options as shared


def train(
    config: Annotated[str, Argument(help="A TOML file, or a shipped recipe such as quick.")],
    out: Annotated[
        Path | None, shared.path_option("The run's folder.", show_default="runs/NAME")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue from the folder's checkpoint.")
    ] = False,
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Such as ppo.epochs=4.")
    ] = None,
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


def report(
    runs: Annotated[list[Path], Argument(help="Folders of tron train, finished or not.")],
    out: Annotated[Path, shared.path_option("A new file for the page.")],
) -> None:
    """Compare runs on one page: curves by recipe with a band over seeds, and final scores."""
    from tron_app._reports.comparison import comparison_page, print_comparison, recipes_of
    from tron_app._reports.runs import read_runs
    from tron_env._util.files import check_new, file_errors, write_new

    check_new(out)
    recipes = recipes_of(read_runs(runs))
    with file_errors(out, "save it elsewhere"):
        written = write_new(out, comparison_page(recipes).encode(errors="replace"))
    print_comparison(recipes)
    output.say(f"Report: {written}")
