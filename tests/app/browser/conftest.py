"""One browser and one server for all the tests here."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.browser.pages import wait_for, write_bot

BOTS = {
    "slow.py": """
    def act(self, position, seat):
        pathlib.Path("thinking").touch()
        while pathlib.Path("thinking").exists():
            time.sleep(0.01)
        return position.action_mask(seat).argmax()

    def on_end(self, position):
        pathlib.Path("freed").touch()
""",
    "raises.py": """
    def act(self, position, seat):
        return 1 / 0
""",
    "rude.py": """
    def act(self, position, seat):
        return position.action_mask(seat).argmax()

    def on_end(self, position):
        raise KeyError("goodbye")
""",
    "edited.py": "pass",
}
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=120_000)  # A bot's first move may compile.


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    for name, body in BOTS.items():
        write_bot(folder / name, body)
    return folder


@pytest.fixture(scope="package")
def address(home):
    specs = "py:slow.py", "uct:ms=3600000", "py:raises.py", "py:rude.py", "py:edited.py"
    command = [sys.executable, "-m", "tron_app", "play", *specs, "--port", "0", "--no-browser"]
    terminal = home / "terminal"
    with terminal.open("w") as log, subprocess.Popen(command, cwd=home, stderr=log) as server:
        wait_for(lambda: "Ctrl-C" in terminal.read_text() or server.poll() is not None)
        yield re.search(r"http://127\.0\.0\.1:\d+/", terminal.read_text())[0]
        server.terminate()
    assert terminal.read_text().count("Traceback") == terminal.read_text().count("raised an error")


@pytest.fixture(scope="package")
def browser():
    """Firefox if FIREFOX has its path, and else Chromium.

    Firefox 157 works with playwright 1.64.1. Playwright 1.66 sends it a command that it lacks.
    """
    firefox = os.environ.get("FIREFOX")
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not firefox and not path and not os.environ.get("CI"):
        pytest.skip("no chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        if firefox:
            yield playwright.firefox.launch(executable_path=firefox, channel="moz-firefox")
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page = browser.new_context().new_page()
    problems = []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error))
    page.on("dialog", lambda dialog: problems.append(dialog))
    page.on("request", lambda r: re.match("file|blob|data|http://127", r.url) or problems.append(r))
    yield page
    page.context.close()
    assert problems == []


@pytest.fixture
def site(page, address):
    """The page of `tron play`."""
    page.goto(address)
    expect(page.locator("#setup")).to_be_visible()
    return page


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
