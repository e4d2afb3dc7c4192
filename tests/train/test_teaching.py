"""What imitation takes from a teacher: its targets, its replay buffer, and the foveal network."""

import numpy as np
import pytest
import torch

import tron_agents
import tron_env
from tests.train.helpers import assert_twins
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.foveal import foveate
from tron_env import InputError
from tron_train import load_network, train
from tron_train._config.tables import ImitationConfig, TeacherConfig, ViewConfig
from tron_train._distil.examples import examples_of
from tron_train._distil.labelling import LabelJob, label

EGO = {"map": "room:9x9", "observation": "ego", "radius": 3, "actions": "relative"}
TEACHER = {"agent": "greedy", "games": 64, "shards": 2, "auxiliary": "ownership"}
RECIPE = {
    "method": "imitation",
    "samples": 12_000,
    "env": EGO,
    "teacher": TEACHER,
    "imitation": {"minibatch": 128, "auxiliary": 5},
    "evaluation": {"times": 0, "final_games": 2, "against": ["random"]},
}


class Flat(torch.nn.Module):
    def __init__(self, obs_space, action_space):
        super().__init__()
        self.layer = torch.nn.Linear(np.prod(obs_space.shape), 5)

    def forward(self, obs):
        out = self.layer(obs.flatten(1))
        return out[:, 1:], out[:, 0]


def auxiliary_losses(result):
    return [row["train/auxiliary_loss"] for row in result.history]


@pytest.mark.parametrize("hard", [0, 0.5, 1])
def test_the_target_over_legal_actions_is_the_target_over_all(hard):
    job = LabelJob(ViewConfig(game="yinsh"), TeacherConfig(games=2), tron_agents.make("greedy"))
    shard = label(job, seed=0)
    examples = examples_of(shard, ImitationConfig(hard=hard, temperature=0.1))
    rows = np.arange(len(shard.action))
    weights = np.exp(shard.values / 0.1) * shard.mask
    expected = (1 - hard) * weights / weights.sum(axis=1, keepdims=True)
    expected[rows, shard.action] += hard
    found = np.zeros_like(expected)
    np.add.at(found, (rows[:, None], examples.actions), examples.policy)
    assert examples.actions.shape[1] == shard.mask.sum(axis=1).max()
    assert np.abs(found - expected).max() < 1e-5
    assert np.array_equal(examples.actions[rows, examples.best], shard.action)


@pytest.mark.parametrize("store", [True, False])
def test_it_learns_an_auxiliary_target_and_resumes_with_its_head(store, tmp_path):
    first = train(RECIPE, tmp_path, overrides={"imitation.store": store})
    losses = auxiliary_losses(first)
    assert losses[-1] < 0.8 * losses[0]
    assert (tmp_path / "data").exists() == store
    more = {"imitation.store": store, "samples": first.samples + 1}
    resumed = train(RECIPE, tmp_path, resume=True, overrides=more)
    assert auxiliary_losses(resumed)[-1] < 0.8 * losses[0]
    assert all(k.startswith("network.") for k in Checkpoint(tmp_path / "agent.safetensors").tensors)


def test_stored_data_must_have_the_auxiliary_target(tmp_path):
    labelling = {k: v for k, v in RECIPE.items() if k != "imitation"}
    train(labelling, tmp_path / "data", overrides={"method": "teacher", "samples": 1})
    with np.load(tmp_path / "data/data/0000000.npz") as shard:
        assert shard["auxiliary"].shape == (len(shard["value"]), 1, 11, 11)
    data = {"imitation.data": str(tmp_path / "data"), "samples": 1}
    assert auxiliary_losses(train(RECIPE, tmp_path / "a", overrides=data))
    with pytest.raises(InputError, match=r"not labelled with teacher\.auxiliary = 'local'"):
        train(RECIPE, tmp_path / "b", overrides={**data, "teacher.auxiliary": "local"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"teacher.auxiliary": "owners"}, r"teacher\.auxiliary.*ownership"),
        ({"network.factory": Flat}, r"teacher\.auxiliary needs a built-in network"),
        ({"imitation.windo": 1}, r"did you mean 'imitation\.window'"),
        ({"network.hidden": []}, "at least 1 item after validation, not 0$"),
        ({"clock": "cpu", "workers": 2}, "times one process"),
        (
            {"network.kind": "foveal", "env": {"observation": "planes"}},
            "needs the observation 'ego'",
        ),
    ],
)
def test_refusals(overrides, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(RECIPE, tmp_path, overrides=overrides)


@pytest.mark.parametrize("radius", [1, 3, 5, 6, 13, 63])
def test_the_fovea_is_a_crop_and_a_pooling(radius):
    obs = np.random.default_rng(radius).integers(2, size=(3, 4, 2 * radius + 1, 2 * radius + 1))
    planes = np.concatenate([1 - obs[:, :1], 3 * obs[:, 2:]], axis=1)
    offsets = np.arange(-radius, radius + 1)
    near = planes[..., abs(offsets) <= 4, :][..., abs(offsets) <= 4]
    blocks = np.round(offsets / 3)
    members = np.unique(blocks)[:, None] == blocks
    far = members @ planes @ members.T / np.array([9, 1, 1])[:, None, None]
    expected = np.concatenate([near.reshape(3, 3, -1), far.reshape(3, 3, -1)], axis=2)
    assert np.allclose(foveate(obs), expected.reshape(3, -1))


def test_a_foveal_network_plays_without_torch_as_it_does_with_it(tmp_path):
    settings = {"network.kind": "foveal", "env.radius": 7, "samples": 1, "clock": "cpu"}
    train(RECIPE, tmp_path, overrides=settings)
    position = tron_env.new_position(map="room:12x9", seed=0)
    obs = position.observe(0, "ego:radius=7", "relative")[None]
    assert_twins(Checkpoint(tmp_path), load_network(tmp_path), obs)
    assert tron_agents.make(tmp_path).act(position, 0) in np.flatnonzero(position.action_mask(0))
