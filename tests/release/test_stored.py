"""Files that the release stored still open, play and resume. They are never written again."""

import json
import pickle
import shutil
import tomllib

import gymnasium
import pytest
from gymnasium.envs.registration import EnvSpec
from safetensors.numpy import load_file

import tron_agents
import tron_train
from tests.release import cases
from tests.release.cases import STORED, recorded


def assert_holds(current, released):
    """Equal as JSON, but for added keys and the last bits of floats."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(current[key], value)
    elif isinstance(released, list):
        for one, other in zip(current, released, strict=True):
            assert_holds(one, other)
    elif isinstance(released, float):
        assert current == pytest.approx(released, rel=1e-4, abs=1e-5)
    else:
        assert current == released


def contents(folder, pattern):
    return {file.name: file.read_bytes() for file in folder.glob(pattern)}


@pytest.mark.parametrize("name", cases.AGENT_RUNS)
def test_a_run_plays_as_it_did(name):
    for source in (STORED / name, *(STORED / name).glob("*.safetensors")):
        assert_holds(cases.outputs_of(name, source), recorded("runs")[name])


@pytest.mark.parametrize("name", ["ppo-1", "conv-1", "league-1", "teacher-1", "expert-1"])
def test_a_run_resumes(name, tmp_path):
    folder = shutil.copytree(STORED / name, tmp_path / "copy")
    recipe, checkpoint = folder / "recipe.toml", folder / "checkpoint.safetensors"
    # A run that is over learns nothing more, so it must store what it restored.
    before = tron_train.train(recipe, folder, resume=True)
    assert before.samples >= tomllib.loads(recipe.read_text())["samples"]
    saved = load_file(checkpoint)
    for key, tensor in load_file(STORED / name / checkpoint.name).items():
        assert saved[key].tolist() == tensor.tolist(), key

    after = tron_train.train(recipe, folder, resume=True, overrides={"samples": before.samples + 1})
    assert after.samples > before.samples
    assert after.history[:-1] == before.history
    assert contents(STORED / name, "data/*").items() <= contents(folder, "data/*").items()


def test_shards_teach_a_new_run(tmp_path):
    data = shutil.copytree(STORED / "teacher-1", tmp_path / "teacher")
    overrides = {
        "env": tomllib.loads((data / "recipe.toml").read_text())["env"],
        "imitation.data": str(data),
    }
    recipe = STORED / "imitation-1/recipe.toml"
    assert tron_train.train(recipe, tmp_path / "run", overrides=overrides).samples > 0
    assert not contents(tmp_path / "run", "data/*")


@pytest.mark.parametrize("name", cases.TOURNAMENTS)
def test_a_half_finished_tournament_ends_as_an_uninterrupted_one(name, tmp_path):
    expected = recorded("tournaments")[name]
    folder = shutil.copytree(STORED / name, tmp_path / "copy")
    assert set() < set(cases.games_in(folder)) < set(expected["games"])
    result = tron_agents.tournament(out=folder, resume=True, **cases.TOURNAMENTS[name])
    assert cases.games_in(folder) == expected["games"]
    for key in ("versions", "warnings"):  # What these say may change.
        del expected["result"][key]
        assert key in result.to_dict()
    assert_holds(json.loads(json.dumps(result.to_dict())), expected["result"])
    assert contents(STORED / name, "games/*").items() < contents(folder, "games/*").items()


def test_replays_open_and_are_saved_again(tmp_path):
    stored, copy = STORED / "replays-greedy-1.jsonl", tmp_path / "copy.jsonl"
    tron_agents.save_replays(copy, tron_agents.load_replays(stored))
    assert cases.games_in(stored) == cases.games_in(copy) == recorded("replays")


@pytest.mark.parametrize("game", cases.GAMES)
def test_a_pickled_position_opens_and_plays(game):
    position = pickle.loads((STORED / "positions-1.pickle").read_bytes())[game]
    found = {"text": position.to_text(), "map_name": position.map_name}
    assert found == recorded("positions")[game]
    agent = tron_agents.make("greedy", seed=0)
    assert position.play(*(agent.act(position, seat) for seat in position.active)) != position


def test_a_gymnasium_spec_makes_the_same_environment():
    spec = EnvSpec.from_json((STORED / "gymnasium-spec-1.json").read_text())
    assert cases.gymnasium_trace(gymnasium.make(spec)) == recorded("gymnasium-spec")
    obs, _ = gymnasium.make_vec(spec, 2, vectorization_mode="vector_entry_point").reset(seed=5)
    assert obs[0].tolist() == gymnasium.make(spec).reset(seed=5)[0].tolist()
