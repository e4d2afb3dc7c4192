"""The network of the kind "graph": weights shared between points, and a factored policy head."""

import dataclasses
import subprocess
import sys

import numpy as np
import pytest

import tron_agents
import tron_env
from tests.train.helpers import assert_twins
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_env import InputError
from tron_env._games.yinsh.game import Yinsh
from tron_env._games.yinsh.graph import board_graph
from tron_train import load_network, train

START = tron_env.new_position("yinsh")
RECIPE = {
    "method": "imitation",
    "samples": 1,
    "device": "cpu",
    "env": {"game": "yinsh", "observation": "flat"},
    "network": {"kind": "graph", "hidden": [12, 8], "channels": 6, "blocks": 3},
    "teacher": {"agent": "alphabeta:depth=1,table_mb=1", "games": 4, "shards": 1},
    "imitation": {"minibatch": 32, "learning_rate": 0.02},
    "evaluation": {"times": 0, "final_games": 2, "against": ["random"]},
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train(RECIPE, tmp_path_factory.mktemp("graph")).folder


@pytest.fixture(scope="module")
def states():
    env, agent = tron_env.BatchEnv(40, "yinsh", seed=0, observe=False), tron_agents.make("random")
    env.reset()
    for _ in range(30):
        env.step(agent.act_batch(env))
    return env.states()


def test_numpy_runs_it_as_torch_does_whatever_the_batch(run, states):
    obs = states.observe("flat")[:, 0].copy()
    assert_twins(Checkpoint(run), load_network(run), obs)
    network = Checkpoint(run).model().network
    logits = network(obs).logits
    assert np.array_equal(network(obs, threads=2).logits, logits)
    assert np.array_equal(network(obs[21:22]).logits, logits[21:22])


def test_a_logit_is_a_sum_over_the_points_of_its_move(run, states):
    logits = Checkpoint(run).model().network(states.observe("flat")[:1, 0]).logits[0]
    short, long, shorter, longer = logits[
        [START.parse(move) for move in ("e2-e5", "e2-e8", "e4-e5", "e4-e8")]
    ]
    assert long - short == pytest.approx(longer - shorter, abs=1e-5)
    assert abs(long - short) > 1e-3


def test_both_observations_give_the_same_inputs(states):
    for name in ("point_inputs", "global_inputs"):
        flat, planes = (
            states.observe(view).reshape(80, -1)[:, getattr(board_graph(view), name)]
            for view in ("flat", "planes")
        )
        assert np.array_equal(flat, planes)


def test_it_plays_and_searches_without_torch(run):
    script = f"""
import sys, tron_agents, tron_env
for spec in {str(run)!r}, "policy", "puct:nodes=4":
    tron_agents.make(spec).act(tron_env.new_position("yinsh"), 0)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_ppo_goes_on_from_it(run, tmp_path):
    common = {key: RECIPE[key] for key in ("samples", "device", "env", "network", "evaluation")}
    ppo = {"num_envs": 4, "rollout": 16, "minibatch": 16}
    train({**common, "ppo": ppo, "start_from": str(run)}, tmp_path)
    before, after = (Checkpoint(path).tensors["network.embedding"] for path in (run, tmp_path))
    assert 0 < np.abs(after - before).max() < np.abs(before).max()


def test_its_checkpoint_is_checked(run, tmp_path):
    checkpoint = Checkpoint(run)
    tensors = {**checkpoint.tensors, "network.embedding": np.zeros((84, 6), np.float32)}
    save_checkpoint(tmp_path / "short", checkpoint.metadata, tensors)
    with pytest.raises(InputError, match="size mismatch"):
        tron_agents.make(tmp_path / "short")


def own_observation(states):
    return states.observe("flat")


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"env": {"game": "paper-hockey", "observation": "local"}}, "does not factor its actions"),
        ({"env": {"map": "room:9x9", "observation": "local"}}, "observe 'afterstates'"),
        ({"env": {"game": "yinsh", "observation": "lines"}}, "shows no points"),
        ({"env": {"game": "yinsh", "observation": own_observation}}, "not a function"),
        ({"network": {"kind": "graph", "blocks": 0}}, "blocks of 1 or more"),
    ],
)
def test_what_it_cannot_train_on_is_refused(keys, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        train({**RECIPE, **keys}, tmp_path)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"groups": np.array([[0, 85]])}, "only 85 points"),
        ({"groups": np.array([[0, -1]])}, "int array of indices"),
        ({"terms": np.array([[0, 0]])}, "an action, a point and a role"),
        ({"terms": np.array([[2142, 0, 0]])}, "that it does not have"),
        ({"global_inputs": np.array([350])}, "that it does not have"),
    ],
)
def test_a_games_wrong_graph_reaches_no_kernel(fields, reason, run, monkeypatch):
    graph = board_graph("flat")
    monkeypatch.setattr(Yinsh, "board_graph", lambda *_: dataclasses.replace(graph, **fields))
    with pytest.raises(InputError, match=reason):
        Checkpoint(run).model()
