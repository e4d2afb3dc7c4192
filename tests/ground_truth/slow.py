"""The obvious solver, and a simultaneous game of which the agents know nothing."""

import functools
import itertools

import numpy as np
from scipy.optimize import linprog

import tron_env
from tron_env import gamekit as kit


def map_text(*rows):
    return f"{len(rows[0])} {len(rows)}\n" + "\n".join(rows).replace(".", " ") + "\n"


def board(*rows, game="tron"):
    return tron_env.new_position(game, map=tron_env.Map.from_text(map_text(*rows)))


def choices(position, seat):
    return np.flatnonzero(position.action_mask(seat)).tolist() if seat in position.active else [0]


def matrix_value(payoffs):
    if payoffs.min(axis=1).max() == payoffs.max(axis=0).min():
        return payoffs.min(axis=1).max()
    rows, columns = payoffs.shape
    return -linprog(
        [0] * rows + [-1],
        np.c_[-payoffs.T, np.ones(columns)],
        np.zeros(columns),
        [[1] * rows + [0]],
        [1],
        [(0, None)] * rows + [(None, None)],
    ).fun


def matrix(position):
    rows, columns = choices(position, 0), choices(position, 1)
    steps = itertools.product(rows, columns)
    children = [position.play(*(step[seat] for seat in position.active)) for step in steps]
    return np.reshape([value(child) for child in children], (len(rows), len(columns)))


@functools.cache
def value(position):
    return position.returns[0] if position.over else matrix_value(matrix(position))


def regret(position, seat, strategy):
    """What a strategy [A] gives away against the best reply."""
    payoffs = -matrix(position).T if seat else matrix(position)
    assert strategy[choices(position, seat)].sum() > 1 - 1e-6
    return matrix_value(payoffs) - (strategy[choices(position, seat)] @ payoffs).min()


def best_response(position, seat, probs):
    """The return of `seat` against `probs(position, other seat) -> [A]`."""
    if position.over:
        return position.returns[seat]
    replies = probs(position, 1 - seat) if 1 - seat in position.active else [1.0]

    def after(action, reply):
        step = {seat: action, 1 - seat: reply}
        return best_response(position.play(*map(step.get, position.active)), seat, probs)

    return max(
        sum(p * after(action, reply) for reply, p in enumerate(replies) if p)
        for action in choices(position, seat)
    )


def exploitability(starts, probs):
    """By its definition, with the game's value."""
    gains = [
        best_response(start, seat, probs) - (1 - 2 * seat) * value(start)
        for start in starts
        for seat in range(2)
    ]
    return np.mean(gains)


# Oshi-Zumo: both bid 1 to 5 coins, and the higher bid pushes the wrestler one step.
STATE = kit.state_record(
    "sumo", players=2, coins=(np.int64, 2), wrestler=np.int64, bonus=np.float64
)


@kit.variant(kit.is_legal, "sumo")
def _is_legal(state, seat, action):
    return action < max(1, state.coins[seat])


@kit.variant(kit.choices, "sumo")
def _choices(state, seat, out):
    for action in range(5):
        out[action] = action
    return max(1, min(5, state.coins[seat]))


@kit.variant(kit.play, "sumo")
def _play(state, actions):
    for seat in range(2):
        actions[seat] = min(actions[seat] + 1, state.coins[seat])
        state.coins[seat] -= actions[seat]
    state.wrestler += np.sign(actions[0] - actions[1])
    if abs(state.wrestler) == 2 or state.coins[0] + state.coins[1] == 0:
        state.returns[0], state.returns[1] = state.wrestler / 2, state.bonus - state.wrestler / 2
        state.active = state.playing = 0


@kit.variant(kit.observe, "sumo")
def _observe(view, state, seat, out):
    out[0] = state.coins[seat]


@kit.variant(kit.key, "sumo")
def _key(state):
    return kit.mix(state.coins[0] << 16 | state.coins[1] << 8 | state.wrestler + 2)


@kit.heuristic("sumo")
def purse(weights, state, seat):
    return float(state.coins[seat] - state.coins[1 - seat])


class Sumo(kit.Game):
    name = "sumo"
    simultaneous = True
    action_names = tuple("12345")
    observations = ("coins",)
    heuristic = "purse"
    setup = to_text = from_text = draw = None

    def view(self, state, observation, actions):
        return kit.View(observation, actions, np.zeros(1, kit.record("coins")), (1,), np.float32)


def sumo(*coins, bonus=0.0):
    state = np.zeros(1, STATE)
    state["coins"], state["bonus"] = coins, bonus
    state["active"] = state["playing"] = 3
    return tron_env.Position(Sumo(), state)
