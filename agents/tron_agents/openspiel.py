"""OpenSpiel: every game as a `pyspiel` game, and policies and bots in both directions.

A state's information state is its position, which is all that the rest of the game depends on.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.batch_agent import BatchAgent, sample_actions
from tron_agents._core.turns import Turns
from tron_agents._ground_truth.action_probs import action_probs
from tron_agents._registry.specs import Spec, make
from tron_env import InputError, Position, States
from tron_env._jit import Array
from tron_env._util.errors import requires_extra

with requires_extra("openspiel"):
    import pyspiel
    from open_spiel.python.policy import Policy

    from tron_agents._envs.openspiel import register_games, unwrap

__all__ = ["from_bot", "from_policy", "register", "to_policy"]


def register() -> list[str]:
    """Register every game, plug-ins too, as "tron_env_tron", "tron_env_paper_hockey" and so on.

    Their parameters are the game's own options and `observation`, and two more. `seed` draws the
    start if the map has none. `masked` is true by default, so that the legal actions are those of
    the action mask; in Tron, false adds the moves that crash.

    Returns:
        The names for `pyspiel.load_game`.
    """
    return register_games()


def to_policy(agent: Spec, game: Any) -> Any:
    """Make an OpenSpiel policy from an agent whose action probabilities are known.

    Args:
        agent: A spec or an `Agent`.
        game: A registered game, or `pyspiel.convert_to_turn_based` of one.

    Returns:
        An `open_spiel.python.policy.Policy` for all players.

    Raises:
        InputError: If the game is not ours. From the policy, if the probabilities are unknown, or
            if the agent plays an action that is masked.
    """
    return _AgentPolicy(make(agent), game)


def from_policy(policy: Any, game: Any) -> Agent:
    """Make an agent that samples from an OpenSpiel policy. `exploit` knows its probabilities.

    Args:
        policy: It has `action_probabilities(state)`, as CFR's average policy does.
        game: Its game: a registered one, or `pyspiel.convert_to_turn_based` of one.

    Returns:
        An agent that all games share.

    Raises:
        InputError: If the game is not ours. From the agent, if the policy lacks a position.
    """
    return _PolicyAgent(policy, game)


def from_bot(bot: Any, game: Any) -> Agent:
    """Make an agent from an OpenSpiel bot, which gets each position as a state with no history.

    In a simultaneous game that was converted to turns, a bot in a later seat sees random actions
    in place of those that the earlier seats have not yet revealed.

    Args:
        bot: A `pyspiel.Bot` such as `MCTSBot`, or a list with one for each seat.
        game: Its game: a registered one, or `pyspiel.convert_to_turn_based` of one.

    Returns:
        An agent that all games share.

    Raises:
        InputError: If the game is not ours, or the list has the wrong length.
    """
    bots = list(bot) if isinstance(bot, Sequence) else [bot] * unwrap(game).num_players()
    if len(bots) != unwrap(game).num_players():
        raise InputError(f"give one bot, or one for each of the {game.num_players()} seats")
    return _BotAgent(bots, game)


class _AgentPolicy(Policy):
    def __init__(self, agent: Agent, game: Any) -> None:
        self._game = unwrap(game)  # It is unpickled first, and registers the games for the rest.
        self._agent = agent
        super().__init__(game, list(range(game.num_players())))

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        seat = state.current_player() if player_id is None else player_id
        text = str(state)  # A turn-based wrapper puts its own lines first.
        position = Position.from_text(text[text.index(f"{self._game.rules.name}\n") :])
        known = action_probs(self._agent, States([position]), np.array([seat]))
        if known is None:
            raise InputError(f"the action probabilities of {self._agent.name} are not known")
        probs = {action: float(known[0, action]) for action in state.legal_actions(seat)}
        if sum(probs.values()) < 1 - 1e-6:
            raise InputError(
                f"{self._agent.name} plays masked actions; load the game with masked=False"
            )
        return probs


class _SpielAgent(BatchAgent):
    seconds_per_move = 1e-4

    def __init__(self, source: object, game: Any) -> None:
        super().__init__()
        self.name = type(source).__name__
        self._game = unwrap(game)  # It is unpickled first, and registers the games for the rest.
        self._is_converted = game.get_type().dynamics != self._game.get_type().dynamics

    def check(self, position: Position) -> None:
        own = self._game.start
        if (position.game, position.players) != (own.game, own.players):
            raise InputError(f"{self.name} plays {own.game} for {own.players} players")

    def _state(self, position: Position, seat: int, rng_key: int) -> Any:
        """The state in which it is the turn of `seat`."""
        self.check(position)
        self._game.start = position
        game = pyspiel.convert_to_turn_based(self._game) if self._is_converted else self._game
        state = game.new_initial_state()
        while state.current_player() not in (seat, pyspiel.PlayerId.SIMULTANEOUS):
            legal = state.legal_actions()
            rng_key, index = divmod(rng_key, len(legal))
            state.apply_action(legal[index])
        return state


class _PolicyAgent(_SpielAgent):
    def __init__(self, policy: Any, game: Any) -> None:
        super().__init__(policy, game)
        self._policy = policy

    def action_probs(self, states: States, pairs: Array) -> Array:
        probs = np.zeros((len(pairs), self._game.num_distinct_actions()))
        for k, (game, seat) in enumerate(pairs.tolist()):
            state = self._state(states[game], seat, 0)
            player = [seat] if state.is_simultaneous_node() else []
            try:
                known = self._policy.action_probabilities(state, *player)
            except (KeyError, pyspiel.SpielError) as error:
                raise InputError(f"{self.name} lacks a position; play on its own map") from error
            probs[k, list(known)] = list(known.values())
        return probs

    def choose(self, turns: Turns) -> Array:
        return sample_actions(self.action_probs(turns.states, turns.pairs), self.rng_keys(turns))


class _BotAgent(_SpielAgent):
    seconds_per_move = 1e-2

    def __init__(self, bots: list[Any], game: Any) -> None:
        super().__init__(bots[0], game)
        self._bots = bots

    def choose(self, turns: Turns) -> Array:
        actions = np.empty(len(turns.pairs), np.int64)
        keys = self.rng_keys(turns).tolist()
        for k, (game, seat) in enumerate(turns.pairs.tolist()):
            self._bots[seat].restart()
            actions[k] = self._bots[seat].step(self._state(turns.states[game], seat, keys[k]))
        return actions
