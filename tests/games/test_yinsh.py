import collections

import numpy as np
import pytest

import tron_agents
import tron_env
from tron_env import InputError, Position
from tron_env._core.position import game_of, record_of
from tron_env._games.yinsh import board, notation

START = tron_env.new_position("yinsh")
POINT = {board.name(point): point for point in board.POINTS}


def position(white, black, white_markers="", black_markers="", goal=3):
    """White is to move. Each argument lists points."""
    lists = zip("WBwb", (white, black, white_markers, black_markers), strict=True)
    held = {POINT[name]: piece for piece, names in lists for name in names.split()}
    state = notation.with_pieces(record_of(START), held)
    state["phase"], state["goal"] = board.MOVE, goal
    state["taken"] = 5 - len(white.split()), 5 - len(black.split())
    return Position.from_text(Position(game_of(START), state).to_text())


def play(now, moves):
    for move in moves.split():
        now = now.play(now.parse(move))
    return now


def legal(now):
    return {now.name(action) for action in now.legal(now.active[0])}


def plain_moves(now, seat):
    """The ring moves, point by point."""
    held, moves = notation.pieces(record_of(now)), set()
    for start in (point for point in held if held[point] == "WB"[seat]):
        for step in (1, -1, 11, -11, 12, -12):
            point, jumped = start + step, False
            while held.get(point, "W") not in "WB":
                if held[point] == ".":
                    moves.add(f"{board.name(start)}-{board.name(point)}")
                    if jumped:
                        break
                jumped, point = held[point] != ".", point + step
    return moves


def test_the_board():
    phases = collections.Counter(action.phase for action in board.ACTIONS)
    assert (len(board.POINTS), phases[board.TAKE_ROW]) == (85, 123)
    assert len({tuple(board.images(k).values()) for k in range(12)}) == 12


def test_moves_are_those_of_a_plain_walk_and_are_drawn_evenly():
    agent = tron_agents.make("random", seed=0)
    for _ in range(5):
        now = START
        while not now.over:
            if record_of(now)["phase"][0] == board.MOVE:
                assert legal(now) == (plain_moves(now, now.active[0]) or {"pass"})
                last = now
            now = now.play(agent.act(now, now.active[0]))
    env = tron_env.BatchEnv(20_000, "yinsh", seed=0, observe=False)
    env.reset(positions=last)
    actions, counts = np.unique(agent.act_batch(env)[:, last.active[0]], return_counts=True)
    assert tuple(actions) == last.legal(last.active[0])
    assert counts.min() > 0.75 * counts.mean()


WALLED_IN = "a2 a3 a4", "a5 b2 b3 b4 b5"


def test_a_player_with_no_move_passes():
    now = position(*WALLED_IN)
    assert (legal(now), play(now, "pass").active) == ({"pass"}, (1,))
    with pytest.raises(InputError, match="only a player with no move may pass"):
        play(now, "pass pass")


def test_the_game_ends_when_neither_side_can_move():
    held = dict.fromkeys(board.POINTS, "w")
    held |= dict(zip(board.POINTS, "WWWBBBB", strict=False))
    state = notation.with_pieces(record_of(position("a2 a3 a4", "a5 b1 b2 b3")), held)
    assert play(Position(game_of(START), state), "pass").returns == (1, -1)


def test_of_two_third_rows_the_movers_wins():
    now = position("e3 a2 a3", "k7 k8 k9", "e1 e2 e4 e5 f3 g3", "f2 f4 f5 f6")
    now = play(now, "e3-h3")
    assert (now.active, legal(now)) == ((0,), {"xe1-e5"})
    assert play(now, "xe1-e5 xa2").returns == (1, -1)


def test_the_opponent_takes_its_row_and_still_moves_next():
    now = position("e3 a2 a3 a4", "k7 k8 k9 k10", "e1 e2 e4 e5 f3", "f2 f4 f5 f6")
    now = play(now, "e3-g3 xe1-e5 xa2")
    assert (now.active, legal(now)) == ((1,), {"xf2-f6"})
    now = play(now, "xf2-f6 xk7")
    assert (now.active, legal(now)) == ((1,), plain_moves(now, 1))


