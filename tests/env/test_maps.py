import itertools
from pathlib import Path

import numpy as np
import pytest

import tron_env
from tests import reference
from tron_env import InputError, Map
from tron_env._util.errors import InputWarning

WALLED = "5 4\n#####\n#1  #\n#  2#\n#####\n"


@pytest.mark.parametrize("text", [WALLED, "4 4\n    \n1 # \n   2\n    \n"])
def test_a_map_reads_the_same_with_and_without_its_header(text):
    assert Map.from_text(text).to_text() == text
    assert Map.from_text(text.partition("\n")[2]).to_text() == text


def test_a_first_row_with_two_starts_is_no_header():
    assert Map.from_text("1  2\n #  \n").rows == ("1  2", " #  ")
    assert Map.from_text("3 4\n###\n#1#\n#2#\n###\n").height == 4


@pytest.mark.parametrize("rows", [("1  ", "   ", "  2", "   "), (" ", " "), ("   ",) * 4])
def test_a_header_that_looks_like_starts_is_a_header_though_the_last_rows_are_free(rows):
    assert Map.from_text(Map(rows).to_text()).rows == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (WALLED.replace("5 4", "4 5"), "swap the two"),
        (WALLED.replace("5 4", "5 5"), "4 rows follow"),
        (WALLED.replace("5 4", "5 3"), "4 rows follow"),
        (WALLED.replace("#1  #", "#1   #"), "line 3 has 6 cells"),
        (WALLED.replace("#1  #", "#1\t #"), r"line 3, column 3: '\\t'"),
        (WALLED.replace("2", "1"), "the starts are 1, 1"),
        (WALLED.replace("2", "3"), "the starts are 1, 3"),
        ("####\n#12#\n###\n", "line 3 has 3 cells"),
        ("65 2\n1\n2\n", "1 to 64"),
        ("999999999 999999999\n", "1 to 64"),
    ],
)
def test_a_malformed_map_names_its_file_and_cause(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(InputError, match=f"bad.txt.*{message}"):
        tron_env.new_position(map=tmp_path / "bad.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"map": "rom:15x15"}, "did you mean 'room:15x15'"),
        ({"map": "room:15"}, "WIDTHxHEIGHT"),
        ({"map": "room:3x3"}, "too few free cells"),
        ({"map": "room:3x9", "players": 4}, "no symmetry"),
        ({"map": "generated:size=30-20"}, "greatest size"),
        ({"map": f"generated:size=0x{'f' * 5000}"}, "write the size as"),
        ({"map": "generated:stile=bars"}, "did you mean 'style'"),
        ({"map": "generated", "starts": "map"}, "no starts"),
        ({"map": Map(["1 2"]), "players": 3}, "2 starts for 3"),
        ({"map": 7}, "must be a file"),
        ({"players": 5}, "from 2 to 4"),
        ({"player": 2}, "did you mean 'players'"),
        ({"starts": "symetric"}, "did you mean 'symmetric'"),
        ({"pad_to": (10, 20)}, "height in pad_to"),
        ({"game": "codinggame"}, "did you mean 'codingame'"),
        ({"seed": -1}, "seed"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        tron_env.new_position(**options)


def test_a_folder_is_drawn_from_and_padded(tmp_path):
    (tmp_path / "a.txt").write_text(WALLED)
    (tmp_path / "B.TXT").write_text("1\n \n \n \n \n2\n")
    (tmp_path / "COPYING").write_text("Permission is granted.\n")
    (tmp_path / "notes.txt").write_text("Two maps.\n")
    env = tron_env.BatchEnv(40, map=tmp_path, seed=0)
    obs = env.reset().observation
    assert obs.shape == (40, 2, 3, 6, 5)
    names = np.array([env.position(i).map_name for i in range(40)])
    assert set(names) == {"a.txt", "B.TXT"}
    assert obs[names == "a.txt", 0, 0, 4:].all()
    assert obs[names == "B.TXT", 0, 0, :, 1:].all()
    assert tron_env.BatchEnv(1, map=tmp_path, pad_to=(9, 8)).observation_space.shape == (3, 9, 8)


def maps_in(folder):
    env = tron_env.BatchEnv(40, map=folder, seed=0)
    env.reset()
    return {one.map_name for one in env.states()}


def test_a_folder_may_hold_other_files_in_any_encoding(tmp_path):
    (tmp_path / "a.txt").write_text(WALLED)
    (tmp_path / "tabs.txt").write_text(WALLED[4:].replace("\n", "\t\n"))
    (tmp_path / "README.txt").write_text("# Maps\nBy René\n-------\n", "cp1252")
    (tmp_path / "VERSION").write_text("1.0.2\n")
    (tmp_path / "a.png").write_bytes(np.random.default_rng(0).bytes(3000))
    assert maps_in(tmp_path) == {"a.txt", "tabs.txt"}


@pytest.mark.parametrize(
    "text",
    [
        WALLED[4:].replace(" ", "."),
        "1..\n..2\n",
        f"My map\n{WALLED}",
        "####\n#AB#\n####\n",
        "####\n#12é\n####\n",
    ],
)
def test_a_broken_map_in_a_folder_is_named(tmp_path, text):
    (tmp_path / "a.txt").write_text(WALLED)
    (tmp_path / "b.txt").write_text(text, "cp1252")
    with pytest.raises(InputError, match=r"b\.txt: line \d"):
        maps_in(tmp_path)


def test_maps_that_a_folder_skips_are_named(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("a.txt", "b.tron", "more/c.txt"):
        (tmp_path / name).write_text(WALLED)
    with pytest.warns(InputWarning, match="skipped b.tron, more/;"):
        assert maps_in(tmp_path) == {"a.txt"}


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.txt").write_text(WALLED)
    assert Map.load("~/a.txt") == Map.load(Path("~/a.txt")) == Map.from_text(WALLED)
    assert maps_in("~") == maps_in([Path("~/a.txt")]) == {"a.txt"}


def test_every_shared_map_loads(shared):
    files = sorted((shared / "maps").rglob("*.txt"))
    assert len(files) == 23 + 80 + 60 + 2
    for file in files:
        assert tron_env.new_position(map=file).players == (4 if file.name == "maze.txt" else 2)


def is_fair(start):
    """Whether for each seat some symmetry of the walls puts it where seat 0 is."""
    blocked, *heads = start.observe(0)
    floor = (1 - blocked) + sum(heads)
    rows, columns = np.nonzero(floor)
    box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]

    def images(grid):
        return [np.rot90(side, k) for side in (grid[box], grid[box].T) for k in range(4)]

    kept = [np.array_equal(image, floor[box]) for image in images(floor)]
    pairs = [list(zip(kept, images(head), strict=True)) for head in heads]
    return all(any(k and np.array_equal(i, heads[0][box]) for k, i in one) for one in pairs)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_symmetric_starts_are_fair_and_varied(players):
    starts = {tron_env.new_position(map="room:9x8", players=players, seed=s) for s in range(60)}
    assert len(starts) > 25
    assert all(map(is_fair, starts))
    scattered = [tron_env.new_position(players=players, starts="random", seed=s) for s in range(9)]
    assert not all(map(is_fair, scattered))


@pytest.mark.parametrize("players", [2, 4])
def test_generated_maps_are_fair_connected_and_in_range(players):
    styles = ["", ",style=scatter", ",style=bars", ",style=blocks", ",style=caves", ",style=empty"]
    for style, seed in itertools.product(styles, range(25)):
        start = tron_env.new_position(map=f"generated:size=7-16{style}", players=players, seed=seed)
        plain = reference.Tron(start)
        assert is_fair(start)
        assert set(reference.distances(plain.floor, plain.heads[0])) == plain.floor
        assert all(0 < x < 15 and 0 < y < 15 for x, y in plain.floor)
