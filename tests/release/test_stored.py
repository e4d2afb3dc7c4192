"""Files that the releases stored still open, play and resume. They are never written again."""

import csv
import json
import pickle
import shutil
import tomllib
from collections import Counter
from pathlib import Path

import gymnasium
import minari
import pytest
from gymnasium.envs.registration import EnvSpec
from safetensors.numpy import load_file

import tron_agents
import tron_train
from tests.release import cases
from tests.release.cases import STORED, recorded
from tron_env import InputError

FILES = recorded("files")
ROTATED = "tournament-three-seats-1"  # Its release played only the rotations of the seats.
AGENTS = [name for name, outputs in recorded("runs").items() if outputs]
FINISHED = [name for name in cases.RUNS if name != "interrupted-2"]
PICKLED = {"positions-2.pickle": FILES["positions-2.pickle"]}
PICKLED["positions-1.pickle"] = {k: list(v.values()) for k, v in recorded("positions").items()}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def copied(name):
    """A copy in the working directory, with the run that a tournament names."""
    cases.copy_to(Path.cwd(), name, *(["shaped-2"] if name == "tournament-digests-2" else []))
    return Path(name)


def recipe_of(folder):
    """Without the one key that has been removed since."""
    return tomllib.loads((folder / "recipe.toml").read_text().replace(", anneal = false", ""))


