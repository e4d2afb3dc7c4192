"""`tron train`."""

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
    from tron_env._internal import file_errors, parse_settings

    settings = parse_settings(overrides or [])
    try:
        with output.progress_bar() as show:
            result = tron_train.train(config, out, resume=resume, overrides=settings, progress=show)
    except KeyboardInterrupt:
        output.say("Stopped. The same command with --resume continues from the last checkpoint.")
        raise
    try:
        with file_errors(result.folder, "the run is stored, so fix that and add --resume"):
            report = write_report(result)
    finally:
        if as_json:
            output.print_json(result.to_dict())
        else:
            output.print_evaluation(result.evaluation)
    output.say(f"Report: {report}")
