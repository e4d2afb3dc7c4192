"""All that people type reads the same, however their editor saved it."""

import io
import os
from pathlib import Path

import pytest

import tron_agents
from tron_agents._external.agent import answers
from tron_env import InputError, Map
from tron_env._util.errors import InputWarning
from tron_env._util.files import decode_lines, write_new
from tron_env._util.settings import parse_settings, split_settings
from tron_train._config import load


def crlf(text):
    return text.replace("\n", "\r\n")


SAVINGS = {
    "crlf": lambda text: crlf(text).encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: crlf(text).encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-le"),
    "utf-16, big end first": lambda text: text.encode("utf-16-be"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text[:-1].encode(),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "stripped": lambda text: "\n".join(map(str.rstrip, text.split("\n"))).encode(),
    "spaces added": lambda text: text.replace("\n", "  \n").encode(),
}


def games(file):
    return [(one.start, one.moves, one.agents) for one in tron_agents.load_replays(file)]


def bot(protocol):
    def read(file):
        stdin = io.BufferedReader(io.BytesIO(file.read_bytes()))
        return list(answers(tron_agents.make("rules"), protocol, decode_lines(stdin), 0))

    return read


KINDS = {
    "walled map": (lambda file: Map.load(file).rows, "5 4\n#####\n#1  #\n#  2#\n#####\n"),
    "open map": (lambda file: Map.load(file).rows, "4 4\n    \n1 # \n   2\n    \n"),
    "recipe": (
        lambda file: load.load(load.read(file), {}).to_json(),
        '# é\nseed = 3\n[env]\nmap = "room:9x9"\n[ppo]\nepochs = 5\n',
    ),
    "move list": (games, "# a game\n1. e3, h7\n2. f5, g6\nresign\n"),
    "2010 record": (games, "+OK|5 2|1   2\n  #  \n|ann|zoé|EWEW|D|+OK\n"),
    "2010 protocol": (bot("2010"), "4 2\n1   \n   2\n4 2\n#1  \n  2#\n"),
    "codingame protocol": (bot("codingame"), "2 0\n0 0 0 0\n5 5 5 5\n2 0\n0 0 1 0\n5 5 5 6\n"),
}


@pytest.fixture
def file(tmp_path):
    (tmp_path / "mes données").mkdir()
    return tmp_path / "mes données/à lire.txt"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_it_reads_as_the_clean_one(kind, saving, file):
    read, text = KINDS[kind]
    file.write_bytes(text.encode())
    clean = read(file)
    file.write_bytes(SAVINGS[saving](text))
    assert clean and read(file) == clean


@pytest.mark.parametrize("kind", KINDS)
def test_another_encoding_is_named_with_its_line(kind, file):
    read, text = KINDS[kind]
    file.write_bytes(text.encode().replace(b"\n", "\né".encode("latin-1"), 1))
    with pytest.raises(InputError, match="line 2 is not UTF-8 or UTF-16 text; save it as"):
        read(file)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_line_is_read_without_waiting_for_more(encoding):
    source, sink = os.pipe()
    os.set_blocking(source, False)  # Waiting fails, and does not hang.
    with os.fdopen(source, "rb") as stream, os.fdopen(sink, "wb", buffering=0) as referee:
        referee.write("é\n".encode(encoding))
        lines = decode_lines(stream)
        assert next(lines) == "é\n"
        referee.write("2 0\n".encode(encoding).removeprefix(b"\xff\xfe"))
        assert next(lines) == "2 0\n"


def test_a_bad_byte_deep_in_a_file_is_named_with_its_line():
    stream = io.BufferedReader(io.BytesIO(b"some text\n" * 5000 + b"\xe9\n"))
    with pytest.raises(InputError, match="line 5001 "):
        list(decode_lines(stream))


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        ("walled map", "5 4", "4 5", "swap the two"),
        ("open map", "#", "x", "line 3, column 3"),
        ("recipe", "= 5", "5", "line 6"),
        ("move list", "g6", "e3", "line 3"),
        ("2010 record", "5 2", "2 5", "swap the two"),
        ("2010 record", "EWEW", "EWEX", "line 3"),
        ("2010 protocol", "4 2\n1   \n   2", "2 4\n1  #\n# 2#", "swap the two"),
        ("2010 protocol", "  2#", "  2x", "line 6, column 4"),
        ("codingame protocol", "5 5 5 6", "5 5 5", "line 6: expected X0 Y0 X1 Y1"),
        ("codingame protocol", "5 5 5 6", "5 5 0 0", "line 4: the seats 0 and 1 are both on"),
    ],
)
def test_a_mistake_is_named(kind, old, new, message, file):
    read, text = KINDS[kind]
    file.write_text(text.replace(old, new), "utf-16")
    with pytest.raises(InputError, match=message):
        read(file)


@pytest.mark.parametrize("hard_links", [True, False])
def test_a_new_file_never_replaces_one_that_appeared(tmp_path, monkeypatch, hard_links):
    def unsupported(path, target):
        raise PermissionError

    def slow_data():
        (tmp_path / "b.txt").write_text("theirs")
        yield b"ours"

    if not hard_links:
        monkeypatch.setattr(Path, "hardlink_to", unsupported)
    assert write_new(tmp_path / "b-2.txt", b"first") == tmp_path / "b-2.txt"
    with pytest.warns(InputWarning, match="saved as .*b-3.txt"):
        assert write_new(tmp_path / "b.txt", slow_data()) == tmp_path / "b-3.txt"
    found = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert found == {"b.txt": "theirs", "b-2.txt": "first", "b-3.txt": "ours"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" ", {}),
        ('a="x, y=z", b=[1, 2],c=it"s', {"a": "x, y=z", "b": [1, 2], "c": 'it"s'}),
        (r'a="C:\my maps",b="7"', {"a": r"C:\my maps", "b": "7"}),
        (
            "a=1e4,b=2.5E3,c=1e-3,d=2.0,e=.5",
            {"a": 10000, "b": 2500, "c": 0.001, "d": 2.0, "e": 0.5},
        ),
    ],
)
def test_settings(text, expected):
    assert repr(parse_settings(split_settings(text))) == repr(expected)
