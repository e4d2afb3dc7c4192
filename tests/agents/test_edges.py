"""Every observation and agent, on the boards where an index is most likely to leave its array."""

import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tests.reference import position

N, E, S, W = range(4)
OBSERVATIONS = "planes", "local", "chambers", "regions"
AGENTS = [
    *("random", "hugger", "chaser", "greedy", "rules", "policy"),
    *(f"{name}:nodes=300,table_mb=1" for name in ("alphabeta", "territory", "neural", "uct")),
]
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
    "no move for one": ["1# ", "#  ", "  2"],
    "no move for either": ["12"],
    "four about to collide": [" 1 ", "2 3", " 4 "],
}


def look_and_think(now, agents):
    for seat in range(now.players):
        assert all(np.abs(now.observe(seat, name)).max() <= 8 for name in OBSERVATIONS)
    for agent in agents:
        for seat in now.active:
            assert now.action_mask(seat)[agent.act(now, seat)], agent.name


@pytest.fixture(scope="module")
def agents():
    return [tron_agents.make(spec, seed=0) for spec in AGENTS]


@pytest.mark.parametrize("edge", EDGES)
def test_games_from_the_edge_follow_the_plain_rules(edge, agents):
    for driver in agents[:4]:
        now = position(*EDGES[edge])
        plain = reference.Tron(now)
        for _ in range(12):
            look_and_think(now, agents)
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


@pytest.mark.parametrize("game", ["tron", "codingame"])
def test_the_longest_game_fills_64x64_and_is_stored(game, agents, tmp_path):
    board = tron_env.Map([f"1{EMPTY[1:]}", *CORNERS[1:]])
    tron_agents.match(Mower(), Mower(), game=game, map=board, games=2, save=tmp_path / "games")
    replay = next(tron_agents.load_replays(tmp_path / "games"))
    assert sum(map(len, replay.moves)) == 64 * 64 - (game == "codingame")
    positions = list(replay.positions())
    assert positions[-2].observe(0)[0].all()
    for now in positions[::97] + positions[-6:] if game == "tron" else ():
        look_and_think(now, agents)
