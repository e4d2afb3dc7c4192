"""Kernels that run a batch of any game. Arrays are [N, P, ...] unless said otherwise."""

from typing import NamedTuple

import numpy as np

from tron_env._core.hooks import (
    MAX_SEATS,
    alive,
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
    team_mask,
)
from tron_env._core.rng import advance, mix, randint
from tron_env._jit import Array, Record, assign, inline, kernel, popcount, record, scratch, widen
from tron_env._jit.work_queue import claim

_RETURN_STEPS = 1 << 20
FORFEIT = -1  # in place of an action: the seat resigns
SETTINGS = record(  # `Engine` says what they mean.
    shaping=np.float64,
    shaping_gamma=np.float64,
    draw_penalty=np.float64,
    max_steps=np.int64,  # 0 for no limit
    autoreset=np.bool_,
    illegal_loses=np.bool_,
    may_forfeit=np.bool_,
    skip_masks=np.bool_,
    own_steps=np.bool_,
)
ORIGIN = record(
    source=np.int64,  # -1 for a game that began from a given position
    serial=np.int64,  # counts the games in this slot of the batch
    steps=np.int64,  # counted only under a step limit
    stopped=np.bool_,  # by that limit
    hidden=np.int8,  # seats, one bit each, whose turns are neither counted nor discounted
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
    truncated: Array


class Batch(NamedTuple):
    """All that a step reads and writes."""

    views: Array  # [1]
    settings: Array  # [1]
    sources: Array
    states: Array  # [N]
    streams: Array  # [N]
    origins: Array  # [N]
    after: Array  # [N] each stepped state before any restart, or [0]
    given: Array  # the actions
    chosen: Array  # bool [N]: the games to step
    out: Outputs


@inline
def _begin(state: Record, sources: Array, stream: Record, origin: Record) -> None:
    origin.source = randint(stream, len(sources))
    origin.serial = origin.serial + 1
    origin.steps = 0
    origin.stopped = False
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
def _clear(out: Outputs, first: int, last: int) -> None:
    reward, terminated = out.reward[first:last].flat, out.terminated[first:last].flat
    truncated = out.truncated[first:last].flat
    for k in range(len(reward)):
        reward[k] = 0
        terminated[k] = truncated[k] = False
    out.done[first:last] = False


@inline
def _discounted_seats(setting: Record, state: Record, origin: Record) -> int:
    """The seats whose learner now discounts once: at its next step, or at a truncation."""
    if setting.own_steps and not origin.stopped:
        return widen(state.active)
    return -1 if state.active & ~origin.hidden else 0


@inline
def _add_potential(
    state: Record, weight: float, gamma: float, discounted: int, reward: Array
) -> None:
    for seat in range(players_in(state)):
        if state.playing >> seat & 1:
            discount = gamma if discounted >> seat & 1 else 1.0
            reward[seat] += weight * discount * potential(state, seat)


@inline
def is_draw(state: Record, seat: int) -> bool:
    """Whether the game is over, and `seat` shares first place with a rival."""
    is_shared = False
    for other in range(players_in(state)):
        if state.returns[other] > state.returns[seat]:
            return False
        if not team_mask(state, seat) >> other & 1:
            is_shared |= state.returns[other] == state.returns[seat]
    return is_shared and not state.active


@inline
def _play_step(view: Record, state: Record, given: Array, actions: Array) -> None:
    """Play one step, and leave the absolute `actions`.

    Seats that resign or act illegally go out first, and the others play on.
    """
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


@kernel
def first_refusal(batch: Batch) -> int:
    """The game x MAX_SEATS + the seat of the first action that is refused, or -1."""
    views, settings, _, states, _, origins, _, given, chosen, out = batch
    view = views[0]
    setting = settings[0]
    count = out.masks.shape[2]
    for i in range(len(states)):
        state = states[i]
        for seat in range(players_in(state)):
            action = given[i, seat]
            if not (chosen[i] and state.active >> seat & 1):
                continue
            if 0 <= action < count:
                legal = is_legal(state, seat, decode(view, state, seat, action))
                accepted = legal or setting.illegal_loses
            else:
                accepted = action == FORFEIT and setting.may_forfeit
            if not (accepted or origins[i].stopped):
                return i * MAX_SEATS + seat
    return -1


@inline
def _finish_step(batch: Batch, i: int, movers: int) -> bool:
    """The optional parts of game i's step. Returns whether the step limit stops it."""
    setting, state, origin = batch.settings[0], batch.states[i], batch.origins[i]
    if setting.max_steps:  # Hidden seats first reply to the last step that counts.
        origin.steps += movers & ~origin.hidden != 0
        origin.stopped = origin.steps >= setting.max_steps and state.active & ~origin.hidden != 0
    if setting.shaping != 0:
        seats = _discounted_seats(setting, state, origin)
        _add_potential(state, setting.shaping, setting.shaping_gamma, seats, batch.out.reward[i])
    if len(batch.after):
        assign(batch.after[i], state)
    return bool(origin.stopped)


@inline
def _end_episodes(batch: Batch, i: int, was_playing: int) -> None:
    """Pay the seats that have gone out of game i. If it is over or stopped, it may restart."""
    setting, state, origin, out = batch.settings[0], batch.states[i], batch.origins[i], batch.out
    for seat in range(players_in(state)):
        if (was_playing ^ state.playing) >> seat & 1:
            out.reward[i, seat] += state.returns[seat]
            out.terminated[i, seat] = True
            if setting.draw_penalty != 0 and is_draw(state, seat):
                out.reward[i, seat] -= setting.draw_penalty
    if origin.stopped or not state.active:
        out.done[i] = True
        for seat in range(players_in(state)):
            out.truncated[i, seat] = state.playing >> seat & 1
        _observe_seats(batch.views[0], state, out.final_obs[i])
        if setting.autoreset:
            _begin(state, batch.sources, batch.streams[i], origin)


@inline
def _step_games(batch: Batch, first: int, last: int, are_new: bool) -> None:
    views, settings, _, states, streams, origins, after, given, chosen, out = batch
    obs, masks, active, reward = out[:4]
    view = views[0]
    setting = settings[0]
    actions = scratch(MAX_SEATS, np.int64)
    # Read once: a write to `obs` could change any memory, for all that the compiler knows.
    skip_masks = setting.skip_masks
    is_plain = not (setting.shaping or setting.max_steps or len(after))
    _clear(out, first, last)
    for i in range(max(0, first), last):  # With `max`, no index is checked for being negative.
        state = states[i]
        if not (chosen[i] and state.active) or (not is_plain and origins[i].stopped):
            continue
        was_playing = state.playing
        was_alive = alive(state)
        movers = state.active
        observes_anew = True
        if not are_new:
            if not is_plain and setting.shaping != 0:
                _add_potential(state, -setting.shaping, 1.0, 0, reward[i])
            _play_step(view, state, given[i], actions)
            advance(streams[i])
            observes_anew = alive(state) != was_alive
            if not is_plain:
                observes_anew |= _finish_step(batch, i, movers)
        if observes_anew:
            _end_episodes(batch, i, was_playing)
            _observe_seats(view, state, obs[i])
        elif obs.shape[2]:
            refresh(view, state, movers, actions, obs[i])
        if not skip_masks:
            _write_masks(view, state, masks[i], active[i])
            if not is_plain and origins[i].stopped:
                active[i] = False


@kernel
def step(batch: Batch, are_new: bool) -> int:
    """Return `first_refusal`. If there is none, step the chosen games.

    Games that `are_new` have just started, and only get their outputs.
    """
    refusal = -1 if are_new else first_refusal(batch)
    if refusal < 0:
        _step_games(batch, 0, len(batch.states), are_new)
    return refusal


@kernel
def step_from_queue(batch: Batch, are_new: bool, queue: Array, worker: int) -> None:
    """One thread's part of a step that has no refusal. It ends when no game is left to claim."""
    while True:
        first, last = claim(queue, worker)
        if first == last:
            return
        _step_games(batch, first, last, are_new)


@kernel
def begin(sources: Array, states: Array, streams: Array, origins: Array, chosen: Array) -> None:
    """Start new games."""
    for i in range(len(states)):
        if chosen[i]:
            _begin(states[i], sources, streams[i], origins[i])


@kernel
def observe_each(views: Array, states: Array, pairs: Array, obs: Array, masks: Array) -> None:
    """Fill `obs` [B, size] and `masks` [B, A or 0] for the (game, seat) in `pairs` [B, 2]."""
    for k in range(len(pairs)):
        state, seat = states[pairs[k, 0]], pairs[k, 1]
        observe(views[0], state, seat, obs[k])
        if masks.shape[1]:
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
def play_all(views: Array, num_actions: int, states: Array, given: Array) -> int:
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
