import hashlib
import itertools
import json
import sys
from collections import Counter

import numpy as np
import pytest

import tron_agents
import tron_env
from tests.env.test_maps import is_fair
from tests.release.cases import STORED
from tron_agents import Agent, match
from tron_agents._arena.match import check_faults
from tron_agents._arena.openings import fair_setups, openings
from tron_agents._arena.stats.intervals import interval
from tron_env import InputError, Map, Position
from tron_env._core.game import find_game
from tron_env._util.errors import InputWarning


def opening_positions(count, seed=0, game="tron", **options):
    rules = find_game(game)
    parts = openings(fair_setups(rules, options), count, seed)
    return [
        Position(rules, part.states[k : k + 1]) for part in parts for k in range(len(part.states))
    ]


@pytest.mark.parametrize("players", [2, 3, 4])
def test_openings_differ_and_stay_fair(players):
    found = opening_positions(300, map="room:11x11", players=players)
    assert len(set(found)) == 300
    assert all(len(one.playing) == players for one in found)
    assert players == 3 or all(map(is_fair, found))  # Three take three of four fair starts.


def test_a_map_is_first_played_from_its_own_starts():
    lopsided = Map(["1      ", "       ", "   #   ", "    2  ", "       "])
    found = opening_positions(20, map=lopsided)
    assert found[0] == tron_env.new_position(map=lopsided)
    assert len(set(found)) == 20
    assert len(opening_positions(5, map=Map(["1 2"]))) == 5


def test_the_suite_never_changes():
    suite = opening_positions(50, seed=None, **find_game("tron").suite)
    digest = hashlib.sha256("".join(one.to_text() for one in suite).encode()).hexdigest()
    assert digest[:16] == "b31e9f3a8eb65d39"


def test_seats_rotate_so_an_unfair_map_gives_an_even_score():
    result = match("hugger", "hugger", map=Map(["1 #2     "]), games=9)
    assert result.games == 10
    assert [(a.wins, a.draws, a.losses, a.score) for a in result.agents] == [(5, 0, 5, 0.5)] * 2


def test_the_last_agent_fills_the_spare_seats():
    result = match("greedy", "random", players=4, games=200, map="room:11x11")
    assert result.agents[0].score + 3 * result.agents[1].score == pytest.approx(2)
    assert result.agents[0].wins == result.agents[1].losses
    assert [replay.agents.index("greedy") for replay in result.replays] == [0, 1, 2, 3]
    scores = [replay.end.returns[seat] for seat, replay in enumerate(result.replays)]
    assert pytest.approx((np.mean(scores) + 1) / 2) in result.agents[0].openings


def test_maps_of_one_size_are_played_in_one_batch_with_the_same_games():
    sizes = []

    def first_open(obs, masks):
        sizes.append(len(obs))
        return masks.argmax(1)

    class FirstOpen(Agent):
        def act(self, position, seat):
            assert position.map_name
            return position.action_mask(seat).argmax()

    maps = {"map": ["generated:size=9,seed=1,count=9", "room:8x7"], "games": 40}
    together = match(tron_agents.from_function(first_open), "random", **maps)
    assert sizes[0] == 40
    assert together.agents[1] == match(FirstOpen(), "random", **maps).agents[1]


def test_a_seed_repeats_a_match_with_any_number_of_workers():
    def play(seed, workers):
        options = {"map": ["room:9x9", "room:7x8"], "games": 40, "seed": seed, "workers": workers}
        return match("uct:nodes=30", "random", **options).agents

    assert play(1, 1) == play(1, 2) != play(2, 1)


def test_the_seed_changes_the_openings_except_in_the_suite(tmp_path):
    def starts(seed, **options):
        tron_agents.evaluate("random", "random", games=6, seed=seed, save=path, **options)
        games = list(tron_agents.load_replays(path))
        path.unlink()
        assert len({game.seed for game in games}) == 6
        return [game.start for game in games]

    path = tmp_path / "games"
    assert starts(1) == starts(2)
    assert starts(1, map="room:9x9") != starts(2, map="room:9x9")


class Faulty(Agent):
    def __init__(self, answer):
        self.answer = answer

    def act(self, position, seat):
        return 1 // self.answer * 7


