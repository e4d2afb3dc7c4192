"""What the tests do on the pages."""

import time

from playwright.sync_api import expect

import tron_agents
import tron_env
from tron_agents._core.replay import to_lines

MARKUP = "<img src=x onerror=alert(1)></script>"
PHONE = {"width": 390, "height": 664}


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_step(page, step, last=None):
    expect(page.locator("output")).to_have_text(f"{step} / {step if last is None else last}")


def start(page, **choices):
    """Fill in the form by the labels of its lists, and send it."""
    for name, label in choices.items():
        page.locator(f"select[name={name}]").select_option(label=label)
    page.locator("#start").click()
    expect(page.locator(".board")).to_be_visible()


def on_map(*rows):
    return tron_env.new_position(map=tron_env.Map(list(rows)))


def play_from(page, position, **choices):
    """Open a position as an unfinished game, and play on."""
    names = ("person",) * position.players
    text = "".join(to_lines([tron_agents.Replay(position, names, 0, (), unfinished=True)]))
    file = {"name": "game.jsonl", "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("#replay-file").set_input_files(file)
    button(page, "Play on").click()
    start(page, **choices)


def download(page):
    with page.expect_download() as started:
        button(page, "Save").click()
    return started.value.path()


def saved(page):
    (replay,) = tron_agents.load_replays(download(page))
    return replay


def moves_of(replay, seat=0):
    """In a simultaneous game."""
    return "".join(replay.start.name(step[seat]) for step in replay.moves)


def marked_points(page, selector):
    circles = page.locator(f"{selector} > :first-child")
    return circles.evaluate_all("all => all.map(c => ['cx', 'cy'].map(k => +c.getAttribute(k)))")


def expect_in_view(page, *selectors):
    for selector in selectors:
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99, timeout=5000)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def tab_order(page):
    """The name of each tab stop from the focus to the end of the page. Each must show its focus."""
    describe = """() => {
        const element = document.activeElement;
        if (element === document.body) return null;
        const name = element.ariaLabel || element.labels?.[0]?.innerText || element.innerText;
        return [name.trim(), getComputedStyle(element).outlineStyle];
    }"""
    names = []
    while True:
        page.keyboard.press("Tab")
        if (stop := page.evaluate(describe)) is None:
            return names
        assert stop[1] != "none", stop
        assert len(names) < 50, names
        names.append(stop[0])
