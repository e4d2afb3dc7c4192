"""A user's bot that fails, hangs, crashes or is edited, and agents that cannot play."""

import re

import psutil
from playwright.sync_api import expect

import tron_agents
from tests.app.browser.pages import (
    button,
    expect_step,
    marked_points,
    moves_of,
    on_map,
    open_file,
    play_from,
    saved,
    send_form,
    start,
    wait_for,
    write_bot,
)
from tron_agents._replays.replay import to_lines

FIELD = on_map("       ", "       ", "1     2", "       ", "       ")
FLAG = re.compile(r"--\w|\w=|; (set|use) ")


def test_a_bots_error_is_shown_with_its_line_and_its_traceback_is_printed(site, home):
    play_from(site, FIELD, seat1="py:raises.py")
    site.keyboard.press("ArrowUp")
    error = "ZeroDivisionError: division by zero (raises.py, line 4)"
    expect(site.locator(".outcome")).to_contain_text(f"forfeited by a fault: {error}")
    assert marked_points(site, ".ending") == [[6.5, 2.5]]
    assert 'raises.py", line 4, in act\n    return 1 / 0' in (home / "terminal").read_text()
    assert saved(site).faults == ((1, error),)
    button(site, "Undo").click()
    expect_step(site, 0)
    assert saved(site).faults == ()


def test_an_error_in_on_end_is_only_a_warning(site):
    play_from(site, FIELD, seat1="py:rude.py")
    site.keyboard.press("ArrowLeft")
    expect(site.locator("#warnings")).to_contain_text("KeyError: 'goodbye' (rude.py, line 7)")
    expect(site.locator(".result")).to_have_text(["lost", "won"])
    expect(site.locator("main")).not_to_contain_text("fault")
    assert saved(site).faults == ()


def test_each_new_game_plays_the_bots_file_as_it_is_now(site, home):
    bot = home / "edited.py"
    write_bot(bot, "pass\nundefined")
    send_form(site, seat1="py:edited.py")
    expect(site.locator("#error")).to_contain_text(re.compile(r"NameError.*edited.py, line 3"))
    write_bot(bot, "\n    def __init__(self):\n        raise KeyError(7)")
    send_form(site)
    expect(site.locator("#error")).to_contain_text("KeyError: 7 (edited.py, line 4)")
    write_bot(bot, "\n    def act(self, *_):\n        return helper.WAY\nimport helper")
    for way in (0, 2):
        (home / "helper.py").write_text(f"WAY = {way}")
        start(site)
        site.keyboard.press("ArrowDown")
        expect_step(site, 1)
        assert moves_of(saved(site), 1) == "NESW"[way]
        button(site, "New game").click()


def test_a_bot_that_hangs_or_crashes_holds_up_no_new_game(site, home):
    hang = """
    def {}(self, *_):
        pathlib.Path(f"pid-{{os.getpid()}}").touch()
        sum(range(10**18))  # It holds the GIL.
"""

    def hanging_process():
        wait_for(lambda: any(home.glob("pid-*")))
        (file,) = home.glob("pid-*")
        file.unlink()
        return psutil.Process(int(file.name.removeprefix("pid-")))

    write_bot(home / "edited.py", hang.format("act"))
    start(site, seat1="py:edited.py")
    site.keyboard.press("ArrowDown")
    in_a_move = hanging_process()
    write_bot(home / "edited.py", hang.format("on_start"))
    site.reload()
    at_the_start = hanging_process()
    write_bot(home / "edited.py", "\n    def act(self, *_):\n        os._exit(1)")
    start(site, seat1="py:edited.py")
    site.keyboard.press("ArrowDown")
    expect(site.locator("#error")).to_contain_text("This game's process ended")
    button(site, "New game").click()
    start(site, seat1="random")
    site.keyboard.press("ArrowDown")
    expect_step(site, 1)
    wait_for(lambda: not in_a_move.is_running() and not at_the_start.is_running())


def test_a_fault_stays_with_its_bot_when_others_play_on(site):
    position = on_map("1   ", "2   ", "3   ", "4   ")
    names = "person", "py:gone.py", "random", "person"
    faults = ((1, "KeyError: 7"),)
    replay = tron_agents.Replay(position, names, 0, ((1, -1, 1, 1),), faults, unfinished=True)
    open_file(site, "".join(to_lines([replay])))
    button(site, "Play on").click()
    expect(site.get_by_label("Seat 2")).to_be_disabled()
    start(site, seat2="person", seat3="random")
    site.reload()
    expect(site.locator(".outcome")).to_contain_text("Seat 2 (py:gone.py) forfeited by a fault")
    expect(site.locator("#pad .badge")).to_have_text(["1", "3"])
    expect(button(site, "Undo")).to_be_disabled()
    replay = saved(site)
    assert (replay.agents, replay.faults) == (("person", "py:gone.py", "person", "random"), faults)


def test_the_form_refuses_what_cannot_be_played_and_advises_no_flag(site):
    def expect_refusal(cause):
        expect(site.locator("#error")).to_contain_text(cause)
        expect(site.locator("#error")).not_to_contain_text(FLAG)
        expect(site.locator("#setup")).to_be_visible()

    send_form(site, players="2 against 2", seat1="nash", seat2="random", seat3="random")
    expect_refusal("two players")
    file = {"name": "two.txt", "mimeType": "text/plain", "buffer": b"5 1\n1   2\n"}
    site.locator("#map-file").set_input_files(file)
    expect(site.locator("select[name=map] :checked")).to_have_text("two.txt")
    send_form(site, seat1="random")
    expect_refusal("the map has 2 starts for 4 players")
    open_file(site, "hello", "notes.txt")
    expect_refusal("notes.txt: not a replay file")
