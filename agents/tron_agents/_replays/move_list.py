"""A game as people type it: its moves, with any numbers, commas and comments between them.

kurnik (PlayOK) saves paper soccer in this way, with PGN's tag lines before and a result after.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import tron_env
from tron_agents._replays.replay import WALKOVER, Replay
from tron_env import InputError
from tron_env._core.batch_kernels import FORFEIT
from tron_env._core.game import Game, check_options, every_game, find_game
from tron_env._util.errors import error_context, short_repr
from tron_env._util.files import join_lines

Word = tuple[int, str]  # with the number of its line
_RESIGNATIONS = ("resign", "resigns")
_NOT_MOVES = re.compile(r"#.*|(?<!\S)\d+[.)]|[,;]")
_DASHES = str.maketrans("\u2010\u2011\u2013\u2014\u2212", "-----", "\ufeff")
_TAG = re.compile(r'\s*\[(\w+)\s+["\u201c](.*)["\u201d]\]\s*$')
_KURNIK_GAME = "paper-hockey"
_KURNIK_RINK = {"width": 9, "height": 11}
_KURNIK_SEATS = ("black", "white")
_RETURNS = {"0-1": (1, -1), "1-0": (-1, 1), "*": None}  # White's score comes first.


def lazy_move_lists(
    lines: Iterator[str], game: str | None, options: Mapping[str, Any]
) -> Iterator[Callable[[], Replay]]:
    """A loader for each game. Tag lines that follow moves begin another."""
    games = 0
    has_moves = False

    def count_games(line: str) -> int:
        nonlocal games, has_moves
        if _TAG.match(line):
            games += has_moves
            has_moves = False
        elif _NOT_MOVES.sub("", line).strip():
            has_moves = True
        return games

    first_line = 1
    for _, group in itertools.groupby((line.translate(_DASHES) for line in lines), count_games):
        text = join_lines(group)
        yield functools.partial(_read_moves, text, game, options, first_line)
        first_line += text.count("\n")


def _read_moves(text: str, game: str | None, options: Mapping[str, Any], first_line: int) -> Replay:
    tags: dict[str, str] = {}
    words: list[Word] = []
    for number, line in enumerate(text.split("\n"), first_line):
        if game in (None, _KURNIK_GAME) and (tag := _TAG.match(line)):
            tags[tag[1].lower()] = tag[2]
        else:
            words += [(number, word) for word in _NOT_MOVES.sub(" ", line).split()]
    if tags:
        game = _KURNIK_GAME
        options = {**_KURNIK_RINK, **options}
    rules = _typed_game(game, words)
    check_options(rules, options)
    results = {tags["result"]} if "result" in tags else set()
    if rules.name == _KURNIK_GAME and words and words[-1][1] in {*_RETURNS, *results}:
        results.add(words.pop()[1])
    start = tron_env.new_position(rules.name, **options)
    names = [f"seat {seat}" for seat in range(start.players)]
    names[:2] = map(tags.get, _KURNIK_SEATS, names)
    replay = Replay(start, tuple(names), 0, _steps(start, _split(rules, words)))
    if results:
        with error_context(f"the game from line {first_line}"):
            return _with_result(replay, results)
    if not replay.end.over:
        raise InputError(
            f"it stops after move {len(replay.moves)}, before the game ends; "
            "add 'resign' if one resigned"
        )
    return replay


def _typed_game(name: str | None, words: list[Word]) -> Game:
    """The game of that name, or else the only one that knows the first word."""
    candidates = every_game() if name is None else [find_game(name)]
    typed = [one for one in candidates if one.fixed_start and not one.simultaneous]
    if name is None:
        typed = [one for one in typed if words and words[0][1].lower() in one.action_ids]
    if len(typed) != 1:
        raise InputError(
            "not a replay file, a 2010 record that begins with +OK|, or the moves of a "
            "turn-based game with a fixed start; if it is the last, name it with --game"
        )
    return typed[0]


def _split(game: Game, words: list[Word]) -> Iterator[Word]:
    """One word for each action."""
    has_names = any(word.lower() in game.action_ids for _, word in words)
    for line, word in words:
        # Beside the names of actions, a bare number is more likely a move's number than a move.
        is_whole = word.lower() in game.action_ids or (has_names and word.isdigit())
        yield from ((line, name) for name in ([word] if is_whole else game.split_moves(word)))


def _steps(now: tron_env.Position, words: Iterator[Word]) -> tuple[tuple[int], ...]:
    steps = []
    for number, (line, word) in enumerate(words, 1):
        with error_context(f"line {line}, move {number}"):
            if now.over:
                raise InputError("the game has ended already")
            action = FORFEIT if word.lower() in _RESIGNATIONS else now.parse(word)
            now = now.forfeit(*now.active) if action == FORFEIT else now.play(action)
        steps.append((action,))
    return tuple(steps)


def _with_result(replay: Replay, results: set[str]) -> Replay:
    """The result must agree with a finished game, and decides one that stops early."""
    result, *others = sorted(results)
    if others or result not in _RETURNS:
        given = " and ".join(map(short_repr, [result, *others]))
        raise InputError(f"it needs one result of {', '.join(_RETURNS)}, not {given}")
    returns = _RETURNS[result]
    end = replay.end
    if returns is None:
        return replace(replay, unfinished=not end.over)
    if not end.over:
        last = WALKOVER if returns[end.active[0]] > 0 else FORFEIT
        return replace(replay, moves=(*replay.moves, (last,)))
    if returns != end.returns:
        raise InputError(f"it gives the result {result}, but its moves give {end.returns}")
    return replay
