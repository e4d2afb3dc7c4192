"""Every game x every method x every built-in agent works, or is refused before any update."""

import re

import pytest
import torch

import tron_agents
import tron_env
from tron_agents._registry.built_in import BUILT_IN
from tron_agents._registry.specs import catalogue
from tron_env import InputError
from tron_train import load_network, train
from tron_train._config import Config
from tron_train._trainer import _ALGORITHMS

GAMES = {
    "tron": {"map": "room:7x7", "observation": "regions"},
    "codingame": {"map": "open:5x4", "players": 3, "observation": "local"},
    "yinsh": {"observation": "flat"},
    "paper-hockey": {"width": 7, "height": 7, "observation": "flat"},
    "pile": {"stones": 40},
}
SPECS = [
    f"{entry.name}:nodes=10" if "nodes" in entry.settings else entry.name
    for entry in catalogue()
    if entry.name in BUILT_IN
]
REASONS = "plays .*, not|weights are for|only for two|cannot analyse|must be greedy|no parameter"


def recipe(game, method, spec):
    teacher = {"agent": spec, "games": 2, "shards": 1}
    ppo = {"num_envs": 4, "rollout": 24}
    tables = {
        "ppo": {"ppo": ppo, "opponents": {spec: 1}},
        "league": {"ppo": ppo, "league": {"ladder": [spec], "past": 1}},
        "teacher": {"teacher": teacher},
        "imitation": {"teacher": teacher},
        "expert": {"teacher": teacher, "expert": {"nodes": 10, "games": 2}},
        "alphazero": {"teacher": teacher, "alphazero": {"nodes": 4, "warmup": 1}},
        "evolution": {"evolution": {"agent": spec, "games": 2, "population": 4}},
    }
    common = {"env": {"game": game, **GAMES[game]}, "network": {"hidden": [8]}, "device": "cpu"}
    return Config.model_validate({"method": method, **common, **tables[method]})


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("method", [m for m in _ALGORITHMS if m != "treestrap"])  # no opponent
def test_it_works_or_is_refused_at_once(game, method, tmp_path):
    working = []
    for spec in SPECS:
        try:
            algorithm = _ALGORITHMS[method](recipe(game, method, spec), tmp_path)
        except InputError as error:
            assert re.search(REASONS, str(error)), spec
            continue
        algorithm.reset(0)
        assert algorithm.update(0, 0.9)[0] > 0, spec
        assert algorithm.evaluate(algorithm.agent(), ["random"], 1).opponents[0].faults == 0, spec
        working.append(spec)
    assert "alphabeta:nodes=10" in working


def test_a_search_asks_its_network_only_about_the_mover(tmp_path):
    config = recipe("pile", "expert", "alphabeta:nodes=10")
    overrides = {**config.model_dump(exclude_unset=True), "samples": 1, "imitation": {}}
    train("neural", tmp_path, overrides={**overrides, "evaluation": {"times": 0, "final_games": 2}})
    network = load_network(tmp_path)
    position = tron_env.new_position("pile", stones=40)
    values = tron_agents.make(f"{tmp_path}:depth=1").analyse(position, 0).values
    for action, mover, sign in ((0, 1, -1), (1, 0, 1), (2, 1, -1)):
        obs = torch.from_numpy(position.play(action).observe(mover))[None]
        value = network(obs)[1].item()
        assert values[action] == pytest.approx(sign * value / (1 + abs(value)), abs=2e-3)
