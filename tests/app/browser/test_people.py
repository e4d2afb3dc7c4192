"""Several people at one keyboard."""

from playwright.sync_api import expect

import tron_env
from tests.app.browser.pages import (
    button,
    expect_step,
    moves_of,
    on_map,
    play_from,
    saved,
    start,
    type_move,
)


def test_each_set_of_keys_is_one_seats_and_a_choice_stays_hidden(site):
    play_from(site, on_map("       ", "       ", "1     2", "       ", "       "))
    expect(site.locator("#pad .row")).to_have_text(["1←↑↓→", "2← A↑ W↓ S→ D"])
    site.keyboard.press("a")
    expect(site.locator("#notice")).to_have_text("Seat 2 has chosen.")
    site.keyboard.press("ArrowRight")
    expect_step(site, 1)
    site.keyboard.press("ArrowDown")
    expect(site.locator("#notice")).to_have_text("Seat 1 has chosen.")
    expect(site.locator("#pad .current")).to_have_count(0)
    button(site.get_by_role("group", name="Seat 2"), "N").click()
    expect_step(site, 2)
    replay = saved(site)
    assert [moves_of(replay, seat) for seat in (0, 1)] == ["ES", "WN"]


def test_a_typed_line_is_one_persons(site):
    start(site, game="paper-hockey", seat1="person")
    for line in ("N", "e", "SW S"):
        type_move(site, line)
    expect_step(site, 4)
    type_move(site, "E E")
    expect(site.locator("#notice")).to_have_text("Seat 2's turn ended before E.")
    type_move(site, "S")
    expect_step(site, 6)
    replay = saved(site)
    movers = [position.active[0] for position in replay.positions()]
    assert (moves_of(replay), movers[:6]) == ("NESWSES", [0, 1, 0, 0, 1, 0])


def test_a_yinsh_row_from_either_end_and_its_ring_are_typed_together(site):
    position = tron_env.new_position("yinsh")
    opening = "e1 k7 a2 k8 a3 k9 a4 k10 a5 b7 e1-e2 b7-b6 e2-e3 b6-b5 e3-e4 b5-b4 e4-e5 b4-c4"
    for name in opening.split():
        position = position.play(position.parse(name))
    play_from(site, position)
    type_move(site, "e5-e6 xe5-e1 XA2")
    expect_step(site, 3)
    assert moves_of(saved(site)) == "e5-e6xe1-e5xa2"
