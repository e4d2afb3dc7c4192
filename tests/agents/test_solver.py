import json

import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tron_agents import kit
from tron_env._core.position import record_of
from tron_env._jit import kernel


@kernel
def _bound(states):
    free, head = kit.free_cells(states[0]), kit.heads(states[0], 1)
    return kit.fill_bound(kit.reach(free, head), head, head)[0]


def walks(now, moves):
    plain = reference.Tron(now)
    free, cell = plain.free, plain.heads[0]
    for move in moves:
        cell = reference.beside(cell)["NESW".index(move)]
        free.remove(cell)
    return len(moves)


@pytest.mark.parametrize(("width", "height"), [(5, 5), (3, 9), (16, 2)])
def test_the_solver_and_the_bound_against_brute_force(width, height):
    gaps = []
    for seed in range(120):
        now = tron_env.new_position(map=reference.random_map(seed, width, height, walls=0.15))
        plain = reference.Tron(now)
        longest = reference.longest_path(plain.free, plain.heads[0])
        solution = tron_agents.solve(now, nodes=100_000, table_mb=4)
        assert (walks(now, solution.moves), solution.proven) == (longest, True)
        gaps.append(_bound(record_of(now)) - longest)
    assert min(gaps) == 0
    assert np.mean(gaps) < 1


@pytest.mark.parametrize(
    ("rows", "bound"),
    [
        (["   1  #2"], 3),  # Two corridors exclude each other.
        (["  #  #2", "  1  ##"], 4),  # So do two rooms.
        (["# # #2", "     #", "#1# ##"], 4),
        ([" 1 #2", "   ##", "   ##"], 7),  # The checkerboard.
    ],
)
def test_the_bound_sees_chambers_and_colours(rows, bound):
    assert _bound(record_of(reference.position(*rows))) == bound


def test_any_budget_gives_a_path_and_no_false_proof():
    for seed in range(20):
        now = tron_env.new_position(map=reference.random_map(seed, 12, 11, walls=0.2))
        best = tron_agents.solve(now, nodes=10**7, table_mb=64)
        assert best.proven
        assert _bound(record_of(now)) >= walks(now, best.moves)
        for nodes in (1, 300, 3000):
            solution = tron_agents.solve(now, nodes=nodes, table_mb=1)
            assert bool(best.moves) <= walks(now, solution.moves) <= len(best.moves)
            assert not solution.proven or len(solution.moves) == len(best.moves)


def test_the_shared_endgames(shared):
    for line in (shared / "cases/endgames.jsonl").read_text().splitlines():
        case = json.loads(line)
        now = tron_env.new_position(map=tron_env.Map.from_text(case["map"]))
        solution = tron_agents.solve(now, nodes=500_000)
        assert (walks(now, solution.moves), solution.proven) == (case["longest"], True)
