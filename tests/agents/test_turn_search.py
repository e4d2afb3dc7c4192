"""`neural` in paper hockey, and its observations, against plain Python on `Position`."""

import functools

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.shipped import shipped_files
from tron_env import InputError
from tron_env._core.position import record_of
from tron_env._games.paper_hockey.rink import Rink, edges
from tron_env._games.paper_hockey.rules import DX, DY

RINKS = [(11, 11), (9, 11), (7, 5)]


def positions(width, height, games, first=0, last=None):
    """Those after `first` to `last` steps, in random games that put off their end."""
    rng = np.random.default_rng(0)
    for _ in range(games):
        game = [tron_env.new_position("paper-hockey", width=width, height=height)]
        while after := [one for one in successors(game[-1]) if not one.over]:
            game.append(after[rng.integers(len(after))])
        yield from game[first:last]


def successors(now):
    return [now.play(action) for action in now.legal(*now.active)]


def puck_of(now):
    return record_of(now)[["x", "y"]].item()


def turn_ends(now):
    """The positions in which this turn can end."""
    after = successors(now)
    return {end for one in after for end in (turn_ends(one) if one.active == now.active else [one])}


def exits_and_goal(now):
    """How many points this turn can end on, and whether it can score, by one path to each."""
    reached, queue = {puck_of(now): now}, [now]
    for position in queue:
        for after in successors(position):
            if reached.setdefault(puck_of(after), after) is after and after.active == now.active:
                queue.append(after)
    exits = sum(one.active not in (now.active, ()) for one in reached.values())
    return exits, any(one.returns[now.active[0]] > 0 for one in reached.values())


@functools.cache
def wins(now, seat):
    if now.over:
        return now.returns[seat] > 0
    results = (wins(after, seat) for after in successors(now))
    return any(results) if seat in now.active else all(results)


