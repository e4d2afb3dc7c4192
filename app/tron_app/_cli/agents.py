"""The commands for single agents: `tron bot`, `tron solve` and `tron agents`."""

import dataclasses
import gc
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tron_app import _output as output
from tron_app._cli import ground_truth
from tron_app._cli import options as shared


def bot(
    spec: Annotated[str, Argument(help="The agent, such as alphabeta:ms=900.")],
    protocol: Annotated[str, Option(help="2010 or codingame.")] = "2010",
    seed: Annotated[int, shared.int_option("Seeds the agent's random choices.")] = 0,
) -> None:
    """Play one game as a contest entry, on stdin and stdout."""
    import tron_agents
    from tron_agents._external.agent import answers
    from tron_env._util.files import decode_lines

    agent_stdin = os.open(os.devnull, os.O_RDONLY)
    with os.fdopen(os.dup(0), "rb") as referee:
        os.dup2(agent_stdin, 0)  # A child of the agent must not take the referee's lines.
        for answer in answers(tron_agents.make(spec, seed), protocol, decode_lines(referee), seed):
            output.write(answer)
            gc.freeze()  # Collecting all that numba loaded would take longer than a move.


def solve(
    map_file: Annotated[Path, Argument(metavar="MAP", help="A map file.")],
    ms: Annotated[
        float | None,
        Option(help="How long to search.  [default: 1000; 60000 with --equilibrium]"),
    ] = None,
    equilibrium: Annotated[
        bool, Option("--equilibrium", help="Solve the game of two players exactly instead.")
    ] = False,
    game: Annotated[
        str | None, Option(help="For --equilibrium: tron or codingame.", show_default="tron")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Find player 1's longest path, with every other player standing still."""
    import tron_agents
    import tron_env
    from tron_env._core.game import find_game

    shared.only_with("--equilibrium", equilibrium, game=game)
    if game is not None and not find_game(game).maps:
        raise tron_env.InputError(f"{game} has no maps; solve it with tron_agents.equilibrium")
    position = tron_env.new_position(game or "tron", map=tron_env.Map.load(map_file), starts="map")
    if equilibrium:
        ground_truth.print_equilibrium(position, tron_agents.equilibrium(position, ms=ms), as_json)
        return
    solution = tron_agents.solve(position, ms=ms)
    if as_json:
        output.print_json({**dataclasses.asdict(solution), "length": len(solution.moves)})
    else:
        verdict = "proven the longest" if solution.proven else "the longest found, not proven"
        output.write(f"{len(solution.moves)} moves, {verdict}\n{solution.moves}")


def list_agents(as_json: shared.Json = False) -> None:
    """List the agents and their settings."""
    from tron_agents._registry.specs import catalogue

    entries = catalogue()
    if as_json:
        output.print_json({"agents": [entry._asdict() for entry in entries]})
    else:
        rows = [(entry.name, entry.summary, ", ".join(entry.settings)) for entry in entries]
        output.print_table(
            "A spec is NAME or NAME:key=value,...", ("Name", "Agent", "Settings"), rows
        )
