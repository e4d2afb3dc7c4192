"""What a recipe gets for the keys that it leaves out."""

import pytest
import torch
from torch import nn

import tron_agents
from tests.train.helpers import stages_of
from tests.train.test_networks import Linear
from tron_env import Map
from tron_env._util.errors import InputWarning
from tron_train import train
from tron_train._config.defaults import by_game
from tron_train._muon import Muon, hidden_matrices

QUIET = {"times": 0, "against": ["random"], "final_games": 2}
TINY = {"samples": 1, "ppo": {"num_envs": 8, "rollout": 8}, "evaluation": QUIET}


def test_a_bare_recipe_learns_to_avoid_draws_and_plays_every_map(tmp_path):
    evaluation = {"times": 0, "against": ["greedy"], "final_games": 200}
    result = train({"samples": 600_000, "evaluation": evaluation}, tmp_path)
    assert result.history[-1]["rollout/draw_rate/self"] < 0.6
    assert result.evaluation.opponents[0].score > 0.4  # Untrained, it is near 0.1.
    assert tron_agents.match(tmp_path, "random", map="generated", games=40).agents[0].score > 0.8


@pytest.mark.parametrize("game", ["tron", "codingame", "yinsh", "paper-hockey"])
@pytest.mark.parametrize("method", ["ppo", "league", "imitation", "alphazero"])
def test_a_game_has_its_own_observation(game, method):
    (stage,) = stages_of({"method": method, "env": {"game": game}})
    assert stage.env.observation not in (None, "planes")


@pytest.mark.parametrize(
    "own",
    [
        {"network.kind": "mlp"},
        {"network.factory": Linear},
        {"env.radius": 3},
        {"method": "teacher"},
        {"method": "imitation", "imitation.data": "runs/labels"},
        {"stages": [{}, {"method": "expert"}]},
    ],
)
def test_with_a_choice_of_its_own_a_recipe_keeps_the_games_first_observation(own):
    assert {(s.env.observation, s.env.actions) for s in stages_of({}, own)} == {(None, None)}


@pytest.mark.parametrize("own", [{}, {"env.observation": "planes", "network.hidden": [8]}])
def test_a_run_has_the_observation_and_the_network_that_it_starts_from(own, tmp_path):
    parent = train(TINY, tmp_path / "parent", overrides=own)
    child = train({**TINY, "start_from": parent.folder}, tmp_path / "child")
    assert child.config["network"] == parent.config["network"]
    assert child.config["env"]["observation"] == own.get("env.observation", "local")


def test_a_resumed_run_keeps_the_defaults_of_its_time_in_later_stages(tmp_path, monkeypatch):
    recipe = {**TINY, "stages": [{}, {}]}
    before = train(recipe, tmp_path, callback=lambda *_: True).config
    monkeypatch.setitem(by_game(), "tron", {"ppo": {"env": {"draw_penalty": 0.1}}})
    assert train(recipe, tmp_path, resume=True).config == before


def test_seconds_alone_lift_the_default_of_samples():
    recipes = {}, {"seconds": 5}, {"seconds": 5, "samples": 7}
    assert [stages_of(recipe)[0].samples for recipe in recipes] == [10**6, 10**15, 7]


def test_a_teacher_that_is_named_warms_alphazero_up():
    recipes = {}, {"teacher.agent": "greedy"}
    assert [stages_of({"method": "alphazero"}, r)[0].alphazero.warmup for r in recipes] == [0, 1]


def test_nothing_is_added_to_a_reward_of_the_users():
    assert stages_of({})[0].env.draw_penalty > 0
    assert stages_of({}, {"env.reward": lambda a, b: b.returns})[0].env.draw_penalty == 0


@pytest.mark.parametrize("method", ["ppo", "alphazero"])
def test_a_run_of_draws_says_so(method, tmp_path):
    (tmp_path / "even.txt").write_text(Map(["1   ", "####", "2   "]).to_text())
    settings = {"ppo": TINY["ppo"]} if method == "ppo" else {"teacher": {"games": 4, "shards": 1}}
    evaluation = {**QUIET, "times": 6, "games": 2}
    recipe = {"method": method, "samples": 1000, "evaluation": evaluation, **settings}
    with pytest.warns(InputWarning, match=r"draws.*raise env\.draw_penalty \(now 0\.5\)"):
        result = train(recipe, tmp_path / "run", overrides={"env.map": tmp_path / "even.txt"})
    assert "nearly all its games are draws" in result.evaluation.facts["warnings"][-1]


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_steps_as_torchs_own_does(shape):
    torch.manual_seed(0)
    ours, theirs = (nn.Parameter(torch.ones(shape)) for _ in range(2))
    optimizer = Muon([ours], weight_decay=0.1)
    optimizer.param_groups[0]["lr"] = 0.1
    reference = torch.optim.Muon([theirs], 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        optimizer.step()
        reference.step()
    assert (ours - 1).std() > 0.03
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=0)  # Theirs is in bfloat16.


def test_muon_leaves_out_heads_and_embeddings():
    hidden = [nn.Conv2d(3, 16, 3), nn.Linear(64, 32)]
    others = [nn.Embedding(20, 20), nn.Linear(32, 100), nn.Linear(32, 101), nn.Linear(32, 1)]
    found = hidden_matrices(nn.ModuleList(hidden + others), actions=100)
    assert list(map(id, found)) == [id(layer.weight) for layer in hidden]
