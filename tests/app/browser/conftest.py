"""One Chromium and one server for all the tests here."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.app.browser.pages import wait_for
from tron_app._cli.commands import app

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
}
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=120_000)  # A bot's first move may compile.


@pytest.fixture(scope="package")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    for name, body in BOTS.items():
        header = "import pathlib, time, tron_agents\nclass Bot(tron_agents.Agent):"
        (folder / name).write_text(header + body)
    return folder


@pytest.fixture(scope="package")
def address(home):
    specs = "py:slow.py", "uct:ms=3600000", "py:raises.py", "py:rude.py"
    command = [sys.executable, "-m", "tron_app", "play", *specs, "--port", "0", "--no-browser"]
    terminal = home / "terminal"
    with terminal.open("w") as log, subprocess.Popen(command, cwd=home, stderr=log) as server:
        wait_for(lambda: "Ctrl-C" in terminal.read_text() or server.poll() is not None)
        yield re.search(r"http://127\.0\.0\.1:\d+/", terminal.read_text())[0]
        server.terminate()
    assert terminal.read_text().count("Traceback") == terminal.read_text().count("raised an error")


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("no chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    problems = []
    page.set_default_timeout(120_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("request", lambda r: re.match("file|blob|data|http://127", r.url) or problems.append(r))
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def site(page, address):
    """The page of `tron play`."""
    page.goto(address)
    expect(page.locator("#setup")).to_be_visible()
    return page


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs a command in this process and a folder of its own. Returns all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tron_app._output.reserve_stdout", lambda: None)
    monkeypatch.setattr("os._exit", os._exit)  # Commands replace it.

    def command(*args):
        monkeypatch.setattr("tron_app._output._results", sys.stdout)
        app(list(map(str, args)), standalone_mode=False)
        return "".join(capfd.readouterr())

    return command
