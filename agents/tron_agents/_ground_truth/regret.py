"""`regret`: what an agent gives away on a shipped suite of solved positions."""

import functools
import json
import time
from dataclasses import asdict, dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from tron_agents._core.agent import Agent, act_once
from tron_agents._core.built_in import traits
from tron_agents._core.seating import is_shared
from tron_agents._ground_truth.action_probs import action_probs
from tron_agents._registry.specs import Spec, make
from tron_agents._user_code.loader import describe
from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.states import layout_of, records_of
from tron_env._jit import Array
from tron_env._util.validate import check_array

FORMAT = "tron-env solved positions"
VERSION = 1  # The positions of a version never change, so that figures compare.
GAME = "tron"
# An agent whose probabilities are unknown moves this often in each position, if it is quick enough.
_DRAWS = 256
_DRAWS_TO_DIFFER = 4
_SECONDS = 20.0
_SLOWEST = 1e-3  # seconds for a move, by a built-in search's own estimate


@dataclass(frozen=True)
class Regret:
    """The result of `regret`: mean returns lost, from 0 for perfect play to at most 2.

    Attributes:
        agent: The agent's name.
        pure: On the positions where a single move is optimal against every reply.
        mixed: On those where only a mixed strategy is.
        positions: How many there are in all; half are of each kind.
        suite: The version of the suite.
        draws: The moves in each position from which its strategy was estimated, or 0 if that is
            known exactly. Few draws overstate the regret of an agent that samples.
    """

    agent: str
    pure: float
    mixed: float
    positions: int
    suite: int
    draws: int

    def __str__(self) -> str:
        estimate = f"; estimated from {self.draws} of its moves in each" if self.draws else ""
        return (
            f"{self.agent}: mean regret {self.pure:.3f} where a pure move is optimal, "
            f"{self.mixed:.3f} where a mix is "
            f"({self.positions} solved positions, v{self.suite}{estimate})"
        )

    def to_dict(self) -> dict[str, Any]:
        """What `tron eval --json` has under "regret".

        Returns:
            The attributes.
        """
        return asdict(self)


@functools.cache
def solved_positions() -> list[dict[str, Any]]:
    """Each has a `position`, a `seat`, its `value`, and its `payoffs` [own action, reply]."""
    text = files("tron_agents").joinpath(f"suites/{GAME}-{VERSION}.jsonl").read_text("utf-8")
    return [json.loads(line) for line in text.splitlines()[1:]]


def regret(agent: Spec) -> Regret:
    """Score an agent's moves against the exact solutions of 9x9 positions of classic Tron.

    In each, regret is the position's value minus what the agent's strategy gets against the best
    reply, if both play perfectly afterwards. Where its action probabilities are not known, the
    strategy is estimated from up to 256 of its moves in each position; a built-in search makes one.

    Args:
        agent: A spec or an `Agent`.

    Returns:
        The mean regret on the `pure` positions and on the `mixed` ones.

    Raises:
        InputError: If the agent cannot play these positions.
    """
    made = make(agent)
    cases = solved_positions()
    states = States(Position.from_text(case["position"]) for case in cases)
    seats, values, payoffs = (
        np.array([case[key] for case in cases]) for key in ("seat", "value", "payoffs")
    )
    try:
        traits(made).check(states[0])
        probs = action_probs(made, states, seats)
        draws = 0
        if probs is None:
            probs, draws = _sampled_probs(made, states, seats)
    except (Exception, SystemExit) as error:
        reason = error if isinstance(error, InputError) else describe(error)
        raise InputError(f"{made.name} cannot play the solved 9x9 positions: {reason}") from error
    lost = (values - np.einsum("na,nab->nb", probs, payoffs).min(axis=1)).clip(0)
    is_mixed = payoffs.min(axis=2).max(axis=1) < values - 1e-6
    pure, mixed = (round(float(lost[kind].mean()), 6) for kind in (~is_mixed, is_mixed))
    return Regret(made.name, pure, mixed, len(cases), VERSION, draws)


def _sampled_probs(agent: Agent, states: States, seats: Array) -> tuple[Array, int]:
    """float [N, A] the frequencies of its moves, and the number of them in each position."""
    moves = [_moves(agent, states, seats, 0)]
    if traits(agent).seconds_per_move <= _SLOWEST:
        deadline = time.monotonic() + _SECONDS
        while len(moves) < _DRAWS and time.monotonic() < deadline:
            moves.append(_moves(agent, states, seats, len(moves)))
            if len(moves) == _DRAWS_TO_DIFFER and np.all(np.equal(moves, moves[0])):
                break
    actions = len(layout_of(states).game.action_names)
    return np.eye(actions)[moves].mean(axis=0), len(moves)


def _moves(agent: Agent, states: States, seats: Array, seed: int) -> Array:
    """[N] A shared agent is promised a `BatchEnv`; the others get one copy at a time."""
    if not is_shared(agent):
        turns = enumerate(zip(states, seats.tolist(), strict=True))
        return np.array([act_once(agent, *turn, seed * len(states) + k) for k, turn in turns])
    game = layout_of(states).game
    wanted = np.eye(2, dtype=bool)[seats]
    env = BatchEnv(len(states), game.name, copy=False, **game.options_like(records_of(states)))
    env.reset(seed=seed, positions=states)
    actions = check_array("its actions", agent.act_batch(env, wanted), wanted.shape, np.int64)
    states.play(np.where(wanted, actions, 0))  # This refuses an action that is out of range.
    return np.asarray(actions[wanted])
