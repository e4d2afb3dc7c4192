"""Playing move by move: input, endings, bots' errors and analysis."""

import re

import pytest
from playwright.sync_api import expect

import tron_agents
import tron_env
from tests.app.browser.pages import (
    PHONE,
    button,
    expect_in_view,
    expect_legible,
    expect_step,
    marked_points,
    moves_of,
    on_map,
    play_from,
    saved,
    start,
    tab_order,
    type_move,
    wait_for,
)
from tron_env._core.position import game_of, record_of
from tron_env._games.yinsh import board, drawing, notation

FIELD = "       ", "       ", "1     2", "       ", "       "


def steer(page, *directions):
    for direction in directions:
        page.keyboard.press(f"Arrow{direction}")


def test_keys_are_queued_while_a_bot_thinks_and_a_click_is_answered(site, home):
    play_from(site, on_map(*FIELD), seat1="py:slow.py")
    steer(site, "Right", "Down", "Down")
    expect(site.locator("#status")).to_contain_text("py:slow.py is thinking")
    expect(site.locator("#notice")).to_contain_text("Queued: S S")
    site.keyboard.press("Escape")
    steer(site, "Up", "Right")
    site.locator(".board").click()
    expect(site.locator("#notice")).to_have_text("It is not your turn yet.")
    for step in (1, 2, 3):
        wait_for((home / "thinking").exists)
        (home / "thinking").unlink()
        expect_step(site, step)
    assert moves_of(saved(site)) == "ENE"


def test_the_arrows_steer_after_a_choice_from_a_list(site):
    play_from(site, on_map(*FIELD), seat1="beginner")
    speed = site.get_by_label("Steps a second")
    speed.focus()
    speed.select_option("4")
    steer(site, "Up", "Right")
    expect_step(site, 2)
    expect(speed).to_have_value("4")


def test_the_result_and_its_reason_survive_a_late_key_and_an_undo(site):
    site.clock.install()
    play_from(site, on_map("1 #   ", "###   ", "2     "), seat1="beginner")
    site.clock.pause_at(site.evaluate("Date.now() / 1000") + 60)
    for step in (1, 2):
        steer(site, "Right")
        site.clock.run_for(1)
        expect_step(site, step)
    result = "Seat 2 (beginner) won.", "Seat 1 (person) hit a wall."
    steer(site, "Left")
    expect_step(site, 2)
    assert marked_points(site, ".ending") == [[2.5, 0.5]]
    site.clock.run_for(2000)
    steer(site, "Left")
    expect_step(site, 1, 2)
    expect(site.locator(".outcome > *")).to_have_text(result)
    button(site, "Undo").click()
    expect_step(site, 1)
    expect(site.locator("#undone")).to_contain_text(" ".join(result))
    button(site, "Back to that result").click()
    expect_step(site, 2)
    expect(site.locator(".outcome > *")).to_have_text(result)


def test_the_analysis_of_earlier_moves_stays_after_a_move_and_an_undo(site):
    play_from(site, on_map(*FIELD), seat1="beginner")
    notes = site.locator(".notes")
    button(site, "Hint").click()
    expect(notes).to_contain_text(re.compile(r"policy.*%.*Expects.*that of the shipped network"))
    steer(site, "Right")
    expect_step(site, 1)
    button(site, "Analyse").click()
    expect(site.locator(".graph")).to_be_visible()
    analysis = notes.text_content()
    steer(site, "Up")
    expect_step(site, 2)
    expect(notes).to_be_empty()
    expect(site.locator(".graph")).to_be_visible()
    button(site, "Undo").click()
    expect_step(site, 1)
    expect(notes).to_have_text(analysis)


def test_a_hint_has_the_exact_value_and_the_mixed_strategy(site):
    position = on_map("1   ", " 2 #", "    ")
    solution = tron_agents.equilibrium(position)
    play_from(site, position, seat1="beginner")
    button(site, "Hint").click()
    expect(site.locator(".notes p")).to_contain_text(
        f"Exact value: {solution.value:.2f}. Best play"
    )
    rows = [row.split() for row in site.locator(".notes tr").all_inner_texts()[1:]]
    shares = zip("NESW", solution.strategies[0], strict=True)
    assert {row[0]: row[2] for row in rows} == {name: f"{share:.0%}" for name, share in shares}


def test_a_team_plays_on_after_one_member_is_out(site):
    start(site, players="2 against 2", seat1="random", seat2="random", seat3="random")
    expect(site.locator(".team")).to_have_text(["team A", "team B"] * 2)
    rows = ["1#2 ", "####", "3   ", "####", "4 ##"]
    position = tron_env.new_position(map=tron_env.Map(rows), teams=2)
    site.clock.install()
    play_from(site, position, seat1="random", seat2="random", seat3="random")
    site.clock.pause_at(site.evaluate("Date.now() / 1000") + 60)
    steer(site, "Right")
    site.clock.run_for(1)
    expect(site.locator(".move")).to_have_text(["out", "E", "E", "E"])
    expect(site.locator("#pad")).to_be_hidden()
    site.clock.resume()
    expect(site.locator(".result")).to_have_text(["won", "lost"] * 2)
    expect(site.locator(".outcome strong")).to_have_text("Seat 1 (person) and Seat 3 (random) won.")
    expect(site.locator(".outcome p").first).to_have_text("Seat 1 (person) hit a wall.")


