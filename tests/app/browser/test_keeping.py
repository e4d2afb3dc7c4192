"""A game is never lost: reloading, a new game, saving and playing on."""

from playwright.sync_api import expect

from tests.app.browser.pages import (
    button,
    download,
    expect_step,
    moves_of,
    on_map,
    open_file,
    play_from,
    saved,
    start,
)

FIELD = on_map("       ", "       ", "1     2", "       ", "       ")


def test_a_game_survives_a_reload_and_a_new_game(site):
    play_from(site, FIELD, seat1="beginner")
    site.keyboard.press("ArrowUp")
    expect_step(site, 1)
    site.reload()
    expect_step(site, 1)
    button(site, "New game").click()
    button(site, "Back to the game").click()
    site.keyboard.press("ArrowRight")
    expect_step(site, 2)
    button(site, "New game").click()
    start(site, seat1="random")
    expect_step(site, 0)
    button(site, "New game").click()
    site.get_by_role("button", name="tron: person vs beginner Unfinished. Step 2").click()
    expect_step(site, 2)
    site.keyboard.press("ArrowDown")
    expect_step(site, 3)
    replay = saved(site)
    assert (replay.start, replay.agents) == (FIELD, ("person", "beginner"))
    assert moves_of(replay) == "NES"


def test_a_saved_game_reads_as_unfinished_and_can_be_played_on(site, tron):
    play_from(site, FIELD, seat1="beginner")
    site.keyboard.press("ArrowUp")
    expect_step(site, 1)
    file = download(site)
    assert "unfinished" in tron("replay", file).stdout
    site.locator("#replay-file").set_input_files(file)
    expect(site.locator(".outcome")).to_have_text("The game is unfinished.")
    button(site, "Play on").click()
    start(site)
    site.keyboard.press("ArrowRight")
    expect_step(site, 2)
    replay = saved(site)
    assert (moves_of(replay), replay.agents) == ("NE", ("person", "beginner"))


def test_a_file_that_is_no_replay_leaves_the_game_as_it_was(site):
    play_from(site, FIELD, seat1="beginner")
    open_file(site, "hello", "notes.txt")
    expect(site.locator("#error")).to_contain_text("notes.txt: not a replay file")
    site.keyboard.press("ArrowUp")
    expect_step(site, 1)
    expect(site.locator("#error")).to_be_hidden()


def test_a_game_that_goes_two_ways_in_two_tabs_is_kept_twice(site):
    play_from(site, FIELD, seat1="beginner")
    with site.context.new_page() as other:
        other.goto(site.url)
        expect_step(other, 0)
        other.keyboard.press("ArrowLeft")
        expect(other.locator(".result")).to_have_text(["lost", "won"])
        finished = other.url
    site.keyboard.press("ArrowUp")
    expect_step(site, 1)
    assert site.url != finished
    button(site, "New game").click()
    expect(site.locator("#recent small")).to_contain_text(["Unfinished", "Seat 2 (beginner) won"])
