import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import exploitability, mcts, minimax

import tron_agents
import tron_env
from tests.ground_truth import slow
from tron_agents import openspiel
from tron_env import InputError

NAMES = openspiel.register()


@pytest.fixture
def tiny(tmp_path):
    (tmp_path / "tiny.txt").write_text(slow.map_text("...1.", ".2...", "#....", "##..."))
    return str(tmp_path / "tiny.txt")


@pytest.mark.parametrize(
    "spec",
    [
        "tron_env_tron(map=room:7x7,observation=local)",
        "tron_env_tron(map=room:9x9,players=4,masked=False,seed=3)",
        "tron_env_tron(map=room:9x9,teams=2)",
        "tron_env_codingame(map=room:7x7)",
        "tron_env_yinsh(blitz=True)",
        "tron_env_paper_hockey(width=7,height=7)",
        "tron_env_pile",
    ],
)
def test_openspiels_own_test(spec):
    game = pyspiel.load_game(spec)
    assert game.get_type().short_name in NAMES
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    state = pickle.loads(pickle.dumps(game)).new_initial_state()
    obs = state.position.observe(1, game.observation)
    assert np.array_equal(state.observation_tensor(1), obs.ravel())


def test_the_value_is_that_of_its_alpha_beta(tiny):
    game = pyspiel.load_game("tron_env_codingame", {"map": tiny})
    start = game.new_initial_state()
    value, _ = minimax.alpha_beta_search(game, maximizing_player_id=0)
    assert value == tron_agents.equilibrium(start.position).value


def test_openspiel_cannot_exploit_the_equilibrium_and_finds_its_value(tiny):
    game = pyspiel.convert_to_turn_based(pyspiel.load_game("tron_env_tron", {"map": tiny}))
    found = exploitability.best_response(game, openspiel.to_policy("nash", game), 0)
    value = tron_agents.equilibrium(tron_env.new_position(map=tiny)).value
    assert value % 1
    assert found["best_response_value"] == pytest.approx(value, abs=1e-6)
    assert found["nash_conv"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(("name", "spec"), [("tron", "random"), ("codingame", "hugger")])
def test_exploitability_is_openspiels(name, spec, tiny):
    game = pyspiel.load_game(f"tron_env_{name}", {"map": tiny})
    game = pyspiel.convert_to_turn_based(game) if name == "tron" else game
    policy = openspiel.to_policy(spec, game)
    theirs = exploitability.exploitability(game, policy)
    for agent in (spec, openspiel.from_policy(policy, game)):
        assert (
            0
            < tron_agents.exploit(agent, game=name, map=tiny).exploitability
            == pytest.approx(theirs)
        )


@pytest.mark.parametrize("name", ["tron", "codingame"])
def test_its_mcts_is_an_agent(name):
    game = pyspiel.load_game(f"tron_env_{name}(map=room:7x7)")
    game = pyspiel.convert_to_turn_based(game) if name == "tron" else game
    rng = np.random.RandomState(0)
    bot = mcts.MCTSBot(game, 2, 20, mcts.RandomRolloutEvaluator(1, rng), random_state=rng)
    agent = openspiel.from_bot(bot, game)
    score = tron_agents.match(agent, "random", game=name, map="room:7x7", games=10).agents[0]
    assert score.wins > score.losses
    assert not score.faults


def test_bad_input():
    with pytest.raises(InputError, match="a game that `register` has added"):
        openspiel.to_policy("random", pyspiel.load_game("kuhn_poker"))
    with pytest.raises(InputError, match="unknown observation"):
        pyspiel.load_game("tron_env_tron(observation=plains)")
    game = pyspiel.load_game("tron_env_tron(map=room:7x7)")
    with pytest.raises(InputError, match="probabilities of uct are not known"):
        openspiel.to_policy("uct", game).action_probabilities(game.new_initial_state(), 0)
