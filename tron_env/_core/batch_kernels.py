"""Kernels that run a batch of any game. Arrays are [N, P, ...] unless said otherwise."""

from typing import NamedTuple

import numpy as np

from tron_env._core.hooks import (
    MAX_SEATS,
    decode,
    encode,
    forfeit,
    is_legal,
    key,
    mark_choices,
    observe,
    play,
    players_in,
    potential,
    refresh,
    start,
)
from tron_env._core.rng import advance, mix, randint
from tron_env._jit import Array, Record, inline, kernel, popcount, record, scratch

_RETURN_STEPS = 1 << 20
FORFEIT = -1  # in place of an action: the seat resigns
SETTINGS = record(
    shaping=np.float64,
    shaping_gamma=np.float64,
    waiting_gamma=np.float64,  # the same, for a seat that does not act next
    autoreset=np.bool_,
    illegal_loses=np.bool_,
    may_forfeit=np.bool_,
)
ORIGIN = record(
    source=np.int64,  # -1 for a game that began from a given position
    serial=np.int64,  # counts the games in this slot of the batch
)


class Outputs(NamedTuple):
    """The fields of a `Step`, with flat observations."""

    obs: Array
    masks: Array
    active: Array
    reward: Array
    terminated: Array
    done: Array
    final_obs: Array


@inline
def _begin(state: Record, sources: Array, stream: Record, origin: Record) -> None:
    origin.source = randint(stream, len(sources))
    origin.serial = origin.serial + 1
    start(state, sources[origin.source], stream)


@inline
def _observe_seats(view: Record, state: Record, obs: Array) -> None:
    if obs.shape[1]:
        for seat in range(players_in(state)):
            observe(view, state, seat, obs[seat])


@inline
def _write_masks(view: Record, state: Record, masks: Array, active: Array) -> None:
    for seat in range(players_in(state)):
        mark_choices(view, state, seat, masks[seat])
        active[seat] = state.active >> seat & 1


@inline
def _clear(out: Outputs) -> None:
    reward, terminated = out.reward.flat, out.terminated.flat
    for k in range(len(reward)):
        reward[k] = 0
        terminated[k] = False
    out.done[:] = False


@inline
def _add_potential(
    state: Record, weight: float, gammas: tuple[float, float], reward: Array
) -> None:
    if weight != 0:
        for seat in range(players_in(state)):
            if state.playing >> seat & 1:
                reward[seat] += weight * gammas[state.active >> seat & 1] * potential(state, seat)


@inline
def _play_step(view: Record, state: Record, given: Array) -> None:
    """Play one step. Seats that resign or act illegally go out first, and the others play on."""
    actions = scratch(MAX_SEATS, np.int64)
    movers = state.active
    offenders = 0
    for seat in range(players_in(state)):
        if movers >> seat & 1:
            actions[seat] = decode(view, state, seat, given[seat])
            if given[seat] == FORFEIT or not is_legal(state, seat, actions[seat]):
                offenders |= 1 << seat
    if offenders:
        forfeit(state, offenders)
    if movers & ~offenders and state.active:
        play(state, actions)


@inline
def _first_refusal(
    view: Record, settings: Record, states: Array, given: Array, chosen: Array, count: int
) -> int:
    for i in range(len(states)):
        state = states[i]
        for seat in range(players_in(state)):
            action = given[i, seat]
            if not (chosen[i] and state.active >> seat & 1):
                continue
            if 0 <= action < count:
                legal = is_legal(state, seat, decode(view, state, seat, action))
                accepted = legal or settings.illegal_loses
            else:
                accepted = action == FORFEIT and settings.may_forfeit
            if not accepted:
                return i * MAX_SEATS + seat
    return -1


@kernel
def step(
    views: Array,
    settings: Array,
    sources: Array,
    states: Array,
    streams: Array,
    origins: Array,
    given: Array,
    chosen: Array,
    out: Outputs,
) -> int:
    """Step the `chosen` games and return -1.

    If an action is refused, change nothing and return its game x MAX_SEATS + its seat.
    """
    obs, masks, active, reward, terminated, done, final_obs = out
    view = views[0]
    setting = settings[0]
    refusal = _first_refusal(view, setting, states, given, chosen, masks.shape[2])
    if refusal >= 0:
        return refusal
    _clear(out)
    for i in range(len(states)):
        state = states[i]
        if not (chosen[i] and state.active):
            continue
        was_playing = state.playing
        movers = state.active
        _add_potential(state, -setting.shaping, (1.0, 1.0), reward[i])
        _play_step(view, state, given[i])
        _add_potential(
            state, setting.shaping, (setting.waiting_gamma, setting.shaping_gamma), reward[i]
        )
        advance(streams[i])
        if state.playing != was_playing:
            for seat in range(players_in(state)):
                if (was_playing ^ state.playing) >> seat & 1:
                    reward[i, seat] += state.returns[seat]
                    terminated[i, seat] = True
            if not state.active:
                done[i] = True
                _observe_seats(view, state, final_obs[i])
                if setting.autoreset:
                    _begin(state, sources, streams[i], origins[i])
            _observe_seats(view, state, obs[i])
        elif obs.shape[2]:
            refresh(view, state, movers, obs[i])
        _write_masks(view, state, masks[i], active[i])
    return -1


