import json
import re
import signal
import threading

import numpy as np
import pytest

import tron_agents
import tron_env
from tests.ground_truth import slow
from tests.ground_truth.slow import board
from tron_agents._search.equilibrium.matrix_game import simplex_dtype, solve_matrix
from tron_env import InputError

MIXED = board(".#...", "....1", "#.2..", ".....")


def check(position):
    found = tron_agents.equilibrium(position)
    assert found.value == pytest.approx(slow.value(position), abs=1e-7)
    for seat in range(2):
        if seat in position.active:
            assert slow.regret(position, seat, found.strategies[seat]) < 1e-7
        else:
            assert not found.strategies[seat].any()
    return found


def small_boards(game, count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        cells = rng.permutation(list("12###" + "." * 15))
        yield board(*map("".join, cells.reshape(4, 5)), game=game)


def test_matrix_games_against_linear_programming():
    rng = np.random.default_rng(0)
    work = np.zeros(1, simplex_dtype(8, 8, 64))[0]
    for trial in range(200):
        shape = rng.integers(1, 9, 2)
        payoffs = rng.integers(-1, 2, shape) * 1.0 if trial % 2 else rng.uniform(-1, 1, shape)
        rows, columns = np.empty(shape[0]), np.empty(shape[1])
        value = solve_matrix(work, payoffs.ravel(), *shape, rows, columns)
        assert (rows @ payoffs).min() == pytest.approx(value) == (payoffs @ columns).max()
        assert rows.sum() == pytest.approx(1) == columns.sum()
        assert min(rows.min(), columns.min()) >= 0


@pytest.mark.parametrize("game", ["tron", "codingame"])
def test_small_boards_against_the_obvious_solver(game):
    values = {check(position).value for position in small_boards(game, 40)}
    assert values == {-1, 1} if game == "codingame" else values > {-1, 0, 1}


def test_games_of_other_packages_against_the_obvious_solver():
    piles = [check(tron_env.new_position("pile", stones=n)).value for n in range(1, 12)]
    assert set(piles) == {-1, 1}
    assert any(check(slow.sumo(9, coins)).value % 0.5 for coins in range(6, 11))


def test_the_shared_cases(shared):
    nash, regrets = tron_agents.make("nash"), []
    for line in (shared / "cases/equilibria.jsonl").read_text().splitlines():
        case = json.loads(line)
        position = tron_env.new_position(map=tron_env.Map.from_text(case["map"]))
        payoffs = np.array([list(row.values()) for row in case["matrix"].values()])
        rows, columns = slow.choices(position, 0), slow.choices(position, 1)
        found = tron_agents.equilibrium(position)
        assert found.value == pytest.approx(case["value"], abs=1e-6)
        assert (found.strategies[0, rows] @ payoffs).min() > case["value"] - 1e-6
        assert (payoffs @ found.strategies[1, columns]).max() < case["value"] + 1e-6
        regrets.append(case["value"] - (nash.analyse(position, 0).strategy[rows] @ payoffs).min())
    assert np.mean(regrets) < 0.02


def test_symmetric_images_of_a_large_area_have_the_same_value():
    """Only areas this large get canonical keys, and they are too large for the obvious solver."""
    corners = board("1......", *["......."] * 5, "......2")
    assert tron_agents.equilibrium(corners).value == 0
    for seed in range(6):
        position = tron_env.new_position(map="open:7x6", starts="random", seed=seed)
        images = [one.position(position) for one in tron_env.symmetries(map="open:7x6")]
        values = [tron_agents.equilibrium(image).value for image in images]
        payoffs = [
            [tron_agents.equilibrium(position.play(a, b)).value for b in slow.choices(position, 1)]
            for a in slow.choices(position, 0)
        ]
        assert values == pytest.approx([slow.matrix_value(np.array(payoffs))] * 8)


def test_separated_players_in_large_rooms_and_a_finished_game():
    rooms = board("1......#2......", *[".......#......."] * 13, ".......#......#")
    found = tron_agents.equilibrium(rooms)
    assert found.value == 1
    assert tron_agents.equilibrium(rooms.play(*found.strategies.argmax(axis=1))).value == 1
    over = tron_agents.equilibrium(rooms.forfeit(0))
    assert over.value == -1
    assert not over.strategies.any()


def test_a_long_game_needs_no_deep_stack():
    ends = ["#" * 15 + ".", "." + "#" * 15]
    rows = [ends[y // 2 % 2] if y % 2 else "." * 16 for y in range(15)]
    corridor = board("1" + rows[0][1:], *rows[1:-1], "2" + rows[-1][1:])
    values = [tron_agents.equilibrium(corridor).value]
    before = threading.stack_size(256 << 10)
    thread = threading.Thread(target=lambda: values.append(tron_agents.equilibrium(corridor).value))
    thread.start()
    threading.stack_size(before)
    thread.join()
    assert values == [0, 0]


def test_a_position_that_is_too_large_gets_true_bounds():
    exact = tron_agents.equilibrium(MIXED)
    bounds = set()
    for nodes in range(1, exact.nodes, 5):
        with pytest.raises(InputError, match="too large") as error:
            tron_agents.equilibrium(MIXED, nodes=nodes)
        low, high = map(float, re.search(r"between (\S+) and (\S+);", str(error.value)).groups())
        assert low - 1e-6 <= exact.value <= high + 1e-6
        bounds.add((low, high))
    assert len(bounds) > 2


def test_ctrl_c_stops_the_solver():
    tron_agents.equilibrium(MIXED)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        tron_agents.equilibrium(tron_env.new_position(map="open:16x16", seed=0), table_mb=16)


def test_what_has_no_value_is_refused():
    crowd = tron_env.new_position(players=4, seed=0)
    for refuse in (tron_agents.equilibrium, lambda at: tron_agents.make("nash").act(at, 0)):
        with pytest.raises(InputError, match="only for two players, not for 4"):
            refuse(crowd)
    with pytest.raises(InputError, match="do not add up to 0"):
        tron_agents.equilibrium(slow.sumo(3, 3, bonus=0.5))
    with pytest.raises(InputError, match="takes a Position"):
        tron_agents.equilibrium("room:5x5")


@pytest.mark.parametrize("position", [MIXED, slow.sumo(9, 8)], ids=["tron", "sumo"])
def test_nash_samples_from_the_exact_equilibrium(position):
    nash = tron_agents.make("nash:table_mb=1", seed=0)
    played = nash.act_batch(tron_env.States([position] * 400))
    batch = nash.analyse_batch(tron_env.States([position]))
    for seat in range(2):
        found = nash.analyse(position, seat)
        assert slow.regret(position, seat, found.strategy) < 1e-6
        assert found.strategy.max() < 1
        assert found.strategy @ found.values == pytest.approx(slow.value(position) * (1 - 2 * seat))
        assert found.proven.all()
        assert found.line[0][seat] == found.action
        assert batch.strategy[0, seat] == pytest.approx(found.strategy)
        shares = np.bincount(played[:, seat], minlength=len(found.strategy)) / len(played)
        assert shares == pytest.approx(found.strategy, abs=0.08)


def test_nash_mixes_on_a_board_that_it_cannot_solve():
    nash, env = (
        tron_agents.make("nash:nodes=2000"),
        tron_env.BatchEnv(32, actions="relative", starts="random"),
    )
    env.reset(seed=0)
    mixed = 0
    for _ in range(12):
        found = nash.analyse_batch(env)
        assert found.strategy.sum(axis=2) == pytest.approx(1)
        assert np.take_along_axis(found.strategy, found.actions[..., None], 2).all()
        mixed += ((found.strategy.max(axis=2) < 1) & ~found.proven.any(axis=2)).sum()
        env.step(found.actions)
    assert mixed > 0
    score = tron_agents.match(nash, "greedy", games=10).agents[0]
    assert score.wins > score.losses == 0


def test_nash_plays_its_best_move_wherever_the_budget_ends():
    starts = tron_env.States(tron_env.new_position(starts="random", seed=k) for k in range(20))
    for nodes in range(1, 200, 3):
        found = tron_agents.make(f"nash:nodes={nodes},table_mb=1").analyse_batch(starts)
        expected = (found.strategy * found.values).sum(axis=2)
        assert expected == pytest.approx(found.values.max(axis=2), abs=1e-6)


def test_nash_plays_a_turn_based_game_purely():
    pile = tron_env.new_position("pile", stones=10)
    assert slow.regret(pile, 0, tron_agents.make("nash").analyse(pile, 0).strategy) == 0
    assert tron_agents.make("alphabeta").analyse(pile, 0).strategy is None


def test_the_command(tron, tmp_path):
    (tmp_path / "map.txt").write_text("5 4\n #\n    1\n# 2\n     \n")
    found = json.loads(tron("solve", "map.txt", "--equilibrium", "--json").stdout)
    assert found["value"] == pytest.approx(slow.value(MIXED))
    assert slow.regret(MIXED, 1, np.array(found["strategies"][1])) < 1e-7
