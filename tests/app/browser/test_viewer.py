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
    expect_legible,
    expect_step,
    marked_points,
    on_map,
    tab_order,
)
from tron_env._core.position import drawing_of


def test_a_replay_file_steps_offline_and_keeps_names_as_text(page, tron, tmp_path):
    agent = tron_agents.make("expert")
    agent.name = MARKUP
    tron_agents.match(agent, "hugger", games=2, map="room:9x9", save="games")
    tron("replay", "games", "--html", "games.html")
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
    names = [replay.start.name(action) for action in replay.moves[0]]
    expect(page.locator(".played td:first-child")).to_have_text([f"{n} · played" for n in names])
    expect(page.locator(".note p").first).to_contain_text("policy is that of the shipped network")
    page.set_viewport_size(PHONE)
    page.evaluate("scrollTo(0, 0)")
    expect_in_view(page, ".board", ".switches")
    expect_legible(page)
    page.get_by_label("Territory").check()
    expect(page.locator(".board path")).to_have_count(2)
    expect(page.locator(".legend")).to_contain_text("the cells that each seat reaches first")
    expect(page.locator(".legend path")).to_have_count(2)
    (tmp_path / "notebook.html").write_text(replay._repr_html_(), "utf-8-sig")
    page.goto((tmp_path / "notebook.html").as_uri())
    expect_step(page.frame_locator("iframe"), 0, last)


def test_the_losing_move_is_that_of_the_agent_named(page, tron, tmp_path):
    """Each has a corridor. Seats 3 and 4 drive into their walls, and then seat 1 does."""
    rows = [
        "1        ",
        "#########",
        "2    ####",
        "#########",
        "3        ",
        "#########",
        "4########",
    ]
    moves = (1, 1, 0, 0), (1, 1), (0, 1)
    replay = tron_agents.Replay(on_map(*rows), ("ann", "bob", "cy", "di"), 0, moves)
    tron_agents.save_replays("games", [replay])
    for name, text, step, point in [
        ("ann", "Seat 1 lost it with N after step 2", 2, [2.5, -0.5]),
        ("cy", "Seat 3 probably lost it with N after step 0", 0, [0.5, 3.5]),
    ]:
        tron("replay", "games", "--lost-by", name, "--html", f"{name}.html")
        page.goto((tmp_path / f"{name}.html").as_uri())
        expect(page.locator(".lost")).to_have_text(text)
        page.locator(".lost").click()
        expect_step(page, step, 3)
        assert marked_points(page, ".losing-move") == [point]


def test_a_mark_is_never_on_a_move_that_the_table_rates_best(page, tron, tmp_path):
    """Of four players, `greedy` loses some games by a move, and others by none."""
    tron_agents.match(
        "greedy", "hugger", players=4, games=16, map="generated:size=15", save="games"
    )
    tron("replay", "games", "--lost-by", "greedy", "--html", "games.html")
    page.goto((tmp_path / "games.html").as_uri())
    expect(page.locator(".findings")).to_be_visible()
    marked = 0
    games = page.locator(".gallery option").count()
    for index in range(games):
        page.get_by_label("Game").select_option(index=index)
        if not page.locator(".lost").count():
            expect(page.locator(".findings p")).to_contain_text("no single move")
            continue
        page.locator(".lost").click()
        seat = re.match(r"Seat (\d)", page.locator(".lost").inner_text())[1]
        table = page.locator(".note", has=page.locator(".badge", has_text=seat))
        best, played = (table.locator(row).inner_text() for row in ("tr:nth-child(2)", ".played"))
        assert best.split("\t")[2] != played.split("\t")[2]
        marked += 1
    assert 0 < marked < games


def test_a_played_move_far_down_the_list_is_in_the_table(page, tron, tmp_path):
    start = tron_env.new_position("yinsh")
    analyst = "greedy"
    worst = min(
        reversed(start.legal(0)), key=tron_agents.make(analyst).analyse(start, 0).values.item
    )
    tron_agents.save_replays(
        "games", [tron_agents.Replay(start, ("a", "b"), 0, ((worst,),), unfinished=True)]
    )
    tron("replay", "games", "--html", "games.html", "--analyst", analyst, "--policy", "policy")
    page.goto((tmp_path / "games.html").as_uri())
    expect(page.locator(".note tr:nth-child(8)")).to_contain_text(f"{start.name(worst)} · played")
    expect(page.locator(".note p")).to_contain_text("The column policy is that of policy.")