@kernel
def begin(sources: Array, states: Array, streams: Array, origins: Array, chosen: Array) -> None:
    """Start new games."""
    for i in range(len(states)):
        if chosen[i]:
            _begin(states[i], sources, streams[i], origins[i])


@kernel
def publish(views: Array, states: Array, chosen: Array, out: Outputs) -> None:
    """Write the outputs for games that have just started."""
    _clear(out)
    for i in range(len(states)):
        if chosen[i]:
            _observe_seats(views[0], states[i], out.obs[i])
            _write_masks(views[0], states[i], out.masks[i], out.active[i])


@kernel
def observe_each(views: Array, states: Array, pairs: Array, obs: Array, masks: Array) -> None:
    """Fill `obs` [B, size] and `masks` [B, A] for the (game, seat) in `pairs` [B, 2]."""
    for k in range(len(pairs)):
        state, seat = states[pairs[k, 0]], pairs[k, 1]
        observe(views[0], state, seat, obs[k])
        mark_choices(views[0], state, seat, masks[k])


@kernel
def recode(views: Array, into_view: bool, states: Array, pairs: Array, actions: Array) -> None:
    """Convert `actions` [B, K] to or from the view's action mode, in place."""
    for k in range(len(pairs)):
        state, seat = states[pairs[k, 0]], pairs[k, 1]
        for j in range(actions.shape[1]):
            if into_view:
                actions[k, j] = encode(views[0], state, seat, actions[k, j])
            else:
                actions[k, j] = decode(views[0], state, seat, actions[k, j])


@kernel
def mark_legal(states: Array, seat: int, legal: Array) -> None:
    for action in range(len(legal)):
        legal[action] = is_legal(states[0], seat, action)


@kernel
def first_illegal(states: Array, pairs: Array, actions: Array) -> int:
    for k in range(len(pairs)):
        if not is_legal(states[pairs[k, 0]], pairs[k, 1], actions[k]):
            return k
    return -1


@kernel
def play_one(states: Array, given: tuple[int, ...], count: int) -> bool:
    """Take the first `count` of `given`, if they are one legal action for each active seat."""
    state = states[0]
    if count == 0 or count != popcount(state.active):
        return False
    actions = scratch(MAX_SEATS, np.int64)
    used = 0
    for seat in range(players_in(state)):
        if state.active >> seat & 1:
            actions[seat] = given[used]
            used += 1
            if not is_legal(state, seat, actions[seat]):
                return False
    play(state, actions)
    return True


@kernel
def play_all(views: Array, states: Array, given: Array, num_actions: int) -> int:
    """Step the unfinished games and return -1, or stop at a refusal and return it like `step`."""
    actions = scratch(MAX_SEATS, np.int64)
    for i in range(len(states)):
        state = states[i]
        for seat in range(players_in(state)):
            if state.active >> seat & 1:
                if not 0 <= given[i, seat] < num_actions:
                    return i * MAX_SEATS + seat
                actions[seat] = decode(views[0], state, seat, given[i, seat])
                if not is_legal(state, seat, actions[seat]):
                    return i * MAX_SEATS + seat
        if state.active:
            play(state, actions)
    return -1


@kernel
def write_masks(views: Array, states: Array, masks: Array) -> None:
    for i in range(len(states)):
        for seat in range(players_in(states[i])):
            mark_choices(views[0], states[i], seat, masks[i, seat])


@kernel
def write_observations(views: Array, states: Array, obs: Array) -> None:
    for i in range(len(states)):
        _observe_seats(views[0], states[i], obs[i])


@kernel
def write_keys(states: Array, keys: Array) -> None:
    """The games' own keys need not tell results apart, so the returns are mixed in."""
    for i in range(len(states)):
        state = states[i]
        total = mix(key(state) ^ state.playing)
        for seat in range(players_in(state)):
            total = mix(total ^ round(state.returns[seat] * _RETURN_STEPS))
        keys[i] = total


@kernel
def forfeit_one(states: Array, seats: int) -> None:
    forfeit(states[0], seats)


@kernel
def list_active(states: Array, wanted: Array, pairs: Array) -> int:
    """List in `pairs` the (game, seat) that are `wanted` and active, and return their number."""
    count = 0
    for i in range(len(states)):
        for seat in range(players_in(states[i])):
            if wanted[i, seat] and states[i].active >> seat & 1:
                pairs[count, 0], pairs[count, 1] = i, seat
                count += 1
    return count
