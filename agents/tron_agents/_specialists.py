"""The one place where the generic agents meet those that know a game."""

from tron_agents._games.paper_hockey.specialist import PaperHockey
from tron_agents._games.tron.specialist import Tron
from tron_agents._search.specialist import Specialist

SPECIALISTS = (Tron(), PaperHockey())
PROTOCOLS = {protocol.name: protocol for one in SPECIALISTS for protocol in one.protocols}


def specialist(game: str) -> Specialist:
    return next((one for one in SPECIALISTS if game in one.games), Specialist())
