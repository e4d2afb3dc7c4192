"""What matches know of our own agents, and the defaults for a user's."""

from collections.abc import Collection

from tron_agents._core.agent import Agent
from tron_env import Position, States
from tron_env._jit import Array


class Traits:
    """These members are apart from `Agent`, so that they cannot clash with a user's."""

    games: Collection[str] = ()  # the only games that it can play; empty for all
    trained_for: Position | None = None  # an example of that game, with its players and teams
    radius: int | None = None  # how far it sees, if not the whole state
    trusted = False  # If so, its errors are raised even in a match, and lose no game.
    made_from: object = None  # a user's arguments, which identify it
    seconds_per_move = 1e-3  # an estimate, by which matches size their jobs

    def plays(self, game: str) -> bool:
        """False if it is known not to."""
        games = [self.trained_for.game] if self.trained_for else self.games
        return not games or game in games

    def check(self, position: Position) -> None:
        """Refuse a kind of game that it cannot play, before that is counted as a loss."""

    def weights_digest(self, game: str) -> str | None:
        """The SHA-256 of the weights that it plays this game with, if they are from a file."""
        return None

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        """float [B, A]: how likely it is to play each absolute action, for `pairs` [B, 2].

        None unless that is known exactly, and depends on the position alone.
        """
        return None


_DEFAULTS = Traits()


def traits(agent: Agent) -> Traits:
    """The agent itself, or the defaults for a user's."""
    return agent if isinstance(agent, Traits) else _DEFAULTS
