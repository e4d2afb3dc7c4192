"""Keeping the nodes whose values alpha-beta has found, as training data for its network."""

import numpy as np

from tron_agents._search.network_heuristic import TAG
from tron_env._core.hooks import alive, next_among, players_in, rivals_of, team_size
from tron_env._core.rng import chance
from tron_env._jit import Array, Record, as_records, assign, hook, record, variant

_CAPACITY = 1 << 13  # nodes between two calls of `take_nodes`; later ones are dropped
_NODES = record(
    share=np.float64,  # the probability that a node is kept
    count=np.int64,
    seats=(np.int64, _CAPACITY),
    values=(np.float32, _CAPACITY),
    states=(np.int64, 48 * _CAPACITY),
)


def inner_fields(weights: Array) -> dict[str, np.dtype[np.void]]:
    """Those that the bot of a search with these `weights` needs for `keep_node`."""
    return {"inner": _NODES} if TAG in (weights.dtype.names or ()) else {}


@hook
def keep_node(bot: Record, state: Record, seat: int, value: float) -> None:
    """For a node with an exact score. Only a search with a network keeps any."""


@variant(keep_node, TAG)
def _keep_node(bot: Record, state: Record, seat: int, value: float) -> None:
    """Where two sides move at once, each assumes the worst reply, and so its value is too low.

    Half of those nodes are kept from the other side, with the value negated, which cancels that.
    """
    nodes = bot.inner
    states = as_records(nodes.states[:], state)
    if nodes.count < min(len(states), _CAPACITY) and chance(bot.stream, nodes.share):
        is_symmetric = state.active == alive(state) and players_in(state) == 2 * team_size(state)
        flipped = is_symmetric and chance(bot.stream, 0.5)
        assign(states[nodes.count], state)
        nodes.seats[nodes.count] = next_among(rivals_of(state, seat), seat) if flipped else seat
        nodes.values[nodes.count] = -value if flipped else value
        nodes.count += 1


def take_nodes(nodes: Array, state: np.dtype[np.void]) -> tuple[Array, Array, Array]:
    """Empty a bot's field `inner`. Returns the states, seats and values."""
    count = int(nodes["count"][0])
    nodes["count"] = 0
    states = np.frombuffer(nodes["states"][0], state, count)
    return states.copy(), nodes["seats"][0, :count].copy(), nodes["values"][0, :count].copy()
