"""The formats of other programs: their wire protocols, and their records of games."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from tron_agents._games.tron import records
from tron_agents._games.tron.protocols import CodinGame, Contest2010
from tron_agents._replays.replay import Replay


class RecordFormat(NamedTuple):
    is_record: Callable[[str], bool]  # by a file's first line
    # From the file's lines and its name, for each game a function that parses and checks it.
    lazy_records: Callable[[Iterator[str], str], Iterator[Callable[[], Replay]]]


PROTOCOLS = {protocol.name: protocol for protocol in (Contest2010(), CodinGame())}
RECORD_FORMATS = (RecordFormat(records.is_record, records.lazy_records),)
