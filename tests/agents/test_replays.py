import dataclasses

import pytest

import tron_agents
from tests.agents.test_matches import Faulty
from tron_agents import load_replays, match
from tron_env import InputError
from tron_env._util.errors import InputWarning

RECORD = "+OK|5 1|1   2\n|ann|bob|EWEW|D|+OK\n"
STORED = (
    '{"format": "tron-env replays", "version": 1}\n'
    '{"map":"row","agents":["exec:./absent","b"],"seed":7,"start":"tron\\n4 1\\n1..2\\n'
    'seat 0: start 0,0 head 0,0 heading N active\\nseat 1: start 3,0 head 3,0 heading N active\\n",'
    '"moves":"E,W -,W"}\n'
)


@pytest.mark.parametrize(
    "options", [{"map": "room:9x9"}, {"game": "codingame", "map": "open:5x4", "players": 3}]
)
def test_saved_games_replay_to_the_match_result(tmp_path, options):
    agents = ["greedy", "random", Faulty(0)][: options.get("players", 2)]
    result = match(*agents, games=30, save=tmp_path / "games", **options)
    replays = list(load_replays(tmp_path / "games"))
    returns = [replay.end.returns[replay.agents.index("greedy")] for replay in replays]
    assert (sum(returns) / 30 + 1) / 2 == pytest.approx(result.agents[0].score)
    assert set() < set(result.replays) < set(replays)
    positions = list(replays[0].positions())
    assert positions[0] == replays[0].start
    assert [one.over for one in positions] == [False] * len(replays[0].moves) + [True]
    with pytest.raises(InputError, match="exists already"):
        match(*agents, save=tmp_path / "games", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "returns"), [(STORED, (-1, 1)), (RECORD, (0, 0)), (RECORD.lower(), (0, 0))]
)
def test_version_1_and_2010_records_open_however_they_were_saved(tmp_path, text, returns, encoding):
    (tmp_path / "game").write_text(f"\n{text}\n", encoding, newline="\r\n")
    (replay,) = load_replays(tmp_path / "game")
    assert replay.end.returns == returns
    tron_agents.save_replays(tmp_path / "again", [replay])
    assert list(load_replays(tmp_path / "again")) == [replay]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "it is empty"),
        ("hello", "not a replay file"),
        (STORED.replace('"version": 1', '"version": 2'), "upgrade"),
        (STORED + STORED.replace('"version": 1', '"version": 2'), "line 3: version 2"),
        (STORED[:-20], "game 1: not a game"),
        (STORED.replace(" -,W", ""), "stops after step 1"),
        (STORED.replace('"moves"', '"unfinished":true,"moves"'), "the game has ended"),
        (STORED.replace('"moves"', '"faults":[[2,"x"]],"moves"'), "a seat that is not in"),
        (STORED.replace('"moves"', '"faults":[0],"moves"'), "game 1: not a game"),
        (STORED.replace("-,W", "-,W N,N"), "step 3: the game has ended"),
        (STORED.replace("E,W", "E"), "step 1: give one action for each"),
        (STORED.replace("E,W", "E,X"), "unknown action 'X'"),
        (RECORD.replace("|D|", "|1|"), "gives the result 1"),
        (RECORD.replace("EWEW", "EWE"), "stops after step 1"),
        (RECORD[:12], "stops in field 3"),
    ],
)
def test_a_broken_file_says_where(tmp_path, text, message):
    (tmp_path / "game").write_text(text)
    with pytest.raises(InputError, match=message):
        list(load_replays(tmp_path / "game"))


def test_faults_and_unfinished_games_are_stored(tmp_path):
    (tmp_path / "game").write_text(STORED)
    (replay,) = load_replays(tmp_path / "game")
    games = [
        dataclasses.replace(replay, faults=((0, "KeyError: 1"),)),
        dataclasses.replace(replay, moves=replay.moves[:1], unfinished=True),
    ]
    tron_agents.save_replays(tmp_path / "both", games)
    assert list(load_replays(tmp_path / "both")) == games


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_joined_end_to_end_are_read_whole(tmp_path, encoding):
    parts = STORED, STORED.replace('"seed":7', '"seed":8')
    (tmp_path / "games").write_bytes(b"".join(part.encode(encoding) for part in parts))
    assert [game.seed for game in load_replays(tmp_path / "games")] == [7, 8]


def test_a_seed_with_a_decimal_point_is_not_rounded(tmp_path):
    (tmp_path / "game").write_text(STORED.replace('"seed":7', f'"seed":{2**60 + 1}.0'))
    assert next(load_replays(tmp_path / "game")).seed == 2**60 + 1


def test_options_that_a_file_does_not_need_get_a_warning(tmp_path):
    (tmp_path / "game").write_text(STORED)
    with pytest.warns(InputWarning, match="not used: game, blitz"):
        assert len(list(load_replays(tmp_path / "game", "yinsh", blitz=True))) == 1


def test_the_contest_records(shared):
    files = sorted((shared / "games/tron/complete").iterdir())
    assert len(files) == 151
    for file in files:
        (replay,) = load_replays(file)
        result = file.read_text().split("|")[-2]
        assert replay.end.returns == {"1": (1, -1), "2": (-1, 1)}.get(result, (0, 0))
    (forfeited,) = load_replays(shared / "games/tron/broken/games-1.tron")
    assert (len(forfeited.moves), forfeited.end.returns) == (48, (1, -1))
    for file in (shared / "games/tron/broken").glob("*fail*"):
        with pytest.raises(InputError, match=rf"{file.name}.*stops after step \d+"):
            list(load_replays(file))