def assert_holds(current, released, tolerance=1e-5):
    """Equal as JSON, but for added keys and the last bits of floats."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(current[key], value, tolerance)
    elif isinstance(released, list):
        for one, other in zip(current, released, strict=True):
            assert_holds(one, other, tolerance)
    elif isinstance(released, float):
        assert current == pytest.approx(released, rel=1e-4, abs=tolerance)
    else:
        assert current == released


def contents(folder, *patterns):
    files = (file for pattern in patterns for file in folder.glob(pattern))
    return {file.relative_to(folder): file.read_bytes() for file in files}


def tensors(folder):
    """Without their names, which a newer format may change."""
    return {tuple(one.flat) for one in load_file(folder / "checkpoint.safetensors").values()}


def logged_samples(folder):
    with (folder / "metrics.csv").open(newline="") as file:
        return [float(row["samples"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "unbounded-2"])
def test_a_run_plays_as_it_did(name):
    folder = copied(name)
    for source in (folder, *folder.glob("*.safetensors")):
        assert_holds(cases.outputs_of(source), recorded("runs")[name])


def test_an_unbounded_expert_run_reports_the_values_that_its_release_squashed():
    found = cases.outputs_of(copied("unbounded-2"))
    found["numbers"] = [v if abs(v) == 1 else v / (1 + abs(v)) for v in found["numbers"]]
    assert_holds(found, recorded("runs")["unbounded-2"], tolerance=1e-3)


def test_puct_searches_with_a_shaped_value_but_not_with_one_of_a_users_reward():
    copied("shaped-2")
    result = tron_agents.match("puct:run=shaped-2,nodes=50", "random", games=40, **cases.ROOM)
    assert result.agents[0].score > 0.6
    copied("own-2")
    with pytest.raises(InputError, match="reward"):
        spec = f"puct:run=own-2,{cases.SETTINGS['own-2']}"
        tron_agents.match(spec, "random", games=2, **cases.ROOM)


@pytest.mark.parametrize("name", ["shaped-2", "stages-2", "evolution-2"])
def test_kept_checkpoints_play(name):
    folder = copied(name)
    first, last = (cases.outputs_of(file) for file in sorted(folder.glob("checkpoints/*")))
    assert_holds(last, recorded("runs")[name])
    assert first["numbers"] != last["numbers"]


@pytest.mark.filterwarnings("ignore:nearly all its games are draws")
@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_is_restored_and_extended(name):
    folder = copied(name)
    recipe = recipe_of(folder)
    # A run that is over learns nothing more, so it must store what it restored.
    by_itself = [recipe, folder] if name == "own-2" else [folder]
    before = tron_train.train(*by_itself, resume=True)
    assert tensors(STORED / name) <= tensors(folder)

    budget = "stages.1.samples" if "stages" in recipe else "samples"
    after = tron_train.train(recipe, folder, resume=True, overrides={budget: before.samples + 1})
    assert after.samples > before.samples
    assert after.history[: len(before.history)] == before.history
    data = "data/*", "stages/*/data/*"
    assert contents(STORED / name, *data).items() <= contents(folder, *data).items()
    if name.endswith("-2"):
        results = json.loads((STORED / name / "results.json").read_text())
        assert before.samples == results["samples"]
        logged = logged_samples(STORED / name)
        assert logged_samples(folder)[: len(logged)] == logged
    if name == "constant-2":
        assert after.history[-1]["charts/learning_rate"] == pytest.approx(1e-3)


def test_a_stored_recipe_does_not_run_the_code_that_it_names():
    folder = copied("own-2")
    with pytest.raises(InputError, match=r"task\.py"):
        tron_train.train(folder, resume=True)


def test_an_interrupted_run_goes_on_through_its_stages():
    folder = copied("interrupted-2")
    logged = logged_samples(folder)
    result = tron_train.train(recipe_of(folder), folder, resume=True)
    assert result.samples >= sum(stage["samples"] for stage in recipe_of(folder)["stages"])
    assert logged_samples(folder)[: len(logged)] == logged
    stages = [row["train/stage"] for row in result.history if "train/stage" in row]
    assert stages == sorted(stages)
    assert set(stages) == {0, 1}


@pytest.mark.parametrize("name", ["teacher-1", "teacher-2"])
def test_shards_teach_a_new_run(name):
    data = copied(name)
    recipe = {**recipe_of(STORED / "imitation-1"), "env": recipe_of(data)["env"]}
    recipe["teacher"] = {"auxiliary": "ownership"} if name == "teacher-2" else {}
    result = tron_train.train(recipe, "run", overrides={"imitation.data": str(data)})
    assert result.samples > 0
    assert ("train/auxiliary_loss" in result.history[-1]) == (name == "teacher-2")
    assert not contents(Path("run"), "data/*")


@pytest.mark.parametrize("name", [name for name in cases.TOURNAMENTS if name != ROTATED])
def test_a_half_finished_tournament_ends_as_an_uninterrupted_one(name):
    expected = recorded("tournaments")[name]
    folder = copied(name)
    assert set() < set(cases.games_in(folder)) < set(expected["games"])
    result = tron_agents.tournament(out=folder, resume=True, **cases.TOURNAMENTS[name])
    assert cases.games_in(folder) == expected["games"]
    for key in ("versions", "warnings"):  # What these say may change.
        del expected["result"][key]
        assert key in result.to_dict()
    assert_holds(json.loads(json.dumps(result.to_dict())), expected["result"])
    assert contents(STORED / name, "games/*").items() < contents(folder, "games/*").items()


def test_a_tournament_of_rotations_keeps_its_games_and_plays_the_other_seatings():
    folder = copied(ROTATED)
    stored = cases.games_in(folder)
    tron_agents.tournament(out=folder, resume=True, **cases.TOURNAMENTS[ROTATED])
    assert set(stored) < set(cases.games_in(folder))
    seatings = Counter(game.agents for game in tron_agents.load_replays(folder))
    assert list(seatings.values()) == [4] * 6


@pytest.mark.parametrize("edited", ["bot.py", "bot_helper.py", "shaped-2/checkpoint.safetensors"])
def test_stored_digests_notice_a_changed_agent(edited):
    name = "tournament-digests-2"
    folder = copied(name)
    if edited.endswith(".py"):
        Path(edited).write_text(Path(edited).read_text() + "\nCHANGED = True\n")
    else:
        shutil.copy(STORED / "started-2/checkpoint.safetensors", edited)
    with pytest.raises(InputError, match="changed"):
        tron_agents.tournament(out=folder, resume=True, **cases.TOURNAMENTS[name])


def test_replays_open_and_are_saved_again():
    for name, games in [
        ("replays-greedy-1.jsonl", json.loads((STORED / "release-1/replays.json").read_text())),
        ("replays-faults-2.jsonl", FILES["replays-faults-2.jsonl"]["games"]),
    ]:
        tron_agents.save_replays(name, tron_agents.load_replays(STORED / name))
        assert cases.games_in(STORED / name) == cases.games_in(name) == games
    assert cases.faults_in(STORED / name) == cases.faults_in(name) == FILES[name]["faults"]


def test_a_minari_dataset_opens_with_its_environment(monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(copied("minari-2").absolute()))
    dataset = minari.load_dataset("greedy-v0")
    assert cases.episodes_of(dataset) == FILES["minari-2"]["episodes"]
    assert cases.gymnasium_trace(dataset.recover_environment()) == FILES["minari-2"]["environment"]


@pytest.mark.parametrize("name", PICKLED)
def test_pickled_positions_open_and_play(name):
    positions = pickle.loads((STORED / name).read_bytes())
    assert {key: [one.to_text(), one.map_name] for key, one in positions.items()} == PICKLED[name]
    for one in positions.values():
        assert one.play(*(one.action_mask(seat).argmax() for seat in one.active)) != one


@pytest.mark.parametrize("name", sorted(file.name for file in STORED.glob("gymnasium-*.json")))
def test_a_gymnasium_spec_makes_the_same_environment(name):
    spec = EnvSpec.from_json((STORED / name).read_text())
    expected = FILES.get(name) or recorded("gymnasium-spec")
    assert cases.gymnasium_trace(gymnasium.make(spec)) == expected
    obs, _ = gymnasium.make_vec(spec, 2, vectorization_mode="vector_entry_point").reset(seed=5)
    assert obs[0].tolist() == gymnasium.make(spec).reset(seed=5)[0].tolist()