@pytest.mark.parametrize(
    ("agent", "error"),
    [
        (Faulty(0), "ZeroDivisionError"),
        (Faulty(1), "from 0 to 3, not 7"),
        (tron_agents.from_function(lambda obs, masks: 1 / 0), "ZeroDivisionError"),
        (tron_agents.from_function(lambda obs, masks: sys.exit(3)), "SystemExit: 3"),
    ],
)
def test_an_agent_that_fails_loses_and_the_match_goes_on(agent, error):
    result = match(agent, "random", games=6)
    assert (result.agents[0].losses, result.agents[0].faults, result.agents[1].faults) == (6, 6, 0)
    assert error in result.agents[0].errors[0]
    assert result.replays[0].end.returns == (-1, 1)
    assert [game.faults for game in result.replays] == [
        ((k, *result.agents[0].errors),) for k in (0, 1)
    ]


def test_agents_are_told_of_each_game_and_remember_no_other():
    finished = []

    class Follower(Agent):
        known = None

        def on_start(self, position, seat, seed):
            assert self.known is None
            self.known = position

        def act(self, position, seat):
            assert position == self.known
            return position.action_mask(seat).argmax()

        def on_step(self, position, actions):
            self.known = self.known.play(*actions.values())

        def on_end(self, position):
            finished.append(position.over and position == self.known)

    result = match(Follower(), "random", game="codingame", map="open:5x4", players=3, games=6)
    assert (result.agents[0].faults, finished) == (0, [True] * 6)


@pytest.mark.parametrize(
    ("count", "probs"),
    [(50, (0.3, 0.3, 0.4)), (50, (0.02, 0.1, 0.88)), (500, (0.05, 0.9, 0.05)), (15, (0, 0.3, 0.7))],
)
def test_intervals_cover_the_truth(count, probs):
    rng, truth = np.random.default_rng(0), np.dot(probs, (0, 0.5, 1))
    found = [interval(rng.choice((0, 0.5, 1), count, p=probs)) for _ in range(2000)]
    assert 0.93 <= np.mean([low <= truth <= high for low, high in found]) <= 0.995


def test_an_interval_is_not_empty_when_all_games_are_won():
    low, high = interval(np.ones(50))
    assert (0.9 < low < 0.96, high) == (True, 1)


@pytest.mark.parametrize(
    ("agents", "options", "message"),
    [
        (["random"], {}, "2 to 4 agents"),
        (["random"] * 3, {"players": 2}, "as many seats"),
        (["random"] * 2, {"games": 0}, "games must be"),
        (["random"] * 2, {"move_ms": -1}, "move_ms must be"),
        (["random"] * 2, {"maps": "room:7x7"}, "did you mean 'map'"),
        (["random"] * 2, {"workers": 0}, "workers must be"),
        (["random"] * 2, {"mapp": "room:9x9"}, "did you mean 'map'"),
        (["random", tron_agents.from_function(max, observation="locl")], {}, "'local'"),
        (["random", "exec:cat"], {"players": 3}, "protocol"),
        (["random", "exec:cat"], {"game": "codingame", "map": "room:9x9"}, "protocol"),
    ],
)
def test_a_bad_match_is_refused(agents, options, message):
    with pytest.raises(InputError, match=message):
        match(*agents, **options)


def test_an_evaluation_counts_the_faults_of_its_opponents():
    result = tron_agents.evaluate("random", against=Faulty(0), games=2).to_dict()
    (row,) = json.loads(json.dumps(result))["opponents"]
    assert row["opponent_faults"] == 2
    assert row["opponent_errors"][0].startswith("ZeroDivisionError")


def test_a_score_from_nothing_but_faults_is_an_error_with_the_first_traceback():
    for agent, opponent in itertools.permutations([Faulty(0), "random"]):
        with pytest.raises(InputError, match=r"1 // self\.answer"):
            check_faults(tron_agents.evaluate(agent, opponent, games=2))

    class FailsInOneSeat(Agent):
        def act(self, position, seat):
            return 1 // seat

    result = tron_agents.evaluate(FailsInOneSeat(), "random", games=2)
    check_faults(result)
    assert "1 // seat" in result.opponents[0].traceback


def test_an_error_after_the_last_turn_is_a_warning_and_no_fault():
    class Untidy(Agent):
        def act(self, position, seat):
            return 0

        def on_end(self, position):
            raise OSError("no log")

    result = match(Untidy(), "random", games=2)
    assert (result.agents[0].faults, result.replays[0].faults) == (0, ())
    assert "Untidy raised after its last turn" in result.facts["warnings"][0]


@pytest.mark.parametrize(
    ("agents", "seatings"), [("AB", 4), ("ABC", 12), ("ABBB", 4), ("AABC", 12), ("ABCD", 24)]
)
def test_each_opening_is_played_equally_in_every_permutation(agents, seatings, tmp_path):
    named = [tron_agents.make("random") for _ in agents]
    for agent, name in zip(named, agents, strict=True):
        agent.name = name
    result = match(*named, players=4, map="room:11x11", games=47, save=tmp_path / "games")
    games = list(tron_agents.load_replays(tmp_path / "games"))
    assert len(games) == result.games == 48
    counts = Counter((game.start, game.agents) for game in games)
    assert len(set(counts.values())) == 1
    assert len(counts) == seatings * len(result.agents[0].openings)
    assert len({game.seed for game in games}) == 48