def test_from_a_row_of_six_the_owner_picks_five():
    now = play(position("e3 a2 a3 a4 a5", "k7 k8 k9 k10 j5", "e1 e2 e4 e5 e6"), "e3-f3")
    assert legal(now) == {"xe1-e5", "xe2-e6"}
    assert play(now, "xe2-e6 xa2").active == (1,)
    assert now.parse("XE6-e2") == now.parse("xe2-e6")
    assert now.parse("e6-e2") != now.parse("e2-e6")


def test_crossing_rows_score_once_and_separate_ones_twice():
    rings = "e3 a2 a3 a4 a5", "k7 k8 k9 k10 j5"
    now = play(position(*rings, "e1 e2 e4 e5 c3 d3 f3 g3"), "e3-f4")
    assert legal(now) == {"xe1-e5", "xc3-g3"}
    assert play(now, "xc3-g3 xa2").active == (1,)
    now = play(position(*rings, "e1 e2 e4 e5 f2 f4 f5 f6", "f3"), "e3-g3 xf2-f6 xa2")
    assert (now.active, legal(now)) == ((0,), {"xe1-e5"})


@pytest.mark.parametrize(("spare", "returns"), [("", (0, 0)), ("k10", (1, -1))])
def test_the_51st_marker_ends_the_game_unless_a_row_is_waiting(spare, returns):
    rings = "a2 a3 a4 a5", f"k7 k8 k9 j11 {spare}"
    free = [p for p in board.POINTS if 2 <= p // 11 <= 8][:50]
    markers = [
        [board.name(p) for p in free if ((p // 11 + p % 11) % 3 == 0) == own] for own in (1, 0)
    ]
    assert play(position(*rings, *map(" ".join, markers)), "a2-b2").returns == returns
    row = {"c3", "d3", "e3", "f3"}
    white, black = " ".join({*markers[0], *row}), " ".join(set(markers[1]) - row)
    now = play(position("b3 a3 a4 a5", rings[1], white, black), "b3-b2")
    assert "xb3-f3" in legal(now)
    assert not play(now, "xb3-f3 xa3").over


def test_in_blitz_the_first_ring_wins():
    assert "of 1" in tron_env.new_position("yinsh", blitz=True).to_text()
    now = position("e3 a2 a3 a4 a5", "k7 k8 k9 k10 j5", "e1 e2 e4 e5", goal=1)
    assert play(now, "e3-f3 xe1-e5 xa2").returns == (1, -1)


@pytest.mark.parametrize(
    ("move", "rule"),
    [
        ("e7", "must move a ring now"),
        ("k7-k8", "no ring on k7"),
        ("e3-e4", "e4 is taken"),
        ("e3-e7", "stop right behind"),
        ("a2-a5", "never crosses a ring"),
    ],
)
def test_the_message_names_the_rule(move, rule):
    with pytest.raises(InputError, match=rule):
        play(position("e3 a2 a3", "k7 k9 k10", "e4 e5"), move)


def test_whole_turns_keys_and_canonical_forms():
    now = position("e3 a2 a3 a4 a5", "k7 k8 k9 k10 j5", "e1 e2 e4 e5")
    turns = dict(now.turns())
    scoring = sum(name.startswith("e3") and name[3] != "e" for name in legal(now))
    # A row costs one of five rings, and all that cost the ring that moved end alike.
    assert len(set(turns.values())) == len(turns) == len(legal(now)) - scoring + 4 * scoring + 1
    for steps, after in turns.items():
        assert after.active == (1,)
        assert play(now, " ".join(now.name(action) for (action,) in steps)) == after
    assert {len(after.key()) for after in turns.values()} == {26}
    assert len({after.canonical().key() for _, after in START.turns()}) == 11


def test_the_planes_show_each_piece_to_each_seat():
    now = position("e3 a2 a3 a4", "k7 k8 k9 k10 j5", "e1", "f3 f4")
    white, black = now.observe(0), now.observe(1)
    assert white[:5].sum((1, 2)).tolist() == [4, 1, 5, 2, 85]
    assert np.argwhere(white[3]).tolist() == [[5, 2], [5, 3]]
    assert np.array_equal(white[:4], black[[2, 3, 0, 1]])
    assert white[5:, 0, 0].tolist() == [0, 1, 0, 0, 1, 1, 1, 0, 0, 0]
    assert black[5:, 0, 0].tolist() == [0, 1, 0, 0, 0, 0, 0, 0, 1, 0]


def plain_line_counts(now, seat):
    """[markers - 2, kind] the lines of five of a seat, as docs/yinsh.md defines them."""
    held = notation.pieces(record_of(now))
    ring, own, theirs = "WB"[seat], "wb"[seat], "bw"[seat]
    moves = {
        side: [board.ACTIONS[START.parse(m)].points for m in plain_moves(now, side)]
        for side in (0, 1)
    }
    exposed = {p for move in moves[1 - seat] for p in move if held[p] == own}
    reachable = {move[-1] for move in moves[seat]}
    counts = np.zeros((3, 7))
    for row in (action.points for action in board.ACTIONS if action.phase == board.TAKE_ROW):
        across = [move for move in moves[seat] if abs(move[1] - move[0]) != row[1] - row[0]]
        flippable = {p for move in across for p in move if held[p] == theirs}
        rest = {p for p in row if held[p] not in (own, ring)}
        near, ready, safe = (
            rest <= flippable | reachable,
            rest <= flippable,
            exposed.isdisjoint(row),
        )
        clear = all(held[p] != theirs for p in row)
        if (markers := sum(held[p] == own for p in row)) >= 2:
            counts[markers - 2] += 1, clear, near, near and safe, ready, ready and safe, not rest
    return counts


def test_lines_has_the_counts_of_a_plain_walk():
    agent, now, nonzero = tron_agents.make("greedy", seed=0), START, False
    units = np.array([[16, 8, 4, 2, 2, 2, 2], [8, 4, 2, 2, 1, 1, 1], [4, 2, 1, 1, 1, 1, 1]])
    while not now.over:
        if record_of(now)["phase"][0] == board.MOVE:
            own, theirs = now.observe(1, "lines")[:62].reshape(2, 31)
            assert np.array_equal(own[:21].reshape(3, 7) * units, plain_line_counts(now, 1))
            assert np.array_equal(theirs, now.observe(0, "lines")[:31])
            assert own[25] * 32 == len(plain_moves(now, 1))
            nonzero |= (own > 0) | (theirs > 0)
        now = now.play(agent.act(now, now.active[0]))
    assert nonzero[:21].sum() >= 18


def test_lines_counts_a_row_as_the_ring_that_it_wins():
    now = play(position("e3 a2 a3 a4 a5", "k7 k8 k9 k10 j5", "e1 e2 e4 e5 g7"), "e3-f3")
    before, after = now.observe(0, "lines"), play(now, "xe1-e5").observe(0, "lines")
    assert np.array_equal(before[:62], after[:62])
    assert (before[21] * 8, *before[28:31]) == (1, 1, 0, 0)


def test_a_typed_game_replays(tmp_path):
    (replay, _) = tron_agents.match("random", "greedy", game="yinsh", games=2).replays
    moves = [START.name(action).upper() for (action,) in replay.moves]
    text = "# my game\r\n" + "\r\n".join(f"{k}. {move}," for k, move in enumerate(moves, 1))
    (tmp_path / "game.txt").write_text(text, "utf-16")
    assert next(tron_agents.load_replays(tmp_path / "game.txt")).end == replay.end
    for text, message in [("e5\ne5", "line 2, move 2.*e5 is taken"), ("e5", "add 'resign'")]:
        (tmp_path / "game.txt").write_text(text)
        with pytest.raises(InputError, match=message):
            list(tron_agents.load_replays(tmp_path / "game.txt"))
    (tmp_path / "game.txt").write_text("e5 Resign")
    assert next(tron_agents.load_replays(tmp_path / "game.txt")).end.returns == (1, -1)


def test_a_turn_in_one_word_is_split_and_a_row_is_read_from_either_end():
    now = tron_env.new_position("yinsh")
    words = game_of(now).split_moves("E5-e6Xg7-c7xa2")
    assert [now.name(now.parse(word)) for word in words] == ["e5-e6", "xc7-g7", "xa2"]
    assert game_of(now).split_moves("xe1-e5") == ["xe1-e5"]