def plain_distances(now):
    """The inputs that are set, by the layout in docs/paper-hockey.md."""
    rink, (seat,) = Rink.of(record_of(now)), now.active
    links = {point: [] for point in rink.points()}
    for x, y, d in edges(rink.width, rink.height) - rink.used:
        links[x, y].append((x + DX[d], y + DY[d]))
        links[x + DX[d], y + DY[d]].append((x, y))
    turns, queue = {rink.puck: 0}, [rink.puck]
    for point in queue:
        cost = turns[point] + (len(links[point]) == 8 and point != rink.puck)
        for other in links[point]:
            if 0 < other[1] <= rink.height and cost < turns.get(other, 99):
                turns[other] = cost
                queue.append(other)

    def cell(x, y, mirror):
        x, y = (1 - 2 * seat) * np.array([x - rink.width // 2, y - 1 - rink.height // 2])
        return 11 * (y + 5) + (-x if mirror else x) + 5

    def to_goal(row):
        mouth = [(rink.width // 2 + dx, row) for dx in (-1, 0, 1)]
        return min(min(turns[point], 5) if point in turns else 6 for point in mouth)

    puck = cell(*rink.puck, False)
    mirror = puck % 11 > 5
    inputs = {
        48 * cell(*point, mirror) + 8 * min(distance, 5) + len(links[point]) - 1
        for point, distance in turns.items()
        if point != rink.puck
    }
    for x, y, d in rink.used:
        low, high = sorted([cell(x, y, mirror), cell(x + DX[d], y + DY[d], mirror)])
        inputs.add(5808 + 121 * [1, 12, 11, 10].index(high - low) + low)
    untouched = [turns[point] for point in turns if len(links[point]) == 8]
    exits = untouched.count(0) - (len(links[rink.puck]) == 8)
    attack, defence = map(to_goal, (rink.height, 1) if seat else (1, rink.height))
    counts = 6413 + min(exits, 15), 6429 + len(untouched), 6513 + 7 * attack + defence
    return {*inputs, 6292 + puck, *counts}


@pytest.mark.parametrize(("width", "height"), RINKS)
def test_distances_are_those_of_a_plain_search(width, height):
    for now in positions(width, height, 3):
        (seat,) = now.active
        assert set(np.flatnonzero(now.observe(seat, "distances"))) == plain_distances(now)
        assert not now.observe(1 - seat, "distances").any()


def test_local_tells_where_each_step_leads():
    for now in positions(7, 5, 2):
        (seat,) = now.active
        steps = now.observe(seat, "local")[:152].reshape(8, 19)
        assert tuple(np.flatnonzero(steps[:, 0])) == now.legal(seat)
        for action in now.legal(seat):
            after = now.play(action)
            assert steps[action, 1:3].tolist() == [after.returns[seat] > 0, after.returns[seat] < 0]
            if not after.over:
                exits, can_score = exits_and_goal(after)
                found = steps[action, 3 if after.active == now.active else 11 :][:4]
                assert found.tolist() == [1, can_score, not exits, min(exits / 8, 1)]


@pytest.mark.parametrize(("width", "height"), [(11, 11), (9, 7)])
def test_at_depth_1_a_step_has_the_networks_value_of_its_best_turn(width, height):
    network = Checkpoint(shipped_files("neural")["paper-hockey"]).model().network.compiled()
    agent = tron_agents.make("neural:depth=1")

    def value(end, seat):
        if end.over:
            return end.returns[seat]
        exits, can_score = exits_and_goal(end)
        if can_score or not exits:
            return -1 if can_score else 1
        return -network(end.observe(1 - seat, "distances")[None]).value[0]

    for now in positions(width, height, 3, last=5):
        (seat,) = now.active
        values = agent.analyse(now, seat).values
        for action in now.legal(seat):
            after = now.play(action)
            ends = turn_ends(after) if after.active == now.active else [after]
            assert values[action] == pytest.approx(max(value(e, seat) for e in ends), abs=0.03)


def test_it_solves_a_small_rink_and_what_it_proves_is_true():
    agent = tron_agents.make("neural:nodes=20000")
    late = list(positions(5, 5, 40, first=32))
    assert len(late) > 30
    for now in late:
        (seat,) = now.active
        analysis = agent.analyse(now, seat)
        assert analysis.proven[analysis.action]
        assert wins(now.play(agent.act(now, seat)), seat) == wins(now, seat)
        for action in np.flatnonzero(analysis.proven):
            assert analysis.values[action] == (1 if wins(now.play(action), seat) else -1)
        assert functools.reduce(lambda at, step: at.play(*step), analysis.line, now) != now


def test_a_search_depends_on_no_earlier_one():
    states = tron_env.States(list(positions(9, 11, 2)))
    agent = tron_agents.make("neural:nodes=1000,table_mb=1")
    forward, backward = (agent.analyse_batch(states[::step]).values for step in (1, -1))
    assert np.array_equal(forward, backward[::-1])


def test_a_full_tree_ends_the_search():
    now = tron_env.new_position("paper-hockey")
    analysis = tron_agents.make("neural:nodes=1000000000,table_mb=1").analyse(now, 0)
    assert 10_000 < analysis.nodes < 100_000


def test_turn_ms_searches_only_at_the_first_step_of_a_turn():
    agent = tron_agents.make("neural:turn_ms=60000,nodes=300")
    now = tron_env.new_position("paper-hockey", width=9)
    before, last_search, planned = (), None, 0
    while not now.over:
        action = agent.act(now, *now.active)
        this_search = int(agent._idle["paper-hockey"][0].bot["salt"][0])
        if now.active == before:
            assert this_search == last_search
            planned += 1
        before, last_search, now = now.active, this_search, now.play(action)
    assert planned > 10


@pytest.mark.parametrize(
    ("spec", "game", "options", "reason"),
    [
        ("neural", "paper-hockey", {"width": 13}, "up to 11x11"),
        ("neural:contempt=1", "paper-hockey", {}, "no setting contempt"),
        ("neural:turn_ms=5,ms=5", "paper-hockey", {}, "give one"),
        ("neural:turn_ms=0", "paper-hockey", {}, "turn_ms"),
        ("neural:turn_ms=5", "tron", {}, "use ms"),
    ],
)
def test_refusals(spec, game, options, reason):
    with pytest.raises(InputError, match=reason):
        tron_agents.make(spec).act(tron_env.new_position(game, **options), 0)
