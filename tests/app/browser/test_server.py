"""The server's guards, and its requests as a program sends them."""

import contextlib
import json
import socket
import urllib.error
import urllib.request

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

import tron_env
from tests.app.browser.pages import wait_for
from tron_app._web.server import MAX_GAMES, MAX_REQUEST_BYTES

SLOW, UCT, RAISES, RUDE, EDITED, RANDOM = range(1, 7)  # in the menu


@contextlib.contextmanager
def tab(address, **settings):
    def ask(**request):
        link.send(json.dumps(request))
        return json.loads(link.recv(120))

    with connect(f"ws{address[4:]}game", proxy=None, **settings) as link:
        ask.link, ask.greeting = link, json.loads(link.recv(10))
        yield ask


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
        slow(type="new", seats=[SLOW, RAISES])
        slow.link.send(json.dumps({"type": "step"}))
        wait_for((home / "thinking").exists)
        (home / "freed").unlink(missing_ok=True)
        other(type="new", seats=[SLOW, RANDOM])
        assert not (home / "freed").exists()
        other.link.close()
        wait_for((home / "freed").exists)
        (home / "thinking").unlink()
        assert "ZeroDivisionError" in json.loads(slow.link.recv(120))["turn"]["faults"][0]


def test_a_search_of_an_hour_is_cut_short(address):
    with tab(address) as ask:
        ask(type="new", seats=[UCT, RANDOM])
        answer = ask(type="step")
        assert [name in "NESW" for _, name in answer["frame"]["moves"]] == [True, True]
        assert answer["turn"]["faults"] == []


def test_the_number_of_games_is_limited(address):
    with contextlib.ExitStack() as stack:
        greetings = [stack.enter_context(tab(address)).greeting for _ in range(MAX_GAMES + 1)]
    assert "menu" in greetings[0]
    assert "close one" in greetings[-1]["error"]

    def has_room():
        with tab(address) as ask:
            return "menu" in ask.greeting

    wait_for(has_room)


def test_a_port_in_use_gets_a_message(tron):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = tron("play", "--port", port, status=2).stderr
    assert f"--port {port}: Address already in use" in refusal
