"""Real time, on a clock that the tests wind."""

import pytest
from playwright.sync_api import expect

from tests.app.browser.pages import (
    MARKUP,
    button,
    download,
    expect_step,
    moves_of,
    on_map,
    play_from,
    saved,
    start,
)

FIELD = on_map(*[" " * 9] * 3, "1       2", *[" " * 9] * 3)
PACE_MS = 200
COUNT_MS = 700


@pytest.fixture
def site(site):
    site.clock.install(time=0)
    site.clock.pause_at(60)
    return site


def count_down(page):
    for count in "321":
        expect(page.locator("#curtain")).to_have_text(count)
        page.clock.run_for(COUNT_MS)
    page.clock.run_for(1)


def expect_standstill(page, step):
    expect(page.locator("#curtain")).to_have_text("Paused")
    page.clock.run_for(5000)
    expect(page.locator("#status")).to_contain_text("Paused")
    assert len(saved(page).moves) == step


def test_a_countdown_and_all_that_pauses(site):
    play_from(site, FIELD, seat1="beginner", pace="Real time")
    count_down(site)
    expect_step(site, 1)
    button(site, "Pause").click()
    expect_standstill(site, 1)
    button(site, "Resume").click()
    count_down(site)
    expect_step(site, 2)
    site.keyboard.press("p")
    expect_standstill(site, 2)
    site.keyboard.press("p")
    count_down(site)
    expect_step(site, 3)
    download(site)
    expect_standstill(site, 3)
    site.keyboard.press("p")
    with site.expect_file_chooser():
        button(site, "Open a replay").click()
    expect_standstill(site, 3)
    site.keyboard.press("p")
    site.evaluate("""() => {
        Object.defineProperty(document, "hidden", { value: true });
        document.dispatchEvent(new Event("visibilitychange"));
    }""")
    expect_standstill(site, 3)
    site.reload()
    expect_standstill(site, 3)
    assert moves_of(saved(site)) == "EEE"


def test_a_person_goes_straight_on_after_a_reload(site):
    play_from(site, FIELD, seat1="beginner", pace="Real time")
    site.keyboard.press("ArrowUp")
    count_down(site)
    expect_step(site, 1)
    site.reload()
    button(site, "Resume").click()
    count_down(site)
    expect_step(site, 2)
    assert moves_of(saved(site)) == "NN"


def test_two_turns_within_one_step_are_both_played_for_each_person(site):
    play_from(site, FIELD, pace="Real time")
    count_down(site)
    expect_step(site, 1)
    for key in ("ArrowUp", "ArrowUp", "S", "ArrowRight", "a"):
        site.keyboard.press(key)
    for step in (2, 3, 4):
        site.clock.run_for(PACE_MS)
        expect_step(site, step)
    assert [moves_of(saved(site), seat) for seat in (0, 1)] == ["ENEE", "WSWW"]


def test_four_people_steer_with_keys_of_their_own(site):
    play_from(site, on_map("     ", " 1 2 ", "     ", " 3 4 ", "     "), pace="Real time")
    expect(site.locator("#pad .row")).to_contain_text(["↑", "↑ W", "↑ I", "↑ T"])
    for key in ("g", "j", "d", "ArrowUp"):
        site.keyboard.press(key)
    count_down(site)
    expect_step(site, 1)
    assert [moves_of(saved(site), seat) for seat in range(4)] == [*"NEWS"]


def test_a_map_from_a_file(site):
    text = "8 5\r\n  1   ##\r\n########\r\n2\r\n\r\n\r\n".encode("utf-16")
    file = {"name": MARKUP, "mimeType": "text/plain", "buffer": text}
    site.locator("#map-file").set_input_files(file)
    expect(site.locator("select[name=map] :checked")).to_have_text(MARKUP)
    start(site, seat1="beginner", pace="Real time")
    expect(site.locator(".seats h3")).to_have_text(f"tron · {MARKUP}")
    site.keyboard.press("ArrowLeft")
    count_down(site)
    for step in (1, 2, 3):
        expect_step(site, step)
        site.clock.run_for(PACE_MS)
    expect(site.locator(".result")).to_have_text(["lost", "won"])
