"""What an agent with a network is said to play is what it plays, whatever the kind of network."""

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.reference import position
from tron_agents import from_function, make
from tron_agents._agents.neural import Neural
from tron_agents._agents.policy import Policy
from tron_agents._networks.mlp import Mlp
from tron_agents._networks.model import Model
from tron_env import InputError, States

N, E, S, W = range(4)
OPEN = position("    ", " 1  ", "   2")
NORTH_IS_SHUT = position(" 1  ", "    ", "   2")
LOGITS = np.array([1.0, 0.0, 0.5, -1.0])


class Constant(torch.nn.Module):
    def __init__(self, logits, value=0.0):
        super().__init__()
        self.logits = torch.tensor(logits)
        self.value = value

    def forward(self, obs):
        return self.logits.expand(len(obs), -1), torch.full([len(obs)], self.value)


class Counter(torch.nn.Module):
    """Prefers N, E, S and W in turn."""

    def initial_state(self, count):
        return torch.zeros(count, dtype=torch.int64)

    def forward(self, obs, state):
        return 9.0 * torch.eye(4)[state % 4], torch.zeros(len(obs)), state + 1


def constant_model(start, observation, logits, value=0.0, bounded=False):
    """A network that runs in numba."""
    tensors = {
        "trunk.0.weight": np.zeros((1, start.observe(0, observation).size)),
        "trunk.0.bias": np.zeros(1),
        "value.weight": np.zeros((1, 1)),
        "value.bias": np.array([value]),
        "policy.weight": np.zeros((len(logits), 1)),
        "policy.bias": np.array(logits),
    }
    return Model(
        Mlp(tensors, 1, logits=bool(len(logits)), bounded=bounded), observation, None, start
    )


def constant_function(logits, value=0.0):
    return lambda obs: (np.tile(logits, (len(obs), 1)), np.full(len(obs), value))


def frequencies(agent, now):
    return np.bincount(agent.act_batch(States([now] * 4000))[:, 0], minlength=4) / 4000


def softmax(logits, now):
    weights = np.exp(logits) * now.action_mask(0)
    return weights / weights.sum()


@pytest.mark.parametrize("now", [OPEN, NORTH_IS_SHUT])
@pytest.mark.parametrize(
    ("settings", "temperature"),
    [({"deterministic": False}, 1), ({"temperature": 0.5}, 0.5), ({"temperature": 3}, 3)],
)
def test_a_module_samples_from_its_masked_logits(settings, temperature, now):
    agent = from_function(Constant(LOGITS), **settings)
    expected = softmax(LOGITS / temperature, now)
    assert agent.probabilities(now, 0) == pytest.approx(expected, abs=1e-6)
    assert frequencies(agent, now) == pytest.approx(expected, abs=0.05)


def test_by_default_a_module_plays_its_best_open_move():
    agent = from_function(Constant(LOGITS))
    assert (frequencies(agent, OPEN)[N], frequencies(agent, NORTH_IS_SHUT)[S]) == (1, 1)


def test_a_module_that_samples_repeats_in_a_seeded_match():
    agent = from_function(Constant(LOGITS), temperature=1)
    first, second = (tron_agents.match(agent, "random", map="room:7x7", games=40) for _ in range(2))
    assert first.agents == second.agents


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (max, {"temperature": 1}, "temperature is for a torch module"),
        (Constant(LOGITS), {"temperature": 0, "deterministic": False}, "does not sample"),
        (Constant(LOGITS), {"temperature": -1}, "temperature must be"),
    ],
)
def test_a_temperature_that_cannot_apply_is_refused(function, settings, message):
    with pytest.raises(InputError, match=message):
        from_function(function, **settings)


def test_the_probabilities_of_a_trained_policy_have_its_temperature():
    now = tron_env.new_position(map="room:9x9", seed=0)
    plain = make("policy:temperature=1").probabilities(now, 0)
    agent = make("policy:temperature=4", seed=0)
    expected = plain**0.25 / (plain**0.25).sum()
    assert np.abs(expected - plain).max() > 0.06
    assert agent.probabilities(now, 0) == pytest.approx(expected, abs=1e-5)
    assert frequencies(agent, now) == pytest.approx(expected, abs=0.03)


def test_the_probabilities_of_a_recurrent_policy_are_those_of_its_next_move():
    agent = from_function(Counter())
    for move in N, E, S:
        assert agent.probabilities(OPEN, 0).argmax() == move == agent.act(OPEN, 0)
    agent.on_start(OPEN, 0, 0)
    assert agent.probabilities(OPEN, 0).argmax() == N


PLAYERS = {
    "module": lambda *outputs: from_function(Constant(*outputs)),
    "sampling module": lambda *outputs: from_function(Constant(*outputs), temperature=1),
    "numba": lambda *outputs: Policy().with_model(constant_model(OPEN, "local", *outputs)),
    "puct of a module": lambda *outputs: tron_agents.puct(Constant(*outputs), nodes=4),
    "puct of a function": lambda *outputs: tron_agents.puct(constant_function(*outputs), nodes=4),
    "puct with gumbel": lambda *outputs: tron_agents.puct(Constant(*outputs), nodes=4, gumbel=True),
}


@pytest.mark.parametrize("kind", PLAYERS)
@pytest.mark.parametrize("wanted", [0.0, np.inf])
def test_a_network_that_rules_out_every_open_move_still_plays_one(kind, wanted):
    agent = PLAYERS[kind]([wanted, -np.inf, -np.inf, -np.inf])
    assert N not in agent.act_batch(States([NORTH_IS_SHUT] * 20))[:, 0]


@pytest.mark.parametrize("kind", PLAYERS)
def test_nan_is_refused_from_every_network(kind):
    with pytest.raises(InputError, match="returned NaN in its logits"):
        PLAYERS[kind]([0.0, np.nan, 0.0, 0.0]).act(OPEN, 0)
    if "puct" in kind:
        with pytest.raises(InputError, match="returned NaN in its value"):
            PLAYERS[kind](LOGITS, np.nan).act(OPEN, 0)


VALUE_SEARCHES = [("tron", "regions", {"map": "room:9x9"}), ("paper-hockey", "distances", {})]


@pytest.mark.parametrize(("game", "observation", "options"), VALUE_SEARCHES)
@pytest.mark.parametrize(
    ("output", "bounded", "value"), [(0.6, False, 0.6), (0.6, True, 0.375), (7.0, False, 1.0)]
)
def test_a_value_search_reads_the_networks_own_value(
    game, observation, options, output, bounded, value
):
    start = tron_env.new_position(game, seed=0, **options)
    model = constant_model(start, observation, [], output, bounded)
    found = Neural(depth=1).with_model(model).analyse(start, 0)
    assert abs(found.values[found.action]) == pytest.approx(value, abs=0.011)
    assert not found.proven[found.action]


@pytest.mark.parametrize(("game", "observation", "options"), VALUE_SEARCHES)
def test_a_value_search_refuses_nan(game, observation, options):
    start = tron_env.new_position(game, seed=0, **options)
    with pytest.raises(InputError, match="NaN"):
        Neural(depth=1).with_model(constant_model(start, observation, [], np.nan)).act(start, 0)
