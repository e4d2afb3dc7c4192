"""The action probabilities of any agent that makes them known."""

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.built_in import Traits
from tron_env import InputError, States
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.validate import check_array

_CHUNK = 4096  # positions whose observations are held at once
_REPEATS = 2
_FEWEST_ROWS = 256


def action_probs(agent: Agent, states: States, seats: Array) -> Array | None:
    """float [N, A] for the active seat `seats[i]` of each state.

    None unless they are known exactly, and depend on the position alone.
    """
    probs = np.zeros((len(states), len(layout_of(states).game.action_names)))
    pairs = np.stack([np.arange(len(states)), seats], axis=1)
    for first in range(0, len(states), _CHUNK):
        chunk = pairs[first : first + _CHUNK]
        if isinstance(agent, Traits):
            known = (
                agent.action_probs(states, chunk)
                if agent.trusted
                else _repeated_probs(agent, states, chunk)
            )
        else:
            known = _declared_probs(agent, states, chunk, probs.shape[1])
        if known is None:
            return None
        probs[first : first + _CHUNK] = known
    return probs


def _repeated_probs(agent: Traits, states: States, pairs: Array) -> Array | None:
    """Of a user's function or module: None if it answers in two ways, and so samples."""
    first = agent.action_probs(states, pairs)
    if first is None:
        return None
    rng = np.random.default_rng(0)  # A new order, in case it seeds its generator in each call.
    for _ in range(_REPEATS):
        rows = np.resize(rng.permutation(len(pairs)), max(len(pairs), _FEWEST_ROWS))
        again = agent.action_probs(states, pairs[rows])
        if again is None or not np.allclose(again, first[rows], atol=1e-2):
            return None
    return first


def _declared_probs(agent: Agent, states: States, pairs: Array, actions: int) -> Array | None:
    """From a user's method `probabilities(position, seat)`."""
    declare = getattr(agent, "probabilities", None)
    if not callable(declare):
        return None
    what = f"the probabilities of {agent.name}"
    rows = [declare(states[game], seat) for game, seat in pairs.tolist()]
    probs = check_array(what, rows, (len(pairs), actions), np.float64)
    totals = probs.sum(axis=1, keepdims=True)
    if not ((probs >= 0).all() and np.allclose(totals, 1, atol=1e-4)):
        raise InputError(f"{what} must not be negative, and must add up to 1")
    return np.asarray(probs / totals)