def yinsh_before_a_row():
    """Seat 0 has markers on e2 to e4, e6 and e7, and moves its ring off e5."""
    position = tron_env.new_position("yinsh")
    pieces = {"W": "e5 a2 a3 a4 a5", "B": "k7 k8 k9 k10 j11", "w": "e2 e3 e4 e6 e7"}
    points = {board.name(point): point for point in board.POINTS}
    held = {points[name]: piece for piece, names in pieces.items() for name in names.split()}
    state = notation.with_pieces(record_of(position), held)
    state["phase"] = board.MOVE
    return tron_env.Position(game_of(position), state), points


def test_each_stage_of_a_yinsh_row_is_prompted_and_marked(site):
    position, points = yinsh_before_a_row()
    status = site.locator("#status")

    def centres(names):
        return sorted(list(drawing.centre(points[name])) for name in names.split())

    def click(name):
        x, y = drawing.centre(points[name])
        site.locator(f".target:has([cx='{x:g}'][cy='{y:g}'])").click()

    play_from(site, position)
    expect(status).to_contain_text("choose one of your rings, and then where it goes")
    type_move(site, "e5-k7")
    expect(site.locator("#notice")).to_have_text("e5-k7 is not a legal move here.")
    click("e5")
    expect(status).to_contain_text("Now click one of the marked points")
    click("f5")
    expect(status).to_contain_text("choose the row to remove")
    path = ",".join(f"{x:g}" for x in drawing.centre(points["f5"]))
    expect(site.locator(".last-move")).to_have_attribute("points", re.compile(f" {path}$"))
    expect(site.locator(".capture")).to_have_count(2)
    expect(site.locator("#choices button")).to_have_text(["xe2-e6", "xe3-e7"])
    assert sorted(marked_points(site, ".target.piece")) == centres("e2 e3 e4 e5 e6 e7")
    click("e4")
    click("e7")
    expect(status).to_contain_text("choose one of your rings to remove")
    assert sorted(marked_points(site, ".target.piece")) == centres("f5 a2 a3 a4 a5")
    type_move(site, "XA2")
    expect_step(site, 3)
    assert moves_of(saved(site)) == "e5-f5xe3-e7xa2"


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        ("paper-hockey", "goal|dead end"),
        ("codingame", "hit (a wall|.* trail)"),
        ("pile", "played the last move"),
    ],
)
def test_a_game_is_clicked_to_its_end(site, game, reason):
    options = {"paper-hockey": {"width": 5, "height": 5}, "codingame": {"map": "open:5x4"}}
    site.clock.install()
    play_from(site, tron_env.new_position(game, seed=0, **options.get(game, {})), seat1="random")

    def has_ended():
        site.clock.run_for(400)
        if site.locator(".target, #choices button").count():
            site.locator(".target, #choices button").first.click()
        return site.locator("#status").inner_text() == "The game is over."

    wait_for(has_ended)
    words = {1: "won", -1: "lost"}
    expect(site.locator(".result")).to_have_text([words[v] for v in saved(site).end.returns])
    expect(site.locator(".outcome p")).to_have_text(re.compile(reason))


@pytest.mark.parametrize(("game", "moves"), [("tron", "#pad"), ("paper-hockey", "#typed")])
def test_the_board_and_its_controls_fit_a_phone(site, game, moves):
    site.set_viewport_size(PHONE)
    start(site, game=game)
    expect_in_view(site, ".board", ".controls", ".switches", moves, "#save")
    expect_legible(site)


def test_the_result_and_the_buttons_fit_a_phone(site):
    site.set_viewport_size(PHONE)
    play_from(site, on_map("#   #", "1   2", "#   #", "     ", "     "), seat1="person")
    steer(site, "Up")
    site.keyboard.press("w")
    expect(site.locator(".outcome p")).to_have_count(2)
    expect_in_view(site, ".board", ".outcome", "#save")


def test_the_keyboard_alone_plays_and_reaches_every_control_in_order(site):
    site.get_by_label("Seat 2").focus()
    site.keyboard.type("beginner")
    site.locator("#start").press("Enter")
    expect(site.locator(".board")).to_be_focused()
    playback = ["First", "Back", "Play", "Forward", "Last", "Steps a second", "Step"]
    layers = ["Territory", "Chambers", "Articulation"]
    assert tab_order(site) == [*playback, *layers, "View", *"WNSE", "Hint", "Analyse", "Save"]
    button(site, "N").press("Enter")
    expect_step(site, 1)
    expect(site.locator(":focus")).to_have_count(1)
    button(site, "Undo").press("Enter")
    expect_step(site, 0)
    expect(site.locator(".board")).to_be_focused()
