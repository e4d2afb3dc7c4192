import numpy as np
import pytest
import torch

import tron_agents
from tron_agents._networks.sparse_torch import _SparseLinear
from tron_env import InputError
from tron_train import train

RINK = {"game": "paper-hockey", "width": 9}
RECIPE = {
    "method": "treestrap",
    "samples": 60_000,
    "device": "cpu",
    "env": {**RINK, "observation": "distances"},
    "network": {"hidden": [16, 8]},
    "treestrap": {
        "nodes": 10,
        "positions": 3000,
        "minibatch": 512,
        "jobs": 2,
        "learning_rate": 2e-3,
    },
    "evaluation": {"times": 0, "against": ["random"], "final_games": 2},
}


def test_the_sparse_layer_is_a_dense_one():
    inputs, offsets = np.array([0, 3, 3, 4, 1], np.int32), np.array([0, 2, 2, 5], np.int32)
    one_hot = torch.tensor([[1.0, 0, 0, 1, 0], [0, 0, 0, 0, 0], [0, 1, 0, 1, 1]])
    weight = torch.arange(10.0).reshape(2, 5).requires_grad_()
    outputs = _SparseLinear.apply(weight, inputs, offsets), one_hot @ weight.T
    assert torch.equal(*outputs)
    assert torch.equal(*(torch.autograd.grad(out.square().sum(), weight)[0] for out in outputs))


def test_it_learns_and_resumes(tmp_path):
    train(RECIPE, tmp_path / "short", overrides={"samples": 1})
    train(RECIPE, tmp_path / "long", overrides={"samples": 1})
    train(RECIPE, tmp_path / "long", resume=True)
    agents = (f"{tmp_path / name}:nodes=1,table_mb=1" for name in ("long", "short"))
    assert tron_agents.match(*agents, games=200, **RINK).agents[0].score > 0.65


TRON = {
    "method": "treestrap",
    "samples": 80_000,
    "device": "cpu",
    "env": {"map": "generated:size=9-11"},
    "network": {"hidden": [32]},
    "treestrap": {"nodes": 1, "positions": 4000, "minibatch": 256, "options": [{}, {"teams": 2}]},
    "evaluation": RECIPE["evaluation"],
}


def test_one_network_learns_duels_and_teams(tmp_path):
    train(TRON, tmp_path / "short", overrides={"samples": 1, "treestrap.reuse": 0.01})
    train(TRON, tmp_path / "long")
    agents = [f"{tmp_path / name}:depth=1,table_mb=1" for name in ("long", "short")]
    for options in TRON["treestrap"]["options"]:
        result = tron_agents.match(*agents, games=300, **TRON["env"], **options)
        assert result.agents[0].score > 0.6


def test_teams_need_the_observation_that_describes_them(tmp_path):
    with pytest.raises(
        InputError, match=r"treestrap\.options: .*regions values a seat, not a team"
    ):
        train(TRON, tmp_path, overrides={"env.observation": "regions"})


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"network.kind": "gru"}, "needs network.kind 'mlp'"),
        ({"network.hidden": [8, 600]}, "512 wide at most"),
        ({"treestrap.options": [{"width": 13}]}, "treestrap.options: .*up to 11x11"),
        ({"treestrap.options": [{"game": "tron"}]}, "game is no option"),
        ({"treestrap.options": [{"widht": 9}]}, "'widht'.*Known: players, width, height$"),
        ({"treestrap.window": 1000, "treestrap.positions": 10**7}, "replay buffer"),
    ],
)
def test_refusals(overrides, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        train(RECIPE, tmp_path, overrides=overrides)
