"""Saving the games of a finished match."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tron_agents._arena.runner import Played
from tron_agents._arena.schedule import Schedule
from tron_agents._arena.stats.intervals import Score
from tron_agents._core.replay import Replay, to_lines
from tron_env._util.files import file_errors, write_new


def save_games(path: Path, schedule: Schedule, jobs: list[Played], scores: Sequence[Score]) -> None:
    """If the file cannot be written, the error reports the scores, so that they are not lost."""
    hint = f"save it elsewhere. The scores were {'; '.join(map(str, scores))}"
    with file_errors(path, hint):
        write_new(path, map(str.encode, to_lines(_in_order(schedule, jobs))))


def _in_order(schedule: Schedule, jobs: list[Played]) -> Iterator[Replay]:
    """The games that count, by pairing and then by opening."""
    places = {(one.lineup, int(n)): (one, k) for one in jobs for k, n in enumerate(one.numbers)}
    for lineup, pairing in schedule.pairings.items():
        for number in range(len(pairing.returns)):
            played, k = places[lineup, number]
            yield from played.replays(k, schedule.opening(number), schedule.names)
