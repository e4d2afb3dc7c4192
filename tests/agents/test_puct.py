"""`puct` with networks whose outputs are known, so that the search alone is on trial."""

import functools

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tron_env import InputError, States

GAMES = {
    "tron": {"map": "room:7x7"},
    "codingame": {"map": "room:7x7", "players": 3},
    "paper-hockey": {"width": 7, "height": 7},
}


def blank(actions):
    return lambda obs: (np.zeros((len(obs), actions)), np.zeros(len(obs)))


def pile(stones):
    return tron_env.new_position("pile", stones=stones)


@functools.cache
def minimax(position):
    """The value for seat 0."""
    if position.over:
        return position.returns[0]
    (seat,) = position.active
    return (min if seat else max)(minimax(position.play(a)) for a in position.legal(seat))


@pytest.mark.parametrize("gumbel", [False, True])
def test_it_solves_a_game_with_repeated_turns(gumbel):
    agent = tron_agents.puct(blank(3), nodes=3000, gumbel=gumbel, seed=0)
    for stones in range(1, 10):
        found = agent.analyse(pile(stones), 0)
        exact = {a: minimax(pile(stones).play(a)) for a in pile(stones).legal(0)}
        assert found.proven[found.action] and exact[found.action] == minimax(pile(stones))
        assert all(found.values[a] == exact[a] for a in np.flatnonzero(found.proven))
        assert found.nodes < 3000 and found.line[0] == (found.action,)


@pytest.mark.parametrize("gumbel", [False, True])
def test_a_true_value_overrules_a_misleading_policy(gumbel):
    def network(obs):
        assert obs[:, -1].all(), "only the active seat is evaluated"
        values = [minimax(pile(int(stones))) for stones in obs[:, :-1].argmax(1)]
        return np.tile([0.0, 1.0, 0.5], (len(obs), 1)), np.array(values)

    states = States([pile(n) for n in range(25, 41) if minimax(pile(n)) == 1])
    found = tron_agents.puct(network, nodes=48, gumbel=gumbel, seed=0).analyse_batch(states)
    assert not found.proven.any()
    for chosen in found.actions, found.strategy.argmax(2):
        assert {minimax(position) for position in states.play(chosen)} == {1}


def test_the_logits_are_read_in_their_own_action_mode():
    def turn_right(obs):
        return np.tile([0.0, 9.0, 0.0, 0.0], (len(obs), 1)), np.zeros(len(obs))

    states = States([tron_env.new_position(map="open:9x9", seed=seed) for seed in range(8)])
    states = states[states.action_mask("relative")[:, :, 1].all(1)]
    actions = tron_agents.puct(turn_right, "local", "relative", nodes=2).act_batch(states)
    assert list(states.play(actions)) == list(states.play(np.ones_like(actions), mode="relative"))


def test_gumbel_noise_samples_from_the_policy():
    probs = np.array([0.6, 0.3, 0.1])
    agent = tron_agents.puct(
        lambda obs: (np.tile(np.log(probs), (len(obs), 1)), np.zeros(len(obs))),
        nodes=6,
        gumbel=True,
        seed=0,
    )
    found = agent.analyse_batch(States([pile(40)] * 3000))
    assert np.bincount(found.actions[:, 0]) / 3000 == pytest.approx(probs, abs=0.03)
    assert found.strategy[0, 0] == pytest.approx(probs, abs=1e-5)


@pytest.mark.parametrize("game", GAMES)
def test_search_alone_beats_random_and_does_not_depend_on_the_batch(game):
    env = tron_env.BatchEnv(4, game, seed=0, **GAMES[game])
    env.reset()
    agent = tron_agents.puct(blank(env.action_space.n), nodes=200)
    result = tron_agents.match(agent, "random", game=game, games=120, **GAMES[game])
    assert result.agents[0].ci95[0] > 0.55
    only_last = np.repeat([[False], [False], [False], [True]], env.players, axis=1)
    together, alone = agent.analyse_batch(env), agent.analyse_batch(env, only_last)
    assert np.array_equal(together.values[3], alone.values[3])


def test_a_module_sees_all_games_at_once_and_is_left_as_it_was():
    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(torch.nn.Linear(42, 4), torch.nn.BatchNorm1d(4))
            self.batches = []

        def forward(self, obs):
            self.batches.append(len(obs))
            out = self.layers(obs)
            return out[:, 1:], out[:, 0].tanh()

    network = Network()
    tron_agents.puct(network, nodes=5).act_batch(States([pile(40)] * 7))
    assert network.batches == [7] * 6
    assert network.training and not network.layers[1].num_batches_tracked


def test_a_clock_ends_the_search():
    assert 0 < tron_agents.puct(blank(3), ms=20).analyse(pile(40), 0).nodes < 50_000


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        (blank(4), {}, r"its logits must be .* \(1, 3\), not .* \(1, 4\)"),
        (lambda obs: np.zeros((1, 3)), {}, r"must return \(logits, value\)"),
        (lambda obs: (np.zeros((1, 3)), np.array([np.nan])), {}, "NaN"),
        (blank(3), {"nodes": 10**7}, "needs table_mb="),
        (blank(3), {"ms": 5, "gumbel": True}, "give nodes"),
    ],
)
def test_a_mistake_is_named(network, settings, message):
    with pytest.raises(InputError, match=message):
        tron_agents.puct(network, **settings).act(pile(9), 0)


def test_partners_share_one_value():
    start = tron_env.new_position("codingame", map="open:9x9", players=4, teams=2, seed=0)
    mover = iter([0.0, 0.5])  # the root, and then a position in which seat 1 moves
    agent = tron_agents.puct(lambda obs: (np.zeros((1, 4)), np.array([next(mover)])), nodes=1)
    found = agent.analyse(start, 0)
    assert found.values[found.action] == -0.5
