"""A user's own network, and recurrent ones."""

import copy
import dataclasses
import functools
import pickle
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete
from torch import nn

import tron_agents
import tron_env
from tests.train.helpers import algorithm_of
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_env import InputError
from tron_train import load_network, train

ROOM = "room:9x9"
VIEW = {"observation": "local", "actions": "relative"}
BASE = {
    "samples": 2000,
    "device": "cpu",
    "env": {"map": ROOM, **VIEW},
    "evaluation": {"times": 0, "final_games": 20, "against": ["random"]},
}
PPO = {"ppo": {"num_envs": 32, "rollout": 16, "minibatch": 128}}
METHODS = {
    "ppo": PPO,
    "league": {**PPO, "league": {"ladder": ["random"], "past": 1}},
    "imitation": {"teacher": {"agent": "greedy", "games": 16, "shards": 1}},
}
SOURCE = """
import pathlib, torch
from torch import nn

pathlib.Path(__file__).with_name("imported").touch()

class Net(nn.Module):
    def __init__(self, size, actions):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(size, 16), nn.BatchNorm1d(16), nn.Dropout(0.1))
        self.head = nn.Linear(16, actions + 1)
        self.register_buffer("floor", torch.tensor(-torch.inf))

    def forward(self, obs):
        out = self.head(self.body(obs.view(len(obs), -1))).maximum(self.floor)
        return out[:, 1:], out[:, 0]

def make(observation_space, action_space):
    return Net(observation_space.shape[0], int(action_space.n))

def other(observation_space, action_space):
    net = make(observation_space, action_space)
    net.extra = nn.Linear(1, 1)
    return net
"""


def recipe(method="ppo", **keys):
    return {**BASE, "method": method, **METHODS[method], **keys}


def moves(agent, tmp_path, **options):
    save = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
    result = tron_agents.match(agent, "greedy", map=ROOM, games=8, save=save, **options)
    assert result.agents[0].faults == 0
    return [replay.moves for replay in tron_agents.load_replays(save)]


@pytest.fixture(scope="module")
def mine(tmp_path_factory):
    """A folder with my_net.py, and a run of it."""
    folder = tmp_path_factory.mktemp("mine")
    (folder / "my_net.py").write_text(SOURCE)
    train(recipe(network={"factory": f"py:{folder}/my_net.py:make"}), folder / "run")
    return folder


def test_a_run_plays_the_logits_of_the_module_that_it_loads(mine, tmp_path):
    spec = f"{mine}/run:network={mine}/my_net.py:make"
    before = torch.get_rng_state()
    net = load_network(mine / "run", network=f"{mine}/my_net.py:make")
    assert torch.equal(before, torch.get_rng_state())
    assert net.body[1].num_batches_tracked > 0
    assert Checkpoint(mine / "run").tensors["network.body.1.num_batches_tracked"].dtype == np.int64
    played = moves(spec, tmp_path)
    assert played == moves(tron_agents.from_function(net, **VIEW), tmp_path)
    assert played == moves(spec, tmp_path, workers=2)
    env = gymnasium.make("tron_env:Tron-v0", map=ROOM, opponent=spec)
    env.step(int(env.reset(seed=0)[1]["action_mask"].argmax()))


