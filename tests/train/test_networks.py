"""A user's own network, and recurrent ones."""

import copy
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn

import tron_agents
import tron_env
from tron_agents._networks.checkpoint import Checkpoint, save_checkpoint
from tron_env import InputError
from tron_train import _recipes, load_network, train
from tron_train._config import Config
from tron_train._imitation.replay_buffer import ReplayBuffer
from tron_train._ppo.algorithm import Ppo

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
    with pytest.raises(InputError, match=r"extra\.weight.*the factory that it was trained with"):
        tron_agents.make(f"run:network={mine}/my_net.py:other")
    Path("tron_plugins").mkdir()
    shutil.copy(mine / "my_net.py", "tron_plugins")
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
    with pytest.raises(InputError, match=f"network.factory = '{factory.__name__}', not None"):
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
        ("make", "write it as py:FILE.py:function"),
    ],
)
def test_a_network_that_breaks_the_contract_is_refused(factory, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train(recipe(), tmp_path / "run", network=factory)
    assert not (tmp_path / "run").exists()


def new_ppo(factory, **keys):
    ppo = Ppo(_recipes.load(recipe(**keys), {"network.factory": factory}), Path())
    ppo.reset(0)
    return ppo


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
        trained = []
        for rows, batch_sizes, state in ppo._minibatches(rollout, 4):
            inputs = batch.obs[rows], batch.masks[rows], batch_sizes, state
            log_probs, values = ppo.learner.unroll(*inputs)
            assert values.tolist() == [expected[row] for row in rows]
            taken = log_probs.gather(1, batch.actions[rows, None])[:, 0]
            assert torch.allclose(taken, batch.log_probs[rows], atol=1e-3)
            trained += rows.tolist()
        assert sorted(trained) == rollout.valid.tolist()


def test_gradients_flow_back_for_bptt_steps():
    learner = new_ppo(Counter, bptt=3).learner
    obs = torch.rand(6, learner.network.layer.in_features, requires_grad=True)
    log_probs, _ = learner.unroll(obs, torch.ones(6, 4) > 0, [1] * 6, learner.initial_state(1))
    log_probs[-1, 0].backward()
    assert obs.grad.any(dim=1).tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("kind", ["gru", "lstm"])
def test_a_recurrent_agent_remembers_each_game_and_seat(kind, tmp_path):
    run = train(recipe(network={"kind": kind, "hidden": [16]}), tmp_path / "run").folder
    stored = Checkpoint(run)
    stored.tensors["network.cell.weight_hh"] *= 8  # so that its memory decides some moves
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
    paths = sorted(tmp_path.glob("data/*"))
    buffer = ReplayBuffer(Config(imitation={"minibatch": 99}), tron_env.BatchEnv(1, **env), True, 2)
    for path in paths:
        buffer.add(path)
    stream = buffer.minibatches(np.random.default_rng(0))
    batch, batch_sizes = next(stream)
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
    with pytest.raises(InputError, match="which its search runs"):
        train("neural", tmp_path, overrides={"network": {}}, network=Linear)
    with pytest.raises(InputError, match="bptt is for a recurrent network"):
        train(recipe(bptt=8), tmp_path)
    with pytest.raises(InputError, match="built in"):
        load_network(stored, network=Linear)
    with pytest.warns(UserWarning, match="network.hidden is not used"):
        _recipes.load(recipe(network={"hidden": [8], "factory": Linear}), {})
