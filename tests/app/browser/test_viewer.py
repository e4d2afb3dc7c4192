"""The pages of `tron replay`, from files."""

import re

import numpy as np
from playwright.sync_api import expect

import tron_agents
import tron_env
from tests.app.browser.pages import (
    MARKUP,
    PHONE,
    button,
    expect_in_view,
    expect_step,
    marked_points,
    on_map,
    tab_order,
)
from tron_env._core.position import drawing_of


def test_a_replay_file_steps_offline_and_keeps_names_as_text(page, run, tmp_path):
    agent = tron_agents.make("expert")
    agent.name = MARKUP
    tron_agents.match(agent, "hugger", games=2, map="room:9x9", save="games")
    run("replay", "games", "--html", "games.html")
    replay = next(tron_agents.load_replays("games"))
    last = len(replay.moves)
    page.goto((tmp_path / "games.html").as_uri())
    expect(page.locator(".name")).to_have_text(replay.agents)
    page.get_by_label("Game").focus()
    for key, step in [("ArrowRight", 1), ("Tab", 1), ("End", last), ("ArrowLeft", last - 1)]:
        page.keyboard.press(key)
        expect_step(page, step, last)
        drawn = page.locator(".board > g").first.locator("*").count()
        assert drawn == len(drawing_of(list(replay.positions())[step]).shapes)
    page.get_by_label("Step", exact=True).fill(f"{last - 2}")
    button(page, "Play").click()
    expect_step(page, last)
    page.keyboard.press("Home")
    page.get_by_label("Territory").check()
    expect(page.locator(".board path")).to_have_count(2)
    expect(page.locator(".legend")).to_contain_text("the cells that each seat reaches first")
    expect(page.locator(".legend path")).to_have_count(2)
    (tmp_path / "notebook.html").write_text(replay._repr_html_(), "utf-8-sig")
    page.goto((tmp_path / "notebook.html").as_uri())
    expect_step(page.frame_locator("iframe"), 0, last)


def test_the_losing_move_is_that_of_the_agent_named(page, run, tmp_path):
    """Each has a corridor of its own. Seat 3 drives into its wall, and then seat 1 does."""
    rows = ["1        ", "#########", "2    ####", "#########", "3        "]
    start = tron_env.new_position("codingame", map=tron_env.Map(rows), starts="map")
    moves = [(start.parse(name),) for name in "EENEEN"]
    replay = tron_agents.Replay(start, ("ann", "bob", "cy"), 0, tuple(moves))
    tron_agents.save_replays("games", [replay])
    for name, text, step, point in [
        ("ann", "Seat 1 lost it with N after step 5", 5, [2.5, -0.5]),
        ("cy", "Seat 3 lost it with N after step 2", 2, [0.5, 3.5]),
    ]:
        run("replay", "games", "--lost-by", name, "--html", f"{name}.html")
        page.goto((tmp_path / f"{name}.html").as_uri())
        expect(page.locator(".lost")).to_have_text(re.compile(text.replace("lost", ".*lost")))
        page.locator(".lost").click()
        expect_step(page, step, 6)
        assert marked_points(page, ".losing-move") == [point]


def test_a_seats_view_is_what_its_observation_holds(page, run, tmp_path):
    start = on_map("       ", "1      ", "       ", "    2  ", "       ", "       ", "       ")
    tron_agents.save_replays(
        "games", [tron_agents.Replay(start, ("a", "b"), 0, (), unfinished=True)]
    )
    run("replay", "games", "--html", "games.html", "--analyst", "none")
    page.goto((tmp_path / "games.html").as_uri())
    page.get_by_label("View").select_option(label="Seat 1's view")
    page.get_by_label("Radius").fill("2")
    is_shaded = "(path, [x, y]) => path.isPointInFill(new DOMPoint(x + 0.5, y + 0.5))"
    cells = [(x, y) for x in range(7) for y in range(7)]
    seen = [cell for cell in cells if not page.locator(".shade").evaluate(is_shaded, list(cell))]
    blocked = start.observe(0, "ego", radius=2)[0]
    free = {(x - 2, y - 1) for y, x in np.argwhere(blocked == 0).tolist()}
    assert {*seen} == {*free, (0, 1)}


def test_a_fault_is_shown_with_its_cause(page, run, tmp_path):
    class Broken(tron_agents.Agent):
        def act(self, position, seat):
            raise ValueError(MARKUP)

    tron_agents.match(Broken(), "random", games=2, save="games")
    run("replay", "games", "--html", "games.html", "--analyst", "none")
    page.goto((tmp_path / "games.html").as_uri())
    cause = f"(Broken) forfeited by a fault: ValueError: {MARKUP}"
    expect(page.locator(".outcome")).to_contain_text(cause)


def test_a_page_says_how_many_of_the_games_it_holds(page, run, tmp_path):
    replay = tron_agents.Replay(on_map("1 2"), ("a", "b"), 0, ((1, 3),))
    tron_agents.save_replays("games", [replay] * 21)
    assert "1 to 10 of 21" in run("replay", "games", "--html", "a.html", "--analyst", "none")
    run("replay", "games", "--html", "b.html", "--analyst", "none", "--number", 11)
    page.goto((tmp_path / "b.html").as_uri())
    expect(page.locator("body > .caption")).to_contain_text("11 to 20 of 21")
    titles = [f"{number}. a (draw) vs b (draw)" for number in range(11, 21)]
    expect(page.locator(".gallery option")).to_have_text(titles)


def test_the_viewer_fits_a_phone_and_the_keyboard_passes_through_it(page, run, tmp_path):
    tron_agents.match("random", "random", game="paper-hockey", games=12, save="games")
    run("replay", "games", "--html", "games.html", "--analyst", "none")
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "games.html").as_uri())
    expect_in_view(page, ".gallery", ".board", ".controls")
    playback = ["First", "Back", "Play", "Forward", "Last", "Steps a second", "Step"]
    assert tab_order(page) == ["Game", "The board", *playback]