def test_opening_runs_no_code_unless_the_factory_is_named_or_a_plug_in(mine, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(mine / "run", "run")
    (mine / "my_net.py").write_text(f"{SOURCE}\n# edited, so that it would be imported again")
    (mine / "imported").unlink()
    for opening in (tron_agents.make, load_network):
        with pytest.raises(InputError, match=f"run:network={mine}/my_net.py:make$"):
            opening("run")
    assert not (mine / "imported").exists()
    with pytest.raises(InputError, match=r"do not fit the network.*extra\.weight"):
        tron_agents.make(f"run:network={mine}/my_net.py:other")
    Path("tron_plugins").mkdir()
    shutil.copy(mine / "my_net.py", "tron_plugins")
    with pytest.raises(InputError, match="name it again"):
        tron_agents.make("run")
    monkeypatch.setenv("TRON_PLUGINS", "tron_plugins")
    assert moves("run", tmp_path) == moves(f"run:network={mine}/my_net.py:make", tmp_path)


class Linear(nn.Module):
    def __init__(self, obs_space, action_space, finish=lambda logits, value: (logits, value)):
        super().__init__()
        self.layer = nn.Linear(obs_space.shape[0], int(action_space.n) + 1)
        self.finish = finish

    def forward(self, obs):
        out = self.layer(obs.mul_(2))
        return self.finish(out[:, 1:], out[:, 0])


class Counter(Linear):
    """Its value is the number of decisions that it has made before."""

    def initial_state(self, batch):
        return torch.zeros(batch, dtype=torch.int64), self.layer.bias.expand(batch, -1)

    def forward(self, obs, state):
        count, total = state
        total = (total + self.layer(obs)).sin()
        return 5 * total[:, 1:], count + 0 * total[:, 0], (count + 1, total)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factory", [Linear, Counter])
def test_a_factory_trains_and_resumes_by_every_method(method, factory, tmp_path):
    first = train(recipe(method), tmp_path, network=factory)
    before = load_network(tmp_path, network=factory).layer.weight
    longer = recipe(method, samples=first.samples + 1)
    with pytest.raises(
        InputError, match=f"network.factory = '.*{factory.__name__}'.*name it again"
    ):
        train(longer, tmp_path, resume=True)
    train(longer, tmp_path, network=factory, resume=True)
    assert 0 < (load_network(tmp_path, network=factory).layer.weight - before).abs().max() < 0.05


def finishing(finish):
    return lambda *spaces: Linear(*spaces, finish)


class TimeFirst(Counter):
    def initial_state(self, batch):
        return torch.zeros(2, batch, 8)


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (finishing(lambda a, b: (a, b[:, None])), r"float32 \[3\]\), not .*float32 \[3, 1\]\)"),
        (finishing(lambda a, b: (a, b.squeeze())), r"float32 \[1\]\), not .*float32 \[\]\)"),
        (finishing(lambda a, b: (a.long(), b)), r"as \(float32 \[3, 4\].* not \(int64 \[3, 4\]"),
        (finishing(lambda a, b: a), r"\(logits, value\) as .*, not float32 \[3, 4\]"),
        (lambda *spaces: nn.Linear(3, 4), r"for obs float32 \[3, \d+\] .* raised RuntimeError"),
        (lambda: None, r"factory\(observation_space, action_space\) raised TypeError"),
        (lambda *spaces: None, "must return a torch.nn.Module, not NoneType"),
        (TimeFirst, r"each of shape \[3, \.\.\.\], not float32 \[2, 3, 8\]"),
        (nn.Linear(3, 4), "the factory that makes it"),
        ("make", "write it as py:FILE.py:name"),
    ],
)
def test_a_network_that_breaks_the_contract_is_refused(factory, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(recipe(), tmp_path / "run", network=factory)
    assert not (tmp_path / "run").exists()


def new_ppo(factory, **keys):
    return algorithm_of(recipe(**keys), {"network.factory": factory})


IN_TURNS = {"game": "codingame", "map": "open:5x4", "players": 3, "observation": "local"}


@pytest.mark.parametrize("keys", [{}, {"env": IN_TURNS, "opponents": {"self": 1, "random": 1}}])
def test_state_lasts_for_a_seats_episode_and_training_replays_it(keys):
    ppo = new_ppo(Counter, **keys)
    counts = np.zeros((32, ppo.sample_env.players))
    for _ in range(3):
        rollout = ppo._collector.collect()
        expected = []
        for active, ended in zip(rollout.active, rollout.ended, strict=True):
            expected += counts[active].tolist()
            counts = np.where(ended, 0, counts + active)
        batch = rollout.batch
        assert (batch.returns - batch.advantages).tolist() == pytest.approx(expected, abs=1e-3)
        numbered = batch._replace(extras={"row": torch.arange(len(batch.obs))})
        trained = []
        for part in dataclasses.replace(rollout, batch=numbered).minibatches(4, ppo.stage.ranks):
            rows = part.extras["row"].tolist()
            assert ppo.forward(part)[1].tolist() == [expected[row] for row in rows]
            taken = ppo.log_probs(part).gather(1, part.actions[:, None])[:, 0]
            assert torch.allclose(taken, part.log_probs, atol=1e-3)
            trained += rows
        assert sorted(trained) == rollout.valid.tolist()


def test_gradients_flow_back_for_bptt_steps():
    learner = new_ppo(Counter, bptt=3).learner
    obs = torch.rand(6, learner.network.layer.in_features, requires_grad=True)
    learner.unroll(obs, [1] * 6, learner.initial_state(1)).logits[-1, 0].backward()
    assert obs.grad.any(dim=1).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_recurrent_agent_remembers_each_game_and_seat(kind, tmp_path):
    run = train(recipe(network={"kind": kind, "hidden": [16]}), tmp_path / "run").folder
    stored = Checkpoint(run)
    stored.tensors["network.cell.weight_hh"] *= 8  # so that its memory decides some moves
    policy_weight = stored.tensors["network.policy.weight"]
    policy_weight[:] = np.random.default_rng(0).normal(size=policy_weight.shape)
    save_checkpoint(stored.path, stored.metadata, stored.tensors)
    net = load_network(run)

    class OneGame(tron_agents.Agent):
        def on_start(self, position, seat, seed):
            self.state = net.initial_state(1)

        def act(self, position, seat):
            def policy(obs, masks):
                with torch.no_grad():
                    logits, _, self.state = net(torch.from_numpy(obs), self.state)
                return np.where(masks, logits.numpy(), -np.inf).argmax(1)

            return tron_agents.from_function(policy, **VIEW).act(position, seat)

    class Forgetful(OneGame):
        def on_step(self, position, actions):
            self.state = net.initial_state(1)

    played = moves(run, tmp_path)
    assert played == moves(OneGame(), tmp_path) != moves(Forgetful(), tmp_path)
    assert played == moves(tron_agents.from_function(copy.deepcopy(net), **VIEW), tmp_path)


def test_imitation_gives_a_recurrent_network_whole_episodes_in_order(tmp_path):
    teacher = {"agent": "greedy", "games": 4, "shards": 2, "explore": 0}
    env = {"map": ROOM, "observation": "planes"}
    train({**BASE, "method": "teacher", "samples": 1, "env": env, "teacher": teacher}, tmp_path)
    learning = {"env": env, "imitation": {"data": str(tmp_path)}, "network": {"kind": "gru"}}
    buffer = algorithm_of(recipe("imitation", **learning))._buffer
    batch, batch_sizes = next(buffer.minibatches(99, np.random.default_rng(0), episodes=True))
    occupied = np.split(batch.observation.sum(axis=(1, 2, 3)), np.cumsum(batch_sizes)[:-1])
    assert len(occupied) > 5
    assert batch_sizes[0] > 1
    assert [set(step.tolist()) for step in occupied] == [
        {occupied[0][0] + 2 * t} for t in range(len(occupied))
    ]


def test_what_cannot_use_a_network_says_why(tmp_path):
    stored = Path(__file__).parents[1] / "stored/imitation-1"
    old = {"imitation.data": stored, "network.kind": "gru"}
    with pytest.raises(InputError, match="needs episodes"):
        train(stored / "recipe.toml", tmp_path, overrides=old)
    with pytest.raises(InputError, match=r"needs network\.kind 'mlp'"):
        train("yinsh-neural", tmp_path, network=Linear)
    with pytest.raises(InputError, match="bptt is for a recurrent network"):
        train(recipe(bptt=8), tmp_path)
    with pytest.raises(InputError, match="built in"):
        load_network(stored, network=Linear)
    with pytest.raises(InputError, match=r"network\.hidden is not used"):
        train(recipe(network={"hidden": [8], "factory": Linear}), tmp_path)


def closing_over_its_layer(*spaces):
    net = Linear(*spaces)
    layer = net.layer
    net.forward = lambda obs: (layer(obs)[:, 1:], layer(obs)[:, 0])
    return net


def with_weight_norm(*spaces):
    net = Linear(*spaces)
    with pytest.warns(FutureWarning, match="deprecated"):
        nn.utils.weight_norm(net.layer)
    return net


def always_the_same():
    return functools.cache(lambda shape, actions: Linear(Box(0, 1, shape), Discrete(actions)))


@pytest.mark.parametrize("kind", ["closure", "weight_norm", "one module"])
def test_a_snapshot_keeps_its_weights_and_can_be_pickled(kind):
    cached = always_the_same()
    factories = {
        "closure": closing_over_its_layer,
        "weight_norm": with_weight_norm,
        "one module": lambda seen, actions: cached(seen.shape, int(actions.n)),
    }
    ppo = new_ppo(factories[kind])
    ppo.update(0, 0)
    start = tron_env.new_position(map=ROOM, seed=0)
    snapshot = ppo.agent()
    before = snapshot.probabilities(start, 0)
    ppo.update(1, 0)
    assert np.abs(ppo.agent().probabilities(start, 0) - before).max() > 1e-4
    assert np.array_equal(snapshot.probabilities(start, 0), before)
    if kind == "closure":
        assert np.array_equal(pickle.loads(pickle.dumps(snapshot)).probabilities(start, 0), before)


class Unstored(Linear):
    def __init__(self, *spaces):
        super().__init__(*spaces)
        self.offset = torch.rand(4)

    def forward(self, obs):
        logits, value = super().forward(obs)
        return logits + self.offset, value


def test_a_network_that_its_weights_do_not_determine_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match="keep what is random in buffers"):
        train(recipe(), tmp_path / "run", network=Unstored)
    noisy = finishing(lambda logits, value: (nn.functional.dropout(logits), value))
    with pytest.raises(InputError, match="answers the same twice"):
        train(recipe(), tmp_path / "run", network=noisy)
    assert not (tmp_path / "run").exists()


def test_the_ratio_is_1_at_first_with_dropout_and_batch_normalisation(mine):
    ppo = algorithm_of(
        recipe(network={"factory": f"py:{mine}/my_net.py:make"}), {"ppo.learning_rate": 1e-12}
    )
    metrics = [ppo.update(k, 0)[1] for k in range(2)]
    assert [row["losses/clipfrac"] for row in metrics] == [0, 0]
    assert max(row["losses/approx_kl"] for row in metrics) < 1e-7
    assert ppo.network.body[1].running_mean.abs().max() > 0


@pytest.mark.parametrize("method", ["ppo", "imitation"])
def test_a_logit_of_minus_infinity_rules_an_action_out(method, tmp_path):
    never_left = finishing(lambda a, b: (a.masked_fill(torch.arange(4) == 3, -torch.inf), b))
    train(recipe(method, samples=1), tmp_path, network=never_left)
    agent = tron_agents.from_function(load_network(tmp_path, network=never_left), **VIEW)
    assert np.count_nonzero(agent.probabilities(tron_env.new_position(map=ROOM, seed=0), 0)) == 3