def test_without_scripts_a_page_has_the_names_the_result_and_the_last_position(
    browser, tron, tmp_path
):
    replay = tron_agents.Replay(on_map("1#2 "), (MARKUP, "b"), 0, ((1, 1),))
    tron_agents.save_replays("games", [replay])
    tron("replay", "games", "--html", "games.html", "--analyst", "none")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((tmp_path / "games.html").as_uri())
        text = page.locator("figcaption").inner_text()
        shapes = page.locator("figure svg > *").count()
    assert f"Seat 2 (b) won. Seat 1 ({MARKUP}) hit a wall." in text
    assert shapes == 1 + len(drawing_of(replay.end).shapes)


def test_a_seats_view_is_what_its_observation_holds(page, tron, tmp_path):
    start = on_map("       ", "1      ", "       ", "    2  ", "       ", "       ", "       ")
    tron_agents.save_replays(
        "games", [tron_agents.Replay(start, ("a", "b"), 0, (), unfinished=True)]
    )
    tron("replay", "games", "--html", "games.html", "--analyst", "none")
    page.goto((tmp_path / "games.html").as_uri())
    page.get_by_label("View").select_option(label="Seat 1's view")
    page.get_by_label("Radius").fill("2")
    is_shaded = "(path, [x, y]) => path.isPointInFill(new DOMPoint(x + 0.5, y + 0.5))"
    cells = [(x, y) for x in range(7) for y in range(7)]
    seen = [cell for cell in cells if not page.locator(".shade").evaluate(is_shaded, list(cell))]
    blocked = start.observe(0, "ego", radius=2)[0]
    free = {(x - 2, y - 1) for y, x in np.argwhere(blocked == 0).tolist()}
    assert {*seen} == {*free, (0, 1)}


def test_a_fault_is_shown_with_its_cause(page, tron, tmp_path):
    class Broken(tron_agents.Agent):
        def act(self, position, seat):
            raise ValueError(MARKUP)

    tron_agents.match(Broken(), "random", games=2, save="games")
    tron("replay", "games", "--html", "games.html", "--analyst", "none")
    page.goto((tmp_path / "games.html").as_uri())
    cause = f"(Broken) forfeited by a fault: ValueError: {MARKUP}"
    expect(page.locator(".outcome")).to_contain_text(cause)


def test_a_page_says_how_many_of_the_games_it_holds(page, tron, tmp_path):
    replay = tron_agents.Replay(on_map("1 2"), ("a", "b"), 0, ((1, 3),))
    tron_agents.save_replays("games", [replay] * 21)
    done = tron("replay", "games", "--html", "a.html", "--analyst", "none")
    assert "1 to 10 of 21. --number 11 shows the next." in done.stderr
    tron("replay", "games", "--html", "b.html", "--analyst", "none", "--number", 11)
    page.goto((tmp_path / "b.html").as_uri())
    expect(page.locator("body > .caption")).to_have_text("Games 11 to 20 of 21.")
    titles = [f"{number}. a (draw) vs b (draw)" for number in range(11, 21)]
    expect(page.locator(".gallery option")).to_have_text(titles)


def test_the_viewer_fits_a_phone_and_the_keyboard_passes_through_it(page, tron, tmp_path):
    tron_agents.match("random", "random", game="paper-hockey", games=12, save="games")
    tron("replay", "games", "--html", "games.html", "--analyst", "none")
    page.set_viewport_size(PHONE)
    page.goto((tmp_path / "games.html").as_uri())
    expect_in_view(page, ".gallery", ".board", ".controls")
    playback = ["First", "Back", "Play", "Forward", "Last", "Steps a second", "Step"]
    assert tab_order(page) == ["Game", "The board", *playback]
