"""The reports of tournaments and of training runs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import tron_agents
from tests.app.browser.pages import PHONE, expect_in_view, expect_legible, tab_order
from tests.app.stored_runs import STORED, copy_of_a_run
from tron_agents._arena.store import StoredJob
from tron_app._reports.recipes import recipes_of
from tron_app._reports.runs import read_runs
from tron_app._reports.sample import meetings

RECIPE = """
samples = 1024
env = { map = "room:9x9", observation = "local", actions = "relative" }
ppo = { num_envs = 64, rollout = 16, minibatch = 256 }
evaluation = { times = 1, games = 4, final_games = 10, final_against = ["random", "py:flaky.py"] }
[[stages]]
method = "imitation"
teacher = { agent = "alphabeta:depth=1", games = 16, shards = 1 }
[[stages]]
samples = 512
env = { map = "open:7x7" }
opponents = { self = 1, greedy = 3 }
"""
FLAKY = """
import tron_agents
class Flaky(tron_agents.Agent):
    def act(self, position, seat):
        return position.action_mask(seat).argmax() if seat else -5
"""


def test_a_cell_leads_to_a_fair_sample_under_the_numbers_of_tron_replay(page, tron, tmp_path):
    tron(
        "tournament",
        "random",
        "greedy",
        "hugger",
        "--games",
        400,
        "--maps",
        "room:7x7",
        "--out",
        "t",
    )
    games = list(tron_agents.load_replays("t"))
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "t/report.html").as_uri())
    expect(page.locator(".board")).to_be_visible()
    expect_legible(page)
    expect_in_view(page, ".scores")
    stops = tab_order(page)
    assert sum(bool(re.fullmatch(r"[01]\.\d\d", stop)) for stop in stops) == 1
    page.locator("#cell-0-1").press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Game")).to_be_focused()
    expect_in_view(page, ".board", ".controls")

    words = {1: "won", 0: "draw", -1: "lost"}
    results = []
    for title in page.locator(".gallery option").all_inner_texts():
        game = games[int(title.split(".")[0]) - 1]
        seats = dict(zip(game.agents, game.end.returns, strict=True))
        assert title.endswith(" vs ".join(f"{name} ({words[seats[name]]})" for name in seats))
        results.append(seats["greedy"] - seats["random"])
    theirs = [game for game in games if {*game.agents} == {"greedy", "random"}]
    returns = [game.end.returns[game.agents.index("greedy")] for game in theirs]
    wins, draws, losses = map(returns.count, (1, 0, -1))
    assert 0 < min(draws, losses) < len(theirs) / len(results)
    assert {*results} == {2, 0, -2}
    assert results.count(2) / len(results) == pytest.approx(wins / len(theirs), abs=0.06)
    expect(page.locator(".caption")).to_contain_text(f"{wins} won, {draws} drawn, {losses} lost")

    lost = [
        k
        for k, game in enumerate(games, 1)
        if ("greedy", -1) in zip(game.agents, game.end.returns, strict=True)
    ]
    arguments = "--lost-by", "greedy", "--number", lost[1], "--analyst", "none"
    listed = tron("replay", "t", *arguments, "--html", "lost.html", "--json").stdout
    assert [row["number"] for row in json.loads(listed)["games"]] == lost
    page.goto((tmp_path / "lost.html").as_uri())
    expect(page.locator("body > .caption")).to_contain_text("Only games that greedy lost")
    expect(page.locator(".gallery option")).to_have_text(
        [re.compile(f"^{k}\\. ") for k in lost[1:11]]
    )


def test_a_sample_has_even_the_rarest_result():
    returns = np.array([[1, -1]] * 998 + [[0, 0], [-1, 1]])
    job = StoredJob(np.tile([0, 1], (1000, 1)), returns, replay=str)
    assert list(meetings([job], 3)[0, 1].sample(3)) == [1, 2, 3, 999, 1000]


def test_a_training_report_has_each_stage_with_its_losses_and_all_faults(page, tron, tmp_path):
    Path("tiny.toml").write_text(RECIPE)
    Path("flaky.py").write_text(FLAKY)
    tron("train", "tiny.toml", "--out", "run")
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "run/report.html").as_uri())
    first, second = (" ".join(text.split()) for text in page.locator("dl").all_inner_texts())
    assert re.fullmatch(
        "Method imitation Budget 1,024 .* room:9x9.* Teacher alphabeta:depth=1", first
    )
    assert re.fullmatch(r"Method ppo Budget 512 .* open:7x7.* self \(25%\), greedy \(75%\)", second)
    titles = page.locator("figcaption").all_text_contents()
    assert {"score", "losses/entropy", "win_rate", "draw_rate", "rollout/win_rate"} <= {*titles}
    assert "train/entropy" not in titles
    losses = page.locator("figure", has_text="policy_loss").locator("li")
    assert sorted(losses.all_text_contents()) == ["■ Stage 1: imitation", "■ Stage 2: ppo"]
    row = page.locator(".scores tr", has_text="py:flaky.py").locator("td").all_inner_texts()
    assert row[-2:] == ["0", "5"]
    expect(page.locator("#faults")).to_contain_text(re.compile("Fault of py:flaky.py: .*not -5"))
    page.locator(".scores").scroll_into_view_if_needed()
    expect_in_view(page, ".scores")
    expect_legible(page)

    stages = [{"samples": k, "start_from": "folder/" * 30} for k in range(3)]
    tron("report", "run", copy_of_a_run("other", 0.5, True, stages=stages), "--out", "all.html")
    for size in (PHONE, {"width": 1280, "height": 720}):
        page.set_viewport_size(size)
        page.goto((tmp_path / "all.html").as_uri())
        expect(page.locator("#recipes tr", has_text="1024, then 512")).to_contain_text(
            "0, then 1, then 2"
        )
        assert page.locator("#recipes").bounding_box()["width"] < size["width"]


def test_runs_are_compared_by_recipe_without_torch(page, tron, tmp_path):
    runs = [
        copy_of_a_run("a1", 0.5, True, seed=1),
        copy_of_a_run("<b>", 0.9, True, method="league"),
        copy_of_a_run("a2", 0.6, True, seed=2, threads=7, later_setting=None),
        copy_of_a_run("a3", 0.7, True, seed=3),
        copy_of_a_run("a4", 0.1, False, seed=4),
    ]
    command = [sys.executable, "-X", "importtime", "-m", "tron_app", "report", *runs]
    done = subprocess.run([*command, "--out", "all.html"], capture_output=True, text=True)
    assert (done.returncode, " torch\n" in done.stderr) == (0, False)
    assert "a4 is unfinished" in done.stderr
    page.goto((tmp_path / "all.html").as_uri())
    rows = [
        " ".join(row.split()) for row in page.locator("#recipes tr, .scores tr").all_inner_texts()
    ]
    assert rows == [
        "■ a1 and 3 more ■ <b>",
        "Runs 4 1",
        "method ppo league",
        "Recipe Score 95% interval By seed Faults Opponent's faults",
        "■ a1 and 3 more 0.600 0.352 to 0.848 0.500 0.600 0.700 0 6",  # 4.303 x 0.1 / sqrt(3)
        "■ <b> 0.900 0.890 to 0.910 0.900 0 2",
        "Recipe Difference 95% interval Verdict",
        "a1 and 3 more minus <b> -0.300 none needs two seeds of each",
    ]
    expect(page.locator("figure svg")).to_have_count(1)
    (band,) = recipes_of(read_runs(runs))[0].bands.values()
    expected = [[0, 0.25, 0.6], [0, 0.1, 0.5], [0, 0.35, 0.7]]
    assert np.array([band.mean, band.low, band.high]) == pytest.approx(np.array(expected))


def test_runs_whose_code_differs_are_not_seeds_of_one_recipe():
    def run(name, file="a.py", reward="1", opponent="1"):
        env = {"reward": {"file": file, "name": "reward", "digest": reward}}
        return Path(copy_of_a_run(name, 0.5, True, {"py:bot.py": opponent}, env=env))

    runs = [run("a"), run("moved", file="b.py"), run("b", reward="2"), run("c", opponent="2")]
    assert [recipe.name for recipe in recipes_of(read_runs(runs))] == ["a and 1 more", "b", "c"]


def test_every_released_run_can_be_compared_and_bad_input_is_refused(tron):
    folders = [path.parent for path in STORED.glob("*/checkpoint.safetensors")]
    tron("report", *folders, "--out", "all.html")
    assert all(folder.name in Path("all.html").read_text() for folder in folders)
    Path(copy_of_a_run("damaged", 0.5, True), "results.json").write_text("{")
    for arguments, message in [
        (["damaged"], "results.json: damaged"),
        (["absent"], "no such file"),
        ([folders[0], folders[0]], "named twice"),
    ]:
        assert message in tron("report", *arguments, "--out", "other.html", status=2).stderr
