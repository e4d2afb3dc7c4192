"""The observation `afterstates`: `zones` after each move. docs/tron.md has the layout."""

import numpy as np

from tron_env._core import hooks
from tron_env._games.tron.features import write_chambers
from tron_env._games.tron.move_regions import playable_moves
from tron_env._games.tron.observations import (
    AFTERSTATE_SIZE,
    CHAMBER_FEATURES,
    CHAMBERS_SIZE,
    DUEL_ZONES_SIZE,
    LOCAL_SIZE,
    MOVE_FEATURES,
    SEAT_FEATURES,
    WINDOW_SIZE,
    ZONES_SIZE,
)
from tron_env._games.tron.rules import drive
from tron_env._games.tron.zones import observe_zones
from tron_env._jit import Array, Record, clone, scratch, variant


@variant(hooks.observe, "tron", "afterstates")
def _afterstates(view: Record, state: Record, seat: int, out: Array) -> None:
    chambers, zones = scratch(CHAMBERS_SIZE, np.float32), scratch(ZONES_SIZE, np.float32)
    write_chambers(view, state, seat, chambers)
    up = state.heading[seat] * view.turned
    playable = playable_moves(state, seat, up)
    out[:] = 0
    for move in range(4):
        features = out[move * AFTERSTATE_SIZE :]
        if playable >> move & 1:
            after = clone(state)
            drive(after, seat, up + move & 3)  # Unlike `play_alone`, it suits a waiting seat too.
            observe_zones(after, seat, zones)
            for k in range(DUEL_ZONES_SIZE):
                features[k] = zones[k]
        for k in range(MOVE_FEATURES):
            features[DUEL_ZONES_SIZE + k] = chambers[WINDOW_SIZE + move * MOVE_FEATURES + k]
        features = features[DUEL_ZONES_SIZE + MOVE_FEATURES :]
        for k in range(CHAMBER_FEATURES):
            features[k] = chambers[LOCAL_SIZE + move * CHAMBER_FEATURES + k]
    for k in range(SEAT_FEATURES):
        out[4 * AFTERSTATE_SIZE + k] = chambers[LOCAL_SIZE - SEAT_FEATURES + k]
