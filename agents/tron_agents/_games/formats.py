"""The formats of other programs: their wire protocols, and their records of games."""

from tron_agents._games.tron import records
from tron_agents._games.tron.protocols import CodinGame, Contest2010

PROTOCOLS = {protocol.name: protocol for protocol in (Contest2010(), CodinGame())}
RECORD_READERS = {records.MARK: records.lazy_records}  # by how a file begins, in capitals
