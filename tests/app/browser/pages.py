"""What the tests do on the pages."""

import re
import time

import numpy as np
from playwright.sync_api import expect

import tron_agents
import tron_env
from tron_agents._replays.replay import to_lines

MARKUP = "<img src=x onerror=alert(1)></script>"
PHONE = {"width": 390, "height": 664}
# Each visible text outside the board: itself, its size, its colour and that behind it.
_TEXTS = """() => [...document.querySelectorAll("body :not(.board *, :disabled, option)")]
    .filter((one) => one.checkVisibility())
    .filter((one) => one.placeholder
        || [...one.childNodes].some((n) => n.nodeType === 3 && /\\w/.test(n.data)))
    .map((one) => {
        const style = getComputedStyle(one, one.placeholder && "::placeholder");
        const matrix = one.getScreenCTM?.();
        let behind = one;
        const paint = () => getComputedStyle(behind).backgroundColor;
        while (paint().startsWith("rgba")) behind = behind.parentElement;
        const size = parseFloat(style.fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1);
        const text = one.placeholder ?? one.textContent;
        return [text, size, matrix ? style.fill : style.color, paint()];
    })"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_bot(file, body):
    file.write_text(f"import os, pathlib, time, tron_agents\nclass Bot(tron_agents.Agent):{body}")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def expect_step(page, step, last=None):
    expect(page.locator("output")).to_have_text(f"{step} / {step if last is None else last}")


def send_form(page, **choices):
    """Fill in the form by the labels of its lists, and send it."""
    for name, label in choices.items():
        page.locator(f"select[name={name}]").select_option(label=label)
    page.locator("#start").click()


def start(page, **choices):
    send_form(page, **choices)
    expect(page.locator(".board")).to_be_visible()


def type_move(page, text):
    page.get_by_label("Move", exact=True).fill(text)
    page.keyboard.press("Enter")


def open_file(page, text, name="game.jsonl"):
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("#replay-file").set_input_files(file)


def on_map(*rows):
    return tron_env.new_position(map=tron_env.Map(list(rows)))


def play_from(page, position, **choices):
    """Open a position as an unfinished game, and play on."""
    names = ("person",) * position.players
    replay = tron_agents.Replay(position, names, 0, (), unfinished=True)
    open_file(page, "".join(to_lines([replay])))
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


def expect_legible(page):
    """Every text has a contrast of 4.5:1 in both colour schemes, and is at least 11 px high."""
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        texts = page.evaluate(_TEXTS)
        assert len(texts) > 10
        for text, size, *colours in texts:
            dark, light = sorted(map(_luminance, colours))
            assert (light + 0.05) / (dark + 0.05) >= 4.5, (text, colours)
            assert size >= 11, text


def _luminance(colour):
    """As WCAG 2 defines it, of "rgb(R, G, B)"."""
    rgb = np.array(re.findall(r"[\d.]+", colour)[:3], float) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return linear @ [0.2126, 0.7152, 0.0722]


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
