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
