"""Which methods train in which games, and which agents can oppose and teach there."""

import pytest

import tron_agents
from tests.train.helpers import algorithm_of
from tron_env import InputError
from tron_train._algorithm import make_env
from tron_train._config import load
from tron_train._config.methods import METHODS, OWN, OWN_LOOP
from tron_train._run.evaluation import play_matches

GAMES = {
    "tron": {"map": "room:7x7", "observation": "regions"},
    "codingame": {"map": "open:5x4", "observation": "regions"},
    "yinsh": {"observation": "lines"},
    "paper-hockey": {"width": 7, "height": 7, "observation": "distances"},
    "pile": {"stones": 40},
}
PPO = {"num_envs": 4, "rollout": 24}
TEACHER = {"agent": "greedy", "games": 1, "shards": 1}
TABLES = {
    "ppo": {"ppo": PPO, "opponents": {"greedy": 1}, "kickstart": {"agent": "greedy"}},
    "league": {"ppo": PPO, "league": {"ladder": ["random"], "past": 1}},
    "teacher": {"teacher": TEACHER},
    "imitation": {"teacher": TEACHER},
    "expert": {"teacher": TEACHER, "expert": {"nodes": 10, "games": 2}},
    "alphazero": {"teacher": {"games": 1, "shards": 1}, "alphazero": {"nodes": 2}},
    "treestrap": {"treestrap": {"nodes": 2, "positions": 50}},
    "evolution": {"evolution": {"games": 2, "population": 4}},
}


def recipe(method, game, **more):
    env = {"game": game, **GAMES[game]}
    network = {"network": {"hidden": [8]}}
    if method == "evolution":
        env.pop("observation", None)
    if method in ("teacher", "evolution"):
        network = {}
    return {"method": method, "env": env, "device": "cpu", **network, **TABLES[method], **more}


def test_the_table_has_every_method():
    assert TABLES.keys() == METHODS.keys() - {OWN, OWN_LOOP}


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("method", TABLES)
def test_a_method_trains_in_a_game(game, method, tmp_path):
    algorithm = algorithm_of(recipe(method, game), folder=tmp_path)
    assert algorithm.update(0, 0.1)[0] > 0
    played = play_matches(algorithm.config.env, algorithm.agent(), ["random"], 1)
    assert played.opponents[0].faults == 0


SEARCHES = ["greedy", "alphabeta", "nash", "uct", "neural", "puct", "territory"]
OTHERS = ["random", "policy", "hugger", "chaser", "rules"]


@pytest.mark.parametrize("name", SEARCHES + OTHERS)
def test_every_agent_opposes_and_every_search_teaches(name, tmp_path):
    spec = name if name in ("greedy", *OTHERS) else f"{name}:nodes=10"
    assert algorithm_of(recipe("ppo", "tron", opponents={spec: 1})).update(0, 0.9)[0] > 0
    taught = recipe("teacher", "tron", teacher={**TEACHER, "agent": spec})
    if name in OTHERS:
        with pytest.raises(InputError, match="cannot analyse"):
            algorithm_of(taught)
    else:
        assert algorithm_of(taught, folder=tmp_path).update(0, 0)[0] > 0


def test_an_opponent_of_another_game_is_refused_at_once():
    with pytest.raises(InputError, match=r"hugger.*not yinsh"):
        algorithm_of(recipe("ppo", "yinsh", opponents={"hugger": 1}))


@pytest.mark.parametrize("name", load.shipped())
def test_a_shipped_recipe_is_valid(name):
    for stage in load.load(load.read(name), {}).stages:
        plan = stage.evaluation
        make_env(stage.env, 1)
        for spec in {*stage.agent_specs(), *plan.against, *plan.final_against} - {"self", "start"}:
            assert tron_agents.make(spec).name == spec
