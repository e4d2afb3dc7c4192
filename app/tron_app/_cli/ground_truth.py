"""`tron exploit`, and the output of `tron solve --equilibrium`."""

from typing import TYPE_CHECKING

from tron_app import _output as output

if TYPE_CHECKING:
    from tron_agents import Equilibrium
    from tron_env import Position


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
