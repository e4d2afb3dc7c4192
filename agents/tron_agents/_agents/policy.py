"""A network as an agent that does not search."""

import numpy as np

from tron_agents._agents.recurrent import RecurrentStates
from tron_agents._core.batch_agent import BatchAgent, sample_actions
from tron_agents._core.turns import Turns
from tron_agents._networks.choice import ModelChoice
from tron_agents._networks.network import State
from tron_env import Position, States
from tron_env._core.states import observe_seats, records_of
from tron_env._core.views import from_view
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_float


class Policy(BatchAgent):
    """A trained network: one forward pass a move, and no search."""

    trusted = True
    seconds_per_move = 1e-5

    def __init__(
        self,
        *,
        temperature: float | None = None,
        seed: int | None = None,
        version: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.models = ModelChoice("policy", version)
        is_set = temperature is not None  # If not, it plays its best move, as at 0.
        self.temperature = check_float("temperature", temperature, 0, 100) if is_set else None
        self._recurrent = RecurrentStates()

    def probabilities(self, position: Position, seat: int) -> Array:
        """The distribution that it samples from, or at temperature 0 takes the best action of.

        A recurrent network is in the state that `act` has left it in for this seat.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            float [A], by absolute action; 0 for those that are masked.

        Raises:
            InputError: If the seat is not active, or the network cannot play this game.
        """
        return np.asarray(self._distribution(Turns.single(position, seat))[0])

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        self._recurrent.restart(seat)

    def choose(self, turns: Turns) -> Array:
        logits, state = self._logits(turns)
        self._recurrent.store(turns, state)
        if not self.temperature:
            return np.asarray(logits.argmax(1))
        return sample_actions(self._weights(logits), self.rng_keys(turns))

    def action_probs(self, states: States, pairs: Array) -> Array | None:
        if self.models.own and self.models.own.network.initial_state(1):
            return None
        if not self.temperature:
            return self._pure_probs(states, pairs)
        return self._distribution(Turns(states, pairs))

    def _distribution(self, turns: Turns) -> Array:
        weights = self._weights(self._logits(turns)[0]).astype(np.float64)
        return np.asarray(weights / weights.sum(1, keepdims=True))

    def _weights(self, logits: Array) -> Array:
        """In proportion to the probabilities."""
        with np.errstate(over="ignore"):
            relative = logits - logits.max(1, keepdims=True)
            return np.asarray(np.exp(relative / (self.temperature or 1)))

    def _logits(self, turns: Turns) -> tuple[Array, State]:
        """Logits [B, A] by absolute action, minus infinity where masked, and the next state."""
        game = turns.game
        pairs = turns.pairs
        with error_context(self.name):
            model = self.models.for_game(game.name)
            states = model.fit(turns.states)
            view = model.view_in(states)
            obs, masks = observe_seats(states, view, pairs)
            if not len(pairs):
                return np.zeros(masks.shape), ()
            state = self._recurrent.load(turns, model.network.initial_state)
            output = model.predict(states, obs, state)
        logits = np.where(masks, output.logits, -np.inf)
        if view.actions != game.action_modes[0]:
            ids = from_view(game, view, records_of(states), pairs, np.indices(logits.shape)[1])
            np.put_along_axis(logits, ids, logits.copy(), axis=1)
        return logits, output.state
