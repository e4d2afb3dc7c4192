"""Take one to three stones from a pile. After taking two, move again. The last stone loses."""

import re
from typing import Any

import numpy as np

from tron_env import InputError
from tron_env import gamekit as kit

MAX_STONES = 40
STATE = kit.state_record("pile", players=2, stones=np.int64)


@kit.variant(kit.is_legal, "pile")
def is_legal(state: Any, seat: int, action: int) -> Any:
    return action < state.stones


@kit.variant(kit.choices, "pile")
def choices(state: Any, seat: int, out: Any) -> Any:
    for action in range(3):
        out[action] = action
    return min(3, state.stones)


@kit.variant(kit.play, "pile")
def play(state: Any, actions: Any) -> None:
    seat = state.active >> 1  # `active` has one bit for each seat
    state.stones -= actions[seat] + 1
    if state.stones == 0:
        kit.place_last(state, 1 << seat)
    elif actions[seat] != 1:
        state.active ^= 3


@kit.variant(kit.observe, "pile")
def observe(view: Any, state: Any, seat: int, out: Any) -> None:
    out[:] = 0
    out[state.stones], out[-1] = 1, state.active >> seat & 1


@kit.variant(kit.key, "pile")
def key(state: Any) -> Any:
    return kit.mix(state.stones * 4 + state.active)


@kit.heuristic("pile", turn=1.0)
def initiative(weights: Any, state: Any, seat: int) -> Any:
    return weights.turn if state.active >> seat & 1 else -weights.turn


def make_state(stones: int, active: int, paid: float = 0) -> Any:
    state = np.zeros(1, STATE)
    state["stones"], state["active"], state["playing"] = stones, active, 3 if active else 0
    state["returns"] += paid, -paid
    return state


class Pile(kit.Game):
    name = "pile"
    action_names = ("one", "two", "three")
    observations = ("count",)
    heuristic = "initiative"

    def setup(self, stones: int = 21) -> kit.Setup:
        if stones not in range(1, MAX_STONES + 1):
            raise InputError(f"stones must be from 1 to {MAX_STONES}, not {stones!r}")
        return kit.Setup.fixed(make_state(stones, active=1), f"{stones} stones")

    def view(self, state: Any, observation: str, actions: str) -> kit.View:
        tags = np.zeros(1, kit.record(observation))
        return kit.View(observation, actions, tags, (MAX_STONES + 2,), np.float32)

    def to_text(self, state: Any) -> str:
        return f"{state['stones'][0]} {state['active'][0]} {state['returns'][0, 0]:.0f}\n"

    def from_text(self, text: str) -> Any:
        found = re.fullmatch(r"([1-9]|[1-3]\d|40) [12] 0|(\d|[1-3]\d|40) 0 -?1", text.strip())
        if not found:  # Kernels trust their states, so refuse all that the rules cannot reach.
            raise InputError("a pile is written as its stones, the active seats and a return")
        return make_state(*map(int, text.split()))

    def draw(self, state: Any) -> kit.Drawing:
        places = [divmod(k, 8) for k in range(state["stones"][0])]
        colour = kit.SEAT_COLOURS[state["active"][0] >> 1]
        return kit.Drawing(8, 5, [kit.Disc(x + 0.5, y + 0.5, 0.4, colour) for y, x in places])

    def broken_rule(self, state: Any, seat: int, action: int) -> str:
        return "too few stones"
