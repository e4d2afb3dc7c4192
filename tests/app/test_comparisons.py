"""`tron report`: differences, tasks, and files for a paper."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from tests.app.stored_runs import copy_of_a_run
from tron_app._reports.comparison import Comparison
from tron_app._reports.runs import read_runs

ODD = "=A1&<i>$_{%}[\\input"


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def seeds(name, mean, map="room:9x9", **settings):
    for seed in range(3):
        score = mean + 0.05 * (seed - 1)
        copy_of_a_run(f"{name}/seed-{seed}", score, True, seed=seed, env={"map": map}, **settings)


def report(tron, *arguments):
    return json.loads(tron("report", *arguments, "--json").stdout)


def test_a_difference_is_clear_even_where_the_intervals_overlap(tron):
    seeds("s/good", 0.7)
    seeds("s/near", 0.65, samples=1)
    seeds("s/poor", 0.5, samples=2)
    found = report(tron, "s")
    assert found["means"][0]["ci95"][0] < found["means"][2]["ci95"][1]
    assert [(row["a"], row["b"], row["verdict"]) for row in found["differences"]] == [
        ("good", "near", "no clear difference"),
        ("good", "poor", "good is better"),
        ("near", "poor", "near is better"),
    ]
    assert found["differences"][1]["mean"] == pytest.approx(0.2)
    assert found["differences"][1]["ci95"] == pytest.approx([0.0867, 0.3133], abs=1e-4)
    assert report(tron, "s/poor", "s/good")["differences"][0]["verdict"] == "good is better"
    assert "good minus poor" in tron("report", "s").stdout


def test_maps_are_tasks_of_their_own_and_two_names_of_an_opponent_are_not(tron):
    seeds("s/a,map=9", 0.8, against=["novice"])
    seeds("s/a,map=7", 0.6, "room:7x7")
    seeds("s/b,map=9", 0.4, samples=1)
    seeds("s/b,map=7", 0.6, "room:7x7", samples=1)
    found = report(tron, "s", "--out", "s.html")
    assert [(row["task"], round(row["mean"], 3)) for row in found["differences"]] == [
        ("tron, map = room:7x7, against greedy", 0),
        ("tron, map = room:9x9, against novice", 0.4),
    ]
    assert [(row["recipe"], round(row["mean"], 3)) for row in found["iqm"]] == [
        ("a", 0.7),
        ("b", 0.5),
    ]
    assert found["improvement"][0]["mean"] == 0.75
    assert found["warnings"] == []
    assert Path("s.html").read_text().count("<figure>") == 2
    seeds("more/b,map=5", 0.1, "room:5x5", samples=1)
    more = report(tron, "s", "more")
    assert more["iqm"] == found["iqm"]
    assert "2 of the 3 tasks" in more["warnings"][0]


def test_training_maps_belong_to_the_recipe_when_the_evaluation_has_its_own(tron):
    seeds("s/seen", 0.8, "room:7x7")
    seeds("s/unseen", 0.5, "room:9x9", evaluation={"map": "room:7x7"})
    (row,) = report(tron, "s")["differences"]
    assert (row["a"], row["b"], row["task"]) == (
        "seen",
        "unseen",
        "tron, map = room:7x7, against greedy",
    )


def test_a_curve_is_cut_where_a_stage_changes_the_maps():
    stages = [{"env": {"map": "room:7x7"}}, {"env": {"map": "room:9x9"}}]
    (run,) = read_runs([copy_of_a_run("run", 0.5, True, stages=stages)])
    run.standing.history[1]["train/stage"] = 1
    assert Comparison([run]).page().count("<figcaption>score/greedy") == 2


def test_exported_text_stays_text_and_no_file_is_replaced(tron):
    seeds(f"s/{ODD}", 0.5, against=["greedy", "$\\frac$"])
    seeds("s/plain", 0.7, against=["greedy", "$\\frac$"], bptt=8)
    tron("report", "s", "--export", "paper", "--out", "s.html")
    assert "<i>" not in Path("s.html").read_text()
    scores = pd.read_csv("paper/scores.csv")
    assert len(scores) == 12
    assert scores.groupby("recipe").score.mean().round(3).to_dict() == {
        f"'{ODD}": 0.5,
        "plain": 0.7,
    }
    assert scores.bptt.tolist()[2:4] == ["not set", "8"]
    assert pd.read_csv("paper/differences.csv").ci95_high.lt(0).all()
    escaped = r"=A1\&\textless{}i\textgreater{}\$\_\{\%\}{[}\textbackslash{}input"
    assert f"{escaped} minus plain & $-$0.200 &" in Path("paper/differences.tex").read_text()
    figures = sorted(Path("paper").glob("*.pdf"))
    kinds = {re.sub("-.*", "", path.name) for path in figures}
    assert kinds == {"curve", "differences", "improvement", "iqm", "means"}
    assert all(path.read_bytes().startswith(b"%PDF") for path in figures)
    for arguments, message in [
        (["s", "--export", "paper"], "exists already"),
        (["s", "--out", "s.html"], "exists already"),
        (["s", "s/plain"], "named twice"),
        (["s:temperature=1"], "only by --cross-play"),
        (["s/plain", "--cross-play", 2], "two recipes"),
    ]:
        assert message in tron("report", *arguments, status=2).stderr


def test_a_runs_options_reach_only_the_game(tron):
    for name in "ab":
        copy_of_a_run(name, 0.5, True, env={"save": "games.jsonl"}, method=name)
    assert "option 'save'" in tron("report", "a", "b", "--cross-play", 2, status=2).stderr