def test_two_different_agents_play_as_one_team(tron, tmp_path):
    names = "greedy", "hugger", "random", "chaser"
    flags = "--option", "teams=2", "--maps", "room:11x11", "--games", 48, "--save", "games"
    rows = json.loads(tron("match", *names, *flags, "--json").stdout)["agents"]
    games = list(tron_agents.load_replays(tmp_path / "games"))
    assert list(Counter(game.agents for game in games).values()) == [6] * 8
    assert all({*names[:2]} in ({*game.agents[::2]}, {*game.agents[1::2]}) for game in games)
    for row in rows:
        returns = [game.end.returns[game.agents.index(row["name"])] for game in games]
        assert [row["wins"], row["draws"], row["losses"]] == list(map(returns.count, (1, 0, -1)))
        assert row["score"] == pytest.approx((np.mean(returns) + 1) / 2)
    assert rows[0]["wins"] == rows[1]["wins"] == rows[2]["losses"] > 0


def test_the_order_of_three_agents_changes_nothing():
    options = {"game": "codingame", "map": "open:5x4", "games": 60}
    orders = itertools.permutations(["greedy", "hugger", "random"])
    assert len({frozenset(match(*order, **options).agents) for order in orders}) == 1


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"move_ms": 5}, "move_ms limits only exec: agents"),
        ({"first_move_ms": 5}, "first_move_ms limits only"),
        ({"map": ["room:9x9", "room:8x7"]}, "the games cover a random 1 of the 2 maps"),
    ],
)
def test_an_argument_with_no_effect_gets_a_warning(options, warning):
    (found,) = match("greedy", "random", games=2, **options).facts["warnings"]
    assert found.startswith(warning)


@pytest.mark.parametrize("limit", [{"games": 8}, {"sprt": 300}])
def test_a_part_of_the_maps_is_a_random_sample(limit, tmp_path):
    maps = [Map(["1    ", "     ", "    2"], f"{k:02}") for k in range(40)]
    played = set()
    for seed in range(4):
        save = tmp_path / str(seed)
        result = match("greedy", "random", map=maps, seed=seed, save=save, **limit)
        names = [game.start.map_name for game in tron_agents.load_replays(save)]
        assert list(dict.fromkeys(names)) == result.facts["maps"]
        played.update(names[:8])
    assert len(played) > 10


def test_an_sprt_widens_the_interval():
    stopped = match("greedy", "random", map="room:9x9", sprt=30).agents[0]
    fixed = match("greedy", "random", map="room:9x9", games=stopped.games).agents[0]
    assert stopped.score == fixed.score
    assert stopped.ci95[0] < fixed.ci95[0]


def test_a_result_has_the_hash_of_the_weights_that_played():
    specs = "policy", str(STORED / "imitation-1")
    weights = tron_agents.evaluate("random", specs, map="room:7x7", games=2).facts["weights"]
    assert (*weights, len(set(weights.values()))) == (*specs, 2)


def test_a_skipped_map_is_named_in_the_results(tmp_path):
    for name in ("a.txt", "b.bak"):
        (tmp_path / name).write_text("1    \n     \n    2\n")
    with pytest.warns(InputWarning, match="b.bak"):
        result = match("greedy", "random", games=2, map=tmp_path)
    assert "b.bak" in result.facts["warnings"][0]


def test_any_non_negative_integer_is_a_seed():
    def play(seed):
        return match("random", "random", games=20, seed=seed)

    large = play(2**64 - 1)
    assert large == play(2**64 - 1) == play(large.facts["seed"])
    assert large.agents != play(2**200).agents


def test_saving_loses_neither_a_file_that_appears_nor_the_scores(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    late = tmp_path / "games.jsonl"
    with pytest.warns(InputWarning, match="games-2.jsonl"):
        match("greedy", "random", games=2, save="~/games.jsonl", progress=lambda *_: late.touch())
    assert late.read_text() == ""
    assert len(list(tron_agents.load_replays("~/games-2.jsonl"))) == 2
    (gone := tmp_path / "gone").mkdir()
    with pytest.raises(InputError, match=r"The scores were greedy: \d"):
        match("greedy", "random", games=2, save=gone / "games", progress=lambda *_: gone.rmdir())
