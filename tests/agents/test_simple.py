import copy

import numpy as np
import pytest

import tron_agents
import tron_env
from tests import reference
from tests.reference import beside, position
from tron_agents import make
from tron_env import InputError

N, E, S, W = range(4)


def positions(game="tron", players=2, count=40):
    for seed in range(count):
        start = tron_env.new_position(game, map=reference.random_map(seed, 9, 8, players))
        now = reference.wander(start, seed, seed % 7)
        plain = reference.Tron(now)
        if plain.open_moves(now.active[0]):
            yield now, plain, now.active[0]


def choices(spec, now, seat, tries=25):
    agent = make(spec, seed=0)
    return {agent.act(now, seat) for _ in range(tries)}


def best(scores):
    return {move for move, score in scores.items() if score == max(scores.values())}


def walls(plain, seat, move):
    return sum(cell not in plain.free for cell in beside(beside(plain.heads[seat])[move]))


def test_random_takes_every_move_that_does_not_crash():
    for now, plain, seat in positions():
        assert choices("random", now, seat, 60) == set(plain.open_moves(seat))


def test_hugger_takes_most_walls_but_no_dead_end():
    for now, plain, seat in positions():
        scores = {move: walls(plain, seat, move) % 4 for move in plain.open_moves(seat)}
        assert choices("hugger", now, seat, 60) == best(scores)


def test_chaser_takes_a_shortest_path():
    for now, plain, seat in positions():
        steps = reference.distances(plain.free, plain.heads[1])
        cells = dict(enumerate(beside(plain.heads[seat])))
        scores = {m: -steps[cells[m]] for m in plain.open_moves(seat) if cells[m] in steps}
        assert not scores or choices("chaser", now, seat, 60) == best(scores)


@pytest.mark.parametrize(("game", "players"), [("tron", 2), ("tron", 4), ("codingame", 3)])
def test_greedy_is_exact(game, players):
    for now, plain, seat in positions(game, players):
        scores = {}
        for move in plain.open_moves(seat):
            after = copy.deepcopy(plain)
            after.heads[seat] = beside(plain.heads[seat])[move]
            after.trails[seat].add(after.heads[seat])
            cells = {s: len(own) for s, own in after.voronoi().items()}
            scores[move] = 2 * cells[seat] - sum(cells.values()), walls(plain, seat, move)
        assert choices("greedy", now, seat, 40) == best(scores)


@pytest.mark.parametrize(
    ("rows", "action", "test"),
    [
        (["1 #2"], E, 1),
        ([" 1  #2"], E, 2),
        (["     ", " 1  2", "     "], E, 3),
        (["   #2", " 1 # ", "   # "], N, 11),
    ],
)
def test_rules_says_which_test_decided(rows, action, test):
    decision = make("rules").explain(position(*rows), 0)
    assert (decision.action, decision.test) == (action, test)


def test_rules_follows_its_first_three_tests_and_reaches_the_later_ones():
    agent, deciding = make("rules"), set()
    for now, plain, seat in positions("codingame", 3, count=300):
        scores = {}
        for move in plain.open_moves(seat):
            after = copy.deepcopy(plain)
            after.play(move)
            space = len(reference.distances(after.free, after.heads[seat]))
            scores[move] = space, len(after.voronoi()[seat])
        decision = agent.explain(now, seat)
        assert decision.action in best(scores)
        assert (decision.test <= 3) == (len(best(scores)) == 1)
        deciding.add(decision.test)
    assert deciding >= {1, 2, 3, 4, 5, 8}


@pytest.mark.parametrize("spec", ["random", "hugger", "chaser", "greedy", "rules", "uct:nodes=50"])
def test_a_batch_is_answered_in_its_action_mode_and_left_untouched(spec):
    envs = [
        tron_env.BatchEnv(8, seed=0, map="room:9x9", actions=a) for a in ("absolute", "relative")
    ]
    agent, steps = make(spec, seed=0), [env.reset() for env in envs]
    for _ in range(30):
        actions = [agent.act_batch(env) for env in envs]
        assert np.array_equal(agent.act_batch(envs[0]), actions[0])
        assert np.take_along_axis(steps[1].action_mask, actions[1][..., None], 2).all()
        steps = [env.step(chosen) for env, chosen in zip(envs, actions, strict=True)]
        assert all(envs[0].position(i) == envs[1].position(i) for i in range(8))


def test_a_function_sees_and_answers_in_its_own_modes():
    def turn_right(seen, masks):
        assert seen.shape == (len(masks), 417)
        return np.ones(len(masks), int)

    agent = tron_agents.from_function(turn_right, observation="local", actions="relative")
    now = position("   ", "1 2", "   ").play(S, N)
    assert (agent.act(now, 0), agent.act(now, 1)) == (W, E)
    with pytest.raises(InputError, match="from 0 to 3"):
        tron_agents.from_function(lambda seen, masks: [4]).act(now, 0)


def test_uct_avoids_a_trap_and_repeats_with_a_seed():
    now = position("#2    ", "##### ", " 1    ")
    runs = [make("mcts:nodes=500", seed=1).analyse(now, 0) for _ in range(2)]
    assert (runs[0].action, runs[0].nodes) == (E, 500)
    assert runs[0].values[N] == -1 == runs[0].values[W]
    assert np.array_equal(runs[0].values, runs[1].values)
    assert runs[0].line[0][0] == E
    assert make("uct:depth=3").analyse(tron_env.new_position(seed=0), 0).depth == 3


def test_uct_goes_on_when_its_table_is_full():
    agent = make("uct:nodes=30000,table_mb=1")
    assert agent.analyse(tron_env.new_position(seed=0), 0).nodes == 30000
    ((bot, tree),) = agent._idle["tron"]
    assert len(tree.nodes) / 2 < bot["nodes_used"][0] < len(tree.nodes) < 30000
