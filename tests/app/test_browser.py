"""The pages, in a real Chromium, and the server's guards."""

import base64
import contextlib
import gzip
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import tron_agents
import tron_env
from tron_app._viewer.commentary import commentary
from tron_app._viewer.frames import frames_of
from tron_app._web.server import MAX_REQUEST_BYTES, MAX_TABS
from tron_env._core.position import drawing_of

NAME = "<img src=x onerror=alert(1)></script>"
SLOW_BOT = """
import pathlib, time, tron_agents

class Slow(tron_agents.Agent):
    def act(self, position, seat):
        pathlib.Path("thinking").touch()
        while pathlib.Path("thinking").exists():
            time.sleep(0.01)
        return 1 / 0

    def on_end(self, position):
        pathlib.Path("freed").touch()
"""
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=120_000)  # A bot's first move may compile.


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    (folder / "slow.py").write_text(SLOW_BOT)
    return folder


@pytest.fixture(scope="module")
def address(home):
    specs = "py:slow.py", "uct:ms=3600000"
    command = [sys.executable, "-m", "tron_app", "play", *specs, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=home, stderr=subprocess.PIPE, text=True) as server:
        yield re.search(r"http://127\.0\.0\.1:\d+/", server.stderr.readline())[0]
        server.terminate()
        assert "Traceback" not in server.stderr.read()


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    if not path and not os.environ.get("CI"):
        pytest.skip("no chromium on PATH or in CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("dialog", problems.append)
    page.on("request", lambda r: re.match("file|blob|data|http://127", r.url) or problems.append(r))
    yield page
    page.close()
    assert problems == []


def begin(page, address, **choices):
    page.goto(address)
    for name, label in choices.items():
        page.locator(f"select[name={name}]").select_option(label=label)
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".board")).to_be_visible()


def test_tron_by_keys_with_a_hint_undo_analysis_and_a_saved_file(page, address):
    begin(page, address, seat1="beginner")
    page.get_by_role("button", name="Hint").click()
    expect(page.locator(".notes")).to_contain_text(re.compile(r"policy.*%.*Expects"))
    page.keyboard.press("ArrowUp")
    expect(page.locator("output")).to_have_text("1 / 1")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("output")).to_have_text("0 / 0")
    for step in range(1, 15):
        page.keyboard.press("ArrowUp")
        expect(page.locator("output")).to_have_text(f"{step} / {step}")
        if page.locator(".result").count():
            break
    expect(page.locator("#status")).to_have_text("The game is over.")
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".graph")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    (replay,) = tron_agents.load_replays(download.value.path())
    assert (replay.agents, [ours for ours, _ in replay.moves]) == (
        ("person", "beginner"),
        [0] * step,
    )
    page.locator("#replay-file").set_input_files(download.value.path())
    expect(page.locator("output")).to_have_text(f"0 / {step}")


def test_real_time_on_a_map_from_a_file(page, address):
    page.goto(address)
    text = "8 5\r\n1     #\r\n########\r\n2\r\n\r\n\r\n".encode("utf-16")
    page.locator("#map-file").set_input_files(
        {"name": NAME, "mimeType": "text/plain", "buffer": text}
    )
    page.locator("select[name=seat1]").select_option(label="beginner")
    page.locator("select[name=pace]").select_option(label="Real time, fast")
    page.get_by_role("button", name="Start").click()
    expect(page.locator("h3")).to_have_text(f"tron · {NAME}")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".result")).to_have_text(["lost", "won"])
    expect(page.locator("output")).to_have_text("6 / 6")


@pytest.mark.parametrize("game", ["yinsh", "paper-hockey", "codingame", "pile"])
def test_each_game_is_clicked_to_its_end(page, address, game):
    page.clock.install()
    small = {"map": "room:15x15"} if game == "codingame" else {}
    begin(page, address, game=game, seat1="random", **small)
    deadline = time.monotonic() + 120
    while (status := page.locator("#status").inner_text()) != "The game is over.":
        assert time.monotonic() < deadline
        page.clock.run_for(400)
        if page.locator(".target").count():
            page.locator(".target").last.click()
        elif "Your turn" in status:
            page.locator("#choices button").first.click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save").click()
    (replay,) = tron_agents.load_replays(download.value.path())
    words = {1: "won", 0: "draw", -1: "lost"}
    expect(page.locator(".result")).to_have_text([words[value] for value in replay.end.returns])
    assert not any(-1 in step for step in replay.moves)


def test_a_replay_file_steps_offline_and_keeps_names_as_text(page, tron, tmp_path):
    agent = tron_agents.make("expert")
    agent.name = NAME
    tron_agents.match(agent, "hugger", games=2, save=tmp_path / "games")
    tron("replay", "games", "--html", "games.html")
    replay = next(tron_agents.load_replays(tmp_path / "games"))
    steps, counter = len(replay.moves), page.locator("output")
    page.goto((tmp_path / "games.html").as_uri())
    expect(page.locator(".name").first).to_have_text(NAME)
    for key, step in [("End", steps), ("ArrowLeft", steps - 1), ("Home", 0), ("ArrowRight", 1)]:
        page.keyboard.press(key)
        expect(counter).to_have_text(f"{step} / {steps}")
        drawn = page.locator(".board > g").first.locator("*").count()
        assert drawn == len(drawing_of(list(replay.positions())[step]).shapes)
    page.get_by_label("Territory").check()
    expect(page.locator(".board path")).to_have_count(2)
    lost = page.get_by_role("button", name=re.compile("Seat 2 lost it"))
    lost.click()
    expect(counter).to_have_text(f"{lost.inner_text().split()[-1]} / {steps}")
    page.get_by_label("Step", exact=True).fill(f"{steps - 2}")
    page.get_by_role("button", name="Play").click()
    expect(counter).to_have_text(f"{steps} / {steps}")
    (tmp_path / "notebook.html").write_text(replay._repr_html_(), "utf-8-sig")
    page.goto((tmp_path / "notebook.html").as_uri())
    expect(page.frame_locator("iframe").locator("output")).to_have_text(f"0 / {steps}")


