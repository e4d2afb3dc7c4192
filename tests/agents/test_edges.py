"""Every observation and agent, on the boards where an index is most likely to leave its array."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tests.reference import position
from tron_agents._agents.simple import Greedy

N, E, S, W = range(4)
# Each size of board and number of players compiles a search anew. `territory` and `neural` differ
# from `alphabeta` only in their evaluation, and the tree of `uct` does not depend on the size.
AGENTS = ["random", "hugger", "chaser", "greedy", "rules", "alphabeta:nodes=300,table_mb=1"]
FOR_SMALL_DUELS = [f"{name}:nodes=300,table_mb=1" for name in ("territory", "neural", "uct")]
EMPTY = " " * 64
CORNERS = [f"1{EMPTY[2:]}#", *[EMPTY] * 62, f"{EMPTY[1:]}2"]
# Of all boards this has the most chambers, and the most steps in a flood.
COMB = ["1" + EMPTY[1:], *[f"{'#' * 63} ", EMPTY, f" {'#' * 63}", EMPTY] * 15, *CORNERS[-3:]]
EDGES = {
    "64x64": CORNERS,
    "64x64, one corridor": COMB,
    "64x64, pillars": [CORNERS[0], *["# " * 32, EMPTY] * 31, CORNERS[-1]],
    "3x3, open": ["1  ", "   ", "  2"],
    "one row": ["1" + EMPTY[2:] + "2"],
    "one column": ["1", *" " * 62, "2"],
    "16x16, pillars": ["1" + " " * 15, *["# " * 8, " " * 16] * 7, " " * 15 + "2"],
    "no move for one": ["1# ", "#  ", "  2"],
    "no move for either": ["12"],
    "four about to collide": [" 1 ", "2 3", " 4 "],
}


@functools.cache
def agent(spec):
    return tron_agents.make(spec, seed=0)


def look_and_think(now):
    states = tron_env.States([now])
    observations = [states.observe(name) for name in ("planes", "local", "regions")]
    assert np.abs(np.hstack([*map(np.ravel, observations)])).max() <= 8
    assert np.abs(states.observe("chambers", "relative")).max() <= 8
    is_small_duel = now.players == 2 and max(observations[0].shape[-2:]) <= 16
    for spec in AGENTS + FOR_SMALL_DUELS * is_small_duel:
        for seat in now.active:
            assert now.action_mask(seat)[agent(spec).act(now, seat)], spec


@pytest.mark.parametrize("edge", EDGES)
def test_games_from_the_edge_follow_the_plain_rules(edge):
    for driver in map(agent, AGENTS[:4]):
        now = position(*EDGES[edge])
        plain = reference.Tron(now)
        for _ in range(12):
            look_and_think(now)
            if not now.over:
                actions = [driver.act(now, seat) for seat in now.active]
                now = now.play(*actions)
                plain.play(*actions)
        assert (now.active, now.returns) == (plain.active, pytest.approx(plain.returns))


@pytest.mark.parametrize("edge", EDGES)
def test_every_first_step_in_a_batch(edge):
    """That includes leaving the grid on each side, and four heads in one cell."""
    start = position(*EDGES[edge])
    actions = np.indices([4] * start.players).reshape(start.players, -1).T
    env = tron_env.BatchEnv(len(actions), map=tron_env.Map(EDGES[edge]), autoreset=False)
    env.reset()
    step = env.step(actions)
    for k, moves in enumerate(actions):
        plain = reference.Tron(start)
        plain.play(*moves)
        assert step.reward[k] == pytest.approx(plain.returns)
        assert np.array_equal(step.observation[k, 0], plain.planes(0))


@pytest.mark.parametrize("edge", EDGES)
def test_the_solver_and_the_regions(edge):
    now = position(*EDGES[edge])
    plain = reference.Tron(now)
    free, head = plain.free, plain.heads[0]
    for move in tron_agents.solve(now, ms=30).moves:
        free.remove(head := reference.beside(head)["NESW".index(move)])
    assert free.isdisjoint(reference.beside(head))
    assert (tron_agents.voronoi(now) == 0).sum() == len(plain.voronoi()[0])
    assert (tron_agents.components(now) >= 0).sum() == len(plain.free)
    floor = plain.free
    linked = [cell for cell in floor if floor.intersection(reference.beside(cell))]
    assert tron_agents.chambers(now).any(0).sum() == len(linked)


class Mower(tron_agents.Agent):
    """Fills its half of the board, row by row."""

    def act(self, position, seat):
        mask = position.action_mask(seat)
        return next(move for move in (E, W, (S, N)[seat]) if mask[move])


def test_the_longest_game_fills_64x64_and_is_stored(tmp_path):
    board = tron_env.Map([f"1{EMPTY[1:]}", *CORNERS[1:]])
    tron_agents.match(Mower(), Mower(), map=board, games=2, save=tmp_path / "games")
    replay = next(tron_agents.load_replays(tmp_path / "games"))
    assert sum(map(len, replay.moves)) == 64 * 64
    positions = list(replay.positions())
    assert positions[-2].observe(0)[0].all()
    for now in positions[::97] + positions[-6:]:
        look_and_think(now)


def test_the_longest_game_in_turns_fills_64x64():
    now = position(f"1{EMPTY[1:]}", *CORNERS[1:], game="codingame")
    for _ in range(64 * 64 - 1):
        now = now.play(Mower().act(now, *now.active))
    assert now.returns == (-1, 1)


def on_a_small_stack(function):
    before = threading.stack_size(64 << 10)
    try:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function).result()
    finally:
        assert threading.stack_size(before) == 64 << 10


def test_deep_searches_run_on_a_small_stack():
    bends = ["#" * 63 + " ", " " * 64, " " + "#" * 63, " " * 64] * 15
    rows = ["1" + " " * 63, *bends[:57], "2" + " " * 63]  # one long corridor
    corridor = position(*rows)
    bends = ["#" * 15 + " ", " " * 16, " " + "#" * 15, " " * 16] * 4
    short_corridor = position("1" + " " * 15, *bends[:13], "2" + " " * 15)
    hockey = tron_env.new_position("paper-hockey", width=7, height=7)
    for spec, now in [
        ("alphabeta:nodes=2000", corridor),
        ("territory:nodes=20000", short_corridor),
        ("alphabeta:nodes=20000", hockey),
    ]:
        analysis = on_a_small_stack(
            functools.partial(tron_agents.make(spec, seed=0).analyse, now, 0)
        )
        assert analysis.line == tron_agents.make(spec, seed=0).analyse(now, 0).line
        assert analysis.nodes > 120
    solve = functools.partial(tron_agents.solve, corridor, nodes=5000, table_mb=1)
    assert on_a_small_stack(solve) == solve()
    with pytest.raises(tron_env.InputError, match="cannot compile"):
        broken = tron_agents.heuristic("tron")(lambda weights, state, seat: weights.absent)
        on_a_small_stack(lambda: Greedy(heuristic=broken).act(short_corridor, 0))
