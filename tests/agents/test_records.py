import pytest

import tron_agents
from tron_env import InputError


def record(moves="EWEW", result="D", first="ann"):
    return f"+OK|5 1|1   2\n|{first}|bob|{moves}|{result}|+OK\n"


def load(tmp_path, text):
    (tmp_path / "games").write_text(text, "utf-8")
    return list(tron_agents.load_replays(tmp_path / "games"))


@pytest.mark.parametrize(
    ("moves", "result", "returns"),
    [("EW", "1", (1, -1)), ("EWE", "1", (1, -1)), ("", "2", (-1, 1)), ("EW", "d", (0, 0))],
)
def test_a_record_may_end_in_a_forfeit(tmp_path, moves, result, returns):
    (replay,) = load(tmp_path, record(moves, result))
    assert (len(replay.moves), replay.end.returns) == (len(moves) // 2 + 1, returns)
    tron_agents.save_replays(tmp_path / "again", [replay])
    assert list(tron_agents.load_replays(tmp_path / "again")) == [replay]


@pytest.mark.parametrize("ending", ["|D|+OK\n", "|D|+OK", "|+OK\n\n\ufeff", "\n"])
def test_records_joined_end_to_end(tmp_path, ending):
    text = "".join(record(first=name).replace("|D|+OK\n", ending) for name in "xyz")
    assert [replay.agents[0] for replay in load(tmp_path, text)] == list("xyz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (record("EW", ""), "stops after step 1"),
        (record("EWE", "2"), "stops after step 1"),
        ("\n" + record() + record("EX"), "game 2: line 5: unknown action 'X'"),
        (record() + record().replace("5 1", "x"), "more fields follow"),
    ],
)
def test_a_broken_record_says_where(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_joined_records_are_streamed(tmp_path):
    (tmp_path / "games").write_text(record() * 40_000 + "+OK|5 1|")  # over the limit for one
    assert next(tron_agents.load_replays(tmp_path / "games")).end.returns == (0, 0)


def kurnik(moves, result, first="ann"):
    tags = {"Site": "kurnik", "Black": first, "White": "bob #2", "Result": result}
    lines = [f'[{name} "{value}"]' for name, value in tags.items()]
    return "\r\n".join([*lines, "", f"{moves} {result}", "", ""])


GOAL = "1. 0 0 2. 0 0 3.\r\n17"  # by the first mover


@pytest.mark.parametrize(
    ("moves", "result", "returns"),
    [
        (GOAL, "0-1", (1, -1)),
        ("1. 0 0 2. 0", "0-1", (1, -1)),
        ("1. 0 0 2. 0", "1-0", (-1, 1)),  # The side to move wins.
        ("1. 0 0", "0-1", (1, -1)),
        ("1. 0 0", "*", (0, 0)),
    ],
)
def test_a_kurnik_record_needs_no_options(tmp_path, moves, result, returns):
    (replay,) = load(tmp_path, kurnik(moves, result))
    assert (replay.agents, replay.start.map_name) == (("ann", "bob #2"), "9x11")
    assert (replay.end.returns, replay.unfinished) == (returns, result == "*")
    tron_agents.save_replays(tmp_path / "again", [replay])
    assert list(tron_agents.load_replays(tmp_path / "again")) == [replay]


def test_kurnik_records_joined_end_to_end(tmp_path):
    text = "\ufeff".join(kurnik(GOAL, "0-1", name) for name in "xyz")
    assert [replay.agents[0] for replay in load(tmp_path, text)] == list("xyz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (kurnik(GOAL, "1-0"), r"gives the result 1-0, but its moves give \(1"),
        (kurnik("1. 0", "1/2-1/2"), "not '1/2-1/2'"),
        (kurnik("1. 0", "0-1").replace(" 0-1", " 1-0"), "not '0-1' and '1-0'"),
        (kurnik("1. 0", "0-1") + kurnik("1. 0 4", "0-1"), "line 13, move 2"),
    ],
)
def test_a_broken_kurnik_record_says_why(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_yinsh_may_have_a_whole_turn_in_one_word(tmp_path):
    moves = "e3 k7 c1 k8 d1 k9 a4 k10 a5 j5 e3-e4 j5-j6 e4-e5 j6-j7 e5-e6 j7-j8 e6-e7 j8-h8 "
    found = []
    for last in ("e7-e8 xe3-e7 xc1", "e7-e8;xe3-e7xc1", "E7-E8XE7-E3XC1"):
        (tmp_path / "game").write_text(moves + last)
        found += tron_agents.load_replays(tmp_path / "game", blitz=True)
    assert found == [found[0]] * 3
    assert found[0].end.returns == (1, -1)