def test_a_cell_of_the_cross_table_leads_to_its_games(page, tron, tmp_path):
    tron("tournament", "random", "greedy", "hugger", "--games", 40, "--out", ".")
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".gallery option")).to_have_count(120)
    page.locator("#cell-0-2").click()
    expect(page.locator(".gallery option")).to_have_count(40)
    assert sorted(page.locator(".name").all_inner_texts()) == ["greedy", "random"]


def test_the_losing_move_is_marked():
    start = tron_env.new_position(map=tron_env.Map(["  1     #2    "]))
    replay = tron_agents.Replay(start, ("a", "b"), 0, ((3, 1),) * 3)
    analysis = commentary(list(replay.positions()), tron_agents.make("expert"), None)
    assert analysis["lost"] == {"seat": 0, "step": 0}


def test_frames_add_up_to_each_drawing():
    for game in ("codingame", "yinsh", "paper-hockey"):
        replay, shapes = tron_agents.match("random", "random", game=game, games=2).replays[0], []
        for frame, now in zip(frames_of(replay)["frames"], replay.positions(), strict=True):
            shapes = [shape for k, shape in enumerate(shapes) if k not in frame["drop"]]
            for place, shape in frame["add"]:
                shapes.insert(place, shape)
            assert shapes == [shape.svg() for shape in drawing_of(now).shapes]


def test_a_thousand_moves_on_50x50_fit_in_a_megabyte(tron, tmp_path):
    start = tron_env.new_position(
        map=tron_env.Map(["1" + " " * 49, *[" " * 50] * 48, " " * 49 + "2"])
    )
    ways = ([1] * 49 + [2] + [3] * 49 + [2]) * 10 + [0]
    replay = tron_agents.Replay(start, ("a", "b"), 0, tuple((way, way ^ 2) for way in ways))
    tron_agents.save_replays(tmp_path / "game", [replay])
    tron("replay", "game", "--html", "long.html", "--analyst", "alphabeta:nodes=500")
    packed = re.search(r'"([\w+/=]{1000,})"', (tmp_path / "long.html").read_text())[1]
    assert len(json.loads(gzip.decompress(base64.b64decode(packed)))[0]["frames"]) > 1000
    assert (tmp_path / "long.html").stat().st_size < 1e6


@contextlib.contextmanager
def tab(address, **settings):
    def ask(**request):
        link.send(json.dumps(request))
        return json.loads(link.recv(120))

    with connect(f"ws{address[4:]}game", proxy=None, **settings) as link:
        ask.link, ask.greeting = link, json.loads(link.recv(10))
        yield ask


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_foreign_host_or_origin_is_refused(address):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for headers in ({"Host": "example.org"}, {"Origin": "http://example.org"}):
        with pytest.raises(urllib.error.HTTPError, match="403") as refusal:
            opener.open(urllib.request.Request(address, headers=headers))
        refusal.value.close()
    for origin in ("http://example.org", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"), tab(address, origin=origin):
            pass


def test_the_page_can_name_no_file_or_program(address, home):
    (home / "secret.txt").write_text("3 1\n1 2\n")
    assert tron_env.new_position(map=home / "secret.txt").players == 2
    with tab(address) as ask:
        for wrong in (
            {"seats": [0, "exec:touch hacked"]},
            {"seats": [0, 99]},
            {"map": "secret.txt"},
            {"options": {"map": "secret.txt"}},
            {"options": {"map": 1}},
            {"name": "secret.txt", "text": "secret.txt"},
            {"type": "open", "name": "secret.txt"},
            {"type": "close"},
        ):
            assert ask(**{"type": "new", "seats": [0, 0], **wrong}).keys() == {"error"}
        assert "film" in ask(type="new", seats=[0, 0])
        assert "whole number" in ask(type="step", actions={"0": 1})["error"]
        with pytest.raises(ConnectionClosed):
            ask(type="open", text="x" * MAX_REQUEST_BYTES)


def test_a_search_blocks_no_other_tab_and_a_closed_tab_frees_its_game(address, home):
    with tab(address) as slow, tab(address) as other:
        slow(type="new", seats=[1, 3])
        slow.link.send(json.dumps({"type": "step"}))
        wait_for((home / "thinking").exists)
        other(type="new", seats=[1, 3])
        assert not (home / "freed").exists()
        other.link.close()
        wait_for((home / "freed").exists)
        (home / "thinking").unlink()
        assert "ZeroDivisionError" in json.loads(slow.link.recv(120))["turn"]["faults"][0]


def test_a_search_of_an_hour_is_cut_short(address):
    with tab(address) as ask:
        ask(type="new", seats=[2, 3])
        answer = ask(type="step")
        assert [name in "NESW" for _, name in answer["frame"]["moves"]] == [True, True]
        assert answer["turn"]["faults"] == []


def test_the_number_of_games_is_limited(address):
    with contextlib.ExitStack() as stack:
        greetings = [stack.enter_context(tab(address)).greeting for _ in range(MAX_TABS + 1)]
    assert "menu" in greetings[0]
    assert "close one" in greetings[-1]["error"]

    def has_room():
        with tab(address) as ask:
            return "menu" in ask.greeting

    wait_for(has_room)


def test_a_port_in_use_gets_a_message(tron):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            f"--port {port}: Address already in use"
            in tron("play", "--port", port, status=2).stderr
        )
