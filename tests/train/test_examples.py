"""The examples that use tron_train learn."""

import runpy
from pathlib import Path

import pytest

import tron_agents

FOLDER = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "options", [["--map", "room:9x9"], ["--game", "codingame", "--map", "open:7x7", "--teams", "2"]]
)
def test_self_play_learns_and_its_folder_plays(options, tmp_path):
    example = FOLDER / "self_play_ppo.py"
    main = runpy.run_path(str(example))["main"]
    result = main(["--out", str(tmp_path), "--samples", "150000", "--games", "200", *options])
    assert result.evaluation.opponents[0].score > 0.75  # against `random`
    tron_agents.make(f"{tmp_path}:network={example}:Net")


def test_the_regularised_policy_is_hard_to_exploit():
    example = runpy.run_path(str(FOLDER / "regularised.py"))
    curve = example["exploitability"](example["BOARDS"][0], 0, example["Regularised"], 300_000)
    assert curve[-1] < 0.25 < 0.8 < curve[0]
