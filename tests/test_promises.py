"""What programs and stored files rely on. The files in `stored` are never written again."""

import importlib
import pkgutil
import shutil
from pathlib import Path

import pytest

import tron_agents

STORED = Path(__file__).parent / "stored"
PUBLIC = {
    "tron_env": (
        "BatchEnv InputError Map Position States Step env new_position parallel_env symmetries"
    ),
    "tron_agents": (
        "TASKS Agent Analysis BatchAnalysis Equilibrium Evaluation Exploitability MatchResult "
        "Regret Replay Score Task TaskResult TournamentResult articulation_vertices chambers "
        "components equilibrium evaluate exploit from_function heuristic load_replays "
        "make match puct regret save_replays solve task tournament voronoi with_opponents"
    ),
    "tron_train": "PPO Batch Result Run advantages load_network sweep train",
    "tron_env.gamekit": (
        "SEAT_COLOURS BoardGraph Disc Drawing Game Label Line Rect Ring Setup View choices "
        "heuristic inline is_legal key mix observe place_last play potential record state_record "
        "variant"
    ),
    "tron_agents.gymnasium": "SingleEnv VectorEnv",
    "tron_agents.kit": "beside count fill_bound free_cells heads links reach split",
    "tron_agents.minari": "export",
    "tron_agents.openspiel": "from_bot from_policy register to_policy",
    "tron_agents.rllib": "register",
    "tron_agents.sb3": "LadderCallback VecEnv",
    "tron_app": "",
}


@pytest.mark.parametrize("package", PUBLIC)
def test_the_public_names(package):
    assert importlib.import_module(package).__all__ == PUBLIC[package].split()


def test_every_other_module_is_private():
    found = set()
    for package in (name for name in PUBLIC if "." not in name):
        modules = pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}.")
        found |= {package, *(one.name for one in modules if "._" not in one.name)}
    assert found == set(PUBLIC)


def test_replays_of_version_1():
    games = tron_agents.load_replays(STORED / "replays-1.jsonl")
    assert [(one.start.game, len(one.moves), one.end.returns) for one in games] == [
        ("tron", 9, (0.0, 0.0)),
        ("codingame", 19, (0.0, 1.0, -1.0)),
        ("yinsh", 29, (1.0, -1.0)),
        ("paper-hockey", 7, (1.0, -1.0)),
    ]


def test_a_tournament_of_format_1_resumes(tmp_path):
    folder = shutil.copytree(STORED / "tournament-1", tmp_path / "copy")
    result = tron_agents.tournament(
        ["hugger", "random"], folder, resume=True, map="room:7x7", games=4
    )
    assert result.agents[0].score == 0.75
    assert len(list(tron_agents.load_replays(folder))) == 4
