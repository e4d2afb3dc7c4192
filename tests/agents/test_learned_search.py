"""Alpha-beta with a network: its quantised layer, its values, and the labels that it gives."""

import numpy as np
import pytest

import tron_env
from tests import reference
from tests.agents.test_networks_as_agents import constant_model
from tests.env.test_teams import board
from tron_agents._agents.neural import Neural, SamplingNeural
from tron_agents._games.tron.endgame.adjudication import Adjudicator
from tron_agents._networks.mlp import Mlp, layer_sizes
from tron_agents._networks.model import Model
from tron_env import States
from tron_env._core.states import records_of

START = tron_env.new_position(map="room:13x13", seed=1)


def random_model(start, observation, hidden):
    rng = np.random.default_rng(0)
    tensors = {}
    for name, (inputs, outputs) in layer_sizes(
        start.observe(0, observation).size, hidden, 1
    ).items():
        tensors[f"{name}.weight"] = rng.normal(0, 2 / inputs**0.5, (outputs, inputs))
        tensors[f"{name}.bias"] = rng.normal(0, 0.1, outputs)
    return Model(Mlp(tensors, len(hidden), logits=False, bounded=True), observation, None, start)


@pytest.mark.parametrize("hidden", [[5], [100, 40, 8]])
def test_the_quantised_layer_agrees_with_the_float_one(hidden):
    model = random_model(START, "zones", hidden)
    agent = Neural(depth=1, table_mb=1).with_model(model)
    for seed in range(20):
        now = reference.wander(START, seed, 2)
        moves, replies = (np.flatnonzero(now.action_mask(seat)) for seat in (0, 1))
        leaves = [now.play(move, reply).observe(0, "zones") for move in moves for reply in replies]
        expected = model.network(np.array(leaves)).value.reshape(len(moves), -1).min(1)
        assert agent.analyse(now, 0).values[moves] == pytest.approx(expected, abs=0.02)


def test_with_more_players_a_value_is_the_seats_return():
    """Whoever is out already: the network knows that, so the search must not count it again."""
    agent = Neural(depth=1, table_mb=1).with_model(constant_model(START, "zones", [], 0.25))
    north, east, _, west = range(4)
    rows = ["1      2", "        ", "        ", "###3####"]
    now = tron_env.new_position(map=tron_env.Map(rows))
    for position in now, now.play(east, west, east):
        assert agent.analyse(position, 0).values.max() == pytest.approx(0.25, abs=0.002)
    rows = ["1   #  2", "    #   ", "    #   ", "###3####"]
    apart = tron_env.new_position(map=tron_env.Map(rows)).play(east, west, east)
    assert 0.5 < agent.analyse(apart, 0).values.max() <= 1
    assert 0 <= agent.analyse(apart, 1).values[apart.action_mask(1)].min() < 0.5
    assert agent.analyse(apart, 1).values[north] == 0


@pytest.mark.parametrize(
    ("game", "observation", "nodes"), [("tron", "zones", 60), ("pile", None, 30)]
)
def test_an_inner_node_has_the_value_of_a_search_from_it(game, observation, nodes):
    start = START if game == "tron" else tron_env.new_position(game, stones=40)
    model = random_model(start, observation, [8])
    sampling = SamplingNeural(nodes, share=1).with_model(model)
    searches = [Neural(depth=depth, table_mb=1).with_model(model) for depth in range(1, 5)]
    for agent in sampling, *searches:
        agent._selective = False  # Extensions would mix the depths.
    roots = States([reference.wander(start, seed, seed % 5) for seed in range(40)])
    sampling.analyse_batch(roots)
    states, seats, values = sampling.take_nodes(roots)
    assert len(states) > len(roots)
    assert not len(sampling.take_nodes(roots)[0])
    found = np.array([search.analyse_batch(states).values.max(axis=2) for search in searches])
    rows = np.arange(len(states))
    own, negated = (
        np.isclose(sign * found[:, rows, side], values, atol=1e-3).any(axis=0)
        for sign, side in ((1, seats), (-1, 1 - seats))
    )
    assert (own | negated).all()
    assert 0.3 < own.mean() < 0.7 if game == "tron" else own.all()


@pytest.mark.parametrize("game", ["tron", "codingame"])
def test_separated_players_get_the_result_of_perfect_play(game):
    adjudicate = Adjudicator()
    decided = 0
    for seed in range(300):
        start = tron_env.new_position(game, map=reference.random_map(seed, 5, 4, walls=0.3))
        now = reference.wander(start, seed, seed % 6)
        if now.over:
            continue
        plain, states = reference.Tron(now), States([now])
        adjudicate(records_of(states))
        first, second = (reference.distances(plain.free, head) for head in plain.heads)
        assert states.over[0] == (not first.keys() & second.keys())
        if states.over[0]:
            times = [
                reference.longest_path(plain.free, plain.heads[seat])
                + 0.5 * (seat not in now.active)
                for seat in (0, 1)
            ]
            assert states.returns[0, 0] == np.sign(times[0] - times[1])
            decided += 1
    assert decided > 30


def test_a_team_lasts_as_long_as_its_stronger_member():
    states = States([board("1.#2...", "#######", "3....#4", "######.")])
    Adjudicator()(records_of(states))
    assert states.returns.tolist() == [[1, -1, 1, -1]]
