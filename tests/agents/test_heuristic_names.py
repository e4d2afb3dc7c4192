import pytest

from tests.reference import position
from tron_agents import make
from tron_agents._agents.simple import Greedy
from tron_env import InputError
from tron_env._core.game import find_game
from tron_env._core.heuristic import DEFINED

SOURCE = """import tron_agents
@tron_agents.heuristic("{game}", sign={sign})
def {name}(weights, state, seat):
    return weights.sign * state.x[seat]
"""


@pytest.fixture(autouse=True)
def at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))


def test_two_files_with_one_name_each_play_their_own(tmp_path):
    for stem, sign in (("east", 1.0), ("west", -1.0)):
        (tmp_path / f"{stem}.py").write_text(SOURCE.format(game="tron", sign=sign, name="drift"))
    east, west = make("greedy:heuristic=~/east.py"), Greedy(heuristic=tmp_path / "west.py")
    now = position("  1    2")
    assert (now.name(east.act(now, 0)), now.name(west.act(now, 0))) == ("E", "W")
    with pytest.raises(InputError, match=r"east.py and in .*west.py"):
        make("greedy:heuristic=drift")


def test_a_namesake_does_not_replace_the_default_of_a_plug_in_game(tmp_path):
    game = find_game("pile")
    own = Greedy().heuristic_for(game)
    (tmp_path / "mine.py").write_text(SOURCE.format(game="pile", sign=1.0, name=own.name))
    mine = Greedy(heuristic=tmp_path / "mine.py").heuristic_for(game)
    try:
        assert Greedy().heuristic_for(game) is own
    finally:
        assert DEFINED.pop().name == mine.name
