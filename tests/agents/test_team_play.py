"""Agents and matches in Tron with two teams."""

import itertools

import numpy as np
import pytest

import tron_agents
from tests.env.test_teams import BOARD, E, board
from tron_env import InputError

SEARCHES = ["greedy", "alphabeta:nodes=1000", "uct:nodes=2000"]


@pytest.mark.parametrize("spec", SEARCHES[:2])
def test_a_seat_cuts_off_its_rival_and_not_its_partner(spec):
    """The partner's corridor is the longer, so a seat that played for itself would take that."""
    now = board("3#2#4", ".#.#.", ".1.##", ".#.##", ".#.##", ".#.##", ".####", ".####", ".####")
    assert tron_agents.make(spec, seed=0).act(now, 0) == E


@pytest.mark.parametrize("spec", SEARCHES[:2])
def test_partners_do_not_enter_the_same_cell(spec):
    now = board("1.3.#2.", "#.###4.", "#.#####", "#......")
    agent = tron_agents.make(spec, seed=0)
    assert (agent.act(now, 0), agent.act(now, 2)) == (E, E)


@pytest.mark.parametrize("spec", SEARCHES[1:])
def test_a_search_values_its_partners_win_as_its_own(spec):
    now = board("1.#2..", "######", "4..###", "######", "3.....")
    assert tron_agents.make(spec, seed=0).analyse(now, 0).values[E] > 0.9


def joint_moves(now, team):
    moves = (np.flatnonzero(now.action_mask(seat)) if seat in now.active else [0] for seat in team)
    return itertools.product(*moves)


def maximin(now, first=None):
    """The first team's return, if the second sees both of its moves before it chooses."""
    if now.over:
        return now.returns[0]
    return max(
        min(
            maximin(now.play(*((a, b, c, d)[seat] for seat in now.active)))
            for b, d in joint_moves(now, (1, 3))
        )
        for a, c in joint_moves(now, (0, 2))
        if first in (None, a)
    )


def test_neural_searches_the_moves_of_all_four_seats():
    """Each pair of rivals has a room of its own, so no right of way applies."""
    rng = np.random.default_rng(0)
    agent = tron_agents.make("neural:depth=30,contempt=0", seed=0)
    for _ in range(25):
        left, right = (
            rng.permutation([*heads, *"......#"]).reshape(3, 3) for heads in ("12", "34")
        )
        now = board(*map("".join, np.hstack([left, [["#"]] * 3, right])))
        values = agent.analyse(now, 0).values
        for move in np.flatnonzero(now.action_mask(0)):
            assert values[move] == maximin(now, move)


@pytest.mark.parametrize("game", ["tron", "codingame"])
def test_each_agent_of_a_match_plays_a_whole_team(game, tmp_path):
    file = tmp_path / "games.jsonl"
    result = tron_agents.match(SEARCHES[1], "random", game=game, games=20, save=file, **BOARD)
    assert (result.games, result.facts["players"]) == (20, 4)
    assert result.agents[0].wins == result.agents[1].losses > 15
    replays = list(tron_agents.load_replays(file))
    assert {one.agents for one in replays} == {
        (SEARCHES[1], "random") * 2,
        ("random", SEARCHES[1]) * 2,
    }
    wins = [one.end.returns[one.agents.index(SEARCHES[1])] == 1 for one in replays]
    assert sum(wins) == result.agents[0].wins


def test_evaluations_and_tournaments_seat_teams(tmp_path):
    assert tron_agents.evaluate("greedy", "random", games=20, **BOARD).opponents[0].score > 0.6
    agents = ["greedy", "random", SEARCHES[1]]
    first = tron_agents.tournament(agents, tmp_path, games=4, **BOARD)
    assert first.games == 12
    assert tron_agents.tournament(agents, tmp_path, games=4, resume=True, **BOARD) == first
    assert all(one.agents[:2] == one.agents[2:] for one in tron_agents.load_replays(tmp_path))


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["random"] * 3, BOARD, "3 agents need as many teams, not 2"),
        (["neural:version=2", "random"], BOARD, "not a team"),
        (["exec:cat", "random"], {"game": "codingame", "teams": 2}, "cannot name a bot's partner"),
    ],
)
def test_what_cannot_play_in_teams_is_refused(agents, options, message):
    with pytest.raises(InputError, match=message):
        tron_agents.match(*agents, games=2, **options)


def test_alphabeta_leaves_a_shared_room_to_one_member():
    """Sharing its 14 cells, the team would be out before the rival's 10 moves are."""
    agent = tron_agents.make(SEARCHES[1], seed=0)
    now = board("1.......", ".......3", "########", "2.....#4", "#.....##")
    while not now.over:
        now = now.play(*(agent.act(now, seat) for seat in now.active))
    assert now.returns == (1, -1, 1, -1)
