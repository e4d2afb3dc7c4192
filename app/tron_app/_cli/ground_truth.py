"""`tron exploit`, and what exact solutions add to `tron solve` and `tron eval`."""

import functools
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import options as shared

if TYPE_CHECKING:
    from tron_agents import Equilibrium, Evaluation, Regret
    from tron_env import Position


def exploit(
    agent: Annotated[str, Argument(help="A spec, run folder or checkpoint.")],
    game: Annotated[
        str | None, Option(help="Any game of two.", show_default="tron, or a trained agent's own")
    ] = None,
    maps: Annotated[
        str | None, Option("--maps", "--map", help="A map file, a folder, room:WxH or open:WxH.")
    ] = None,
    option: shared.GameOptions = None,
    exact: Annotated[
        bool | None,
        Option(
            "--exact/--approximate",
            help="Compute the best response, or learn one by playing.",
            show_default="exact if possible",
        ),
    ] = None,
    positions: Annotated[
        int | None,
        shared.int_option("The largest tree for an exact response.", show_default="3 million"),
    ] = None,
    games: Annotated[
        int | None,
        shared.int_option("The games to learn a response in.", show_default="200 to 50,000"),
    ] = None,
    seed: Annotated[int, shared.int_option("Seeds the games.")] = 0,
    save: shared.Save = None,
    as_json: shared.Json = False,
) -> None:
    """Measure how much a best response gains against an agent: 0 for perfect play, at most 1."""
    import tron_agents

    options = shared.game_options(tron_agents.exploit, option)
    if maps is not None:
        options["map"] = maps
    with output.progress_bar() as show:
        result = tron_agents.exploit(
            agent,
            game=game,
            exact=exact,
            positions=positions,
            games=games,
            seed=seed,
            save=save,
            progress=functools.partial(show, "learning a response"),
            **options,
        )
    if as_json:
        output.print_json(result.to_dict())
    else:
        output.write(str(result))


def regret_of(spec: str, evaluation: "Evaluation") -> "Regret | None":
    """The suite is of Tron duels. A program is left out: it would be launched for each position."""
    import tron_agents
    from tron_env import InputError

    facts = evaluation.facts
    if (facts["game"], facts["players"]) != ("tron", 2) or spec.strip().startswith("exec:"):
        return None
    try:
        return tron_agents.regret(spec)
    except InputError as error:
        output.say(f"warning: no regret: {error}")
        return None


def print_equilibrium(position: "Position", found: "Equilibrium", as_json: bool) -> None:
    names = [position.name(action) for action in range(found.strategies.shape[1])]
    if as_json:
        strategies = found.strategies.tolist()
        output.print_json(
            {"value": found.value, "strategies": strategies, "actions": names, "nodes": found.nodes}
        )
        return
    output.print_table(
        f"The value for player 1 is {found.value:.6g}. Equilibrium strategies:",
        ("Player", *names),
        [(seat + 1, *(f"{p:.6g}" for p in found.strategies[seat])) for seat in position.active],
    )
