"""A network as an agent that does not search."""

import numpy as np

from tron_agents._agents.learned import Learned
from tron_agents._core.built_in import sample_actions
from tron_agents._core.stateful import Memory, Stateful
from tron_agents._core.turns import Turns
from tron_env import Position, States
from tron_env._core.states import layout_of, observe_seats, records_of
from tron_env._core.views import from_view
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.validate import check_float


class Policy(Learned, Stateful):
    """A trained network: one forward pass a move, and no search."""

    _kind = "policy"
    trusted = True
    seconds_per_move = 1e-5

    def __init__(
        self, *, temperature: float = 0.0, seed: int | None = None, version: int | None = None
    ) -> None:
        super().__init__(seed)
        self.set_version(version)
        self._temperature = check_float("temperature", temperature, 0, 100)

    def probabilities(self, position: Position, seat: int) -> Array:
        """The distribution that it samples from, or at temperature 0 takes the best action of.

        A recurrent network is in its initial state.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            float [A], by absolute action; 0 for those that are masked.

        Raises:
            InputError: If the seat is not active, or the network cannot play this game.
        """
        turns = Turns.single(position, seat)
        return np.asarray(self._distribution(turns.states, turns.pairs)[0])

    def initial_memory(self, states: States, count: int) -> Memory:
        return self._own.network.initial_state(count) if self._own else ()

    def select_with_memory(
        self, states: States, pairs: Array, rng_keys: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        logits, memory = self._logits(states, pairs, memory)
        if not self._temperature:
            return np.asarray(logits.argmax(1)), memory
        return sample_actions(self._weights(logits), rng_keys), memory

    def action_probs(self, states: States, pairs: Array) -> Array:
        if not self._temperature:
            return self._pure_probs(states, pairs)
        return self._distribution(states, pairs)

    def _distribution(self, states: States, pairs: Array) -> Array:
        logits, _ = self._logits(states, pairs, self.initial_memory(states, len(pairs)))
        weights = self._weights(logits).astype(np.float64)
        return np.asarray(weights / weights.sum(1, keepdims=True))

    def _weights(self, logits: Array) -> Array:
        """In proportion to the probabilities."""
        with np.errstate(over="ignore"):
            relative = logits - logits.max(1, keepdims=True)
            return np.asarray(np.exp(relative / (self._temperature or 1)))

    def _logits(self, states: States, pairs: Array, memory: Memory) -> tuple[Array, Memory]:
        """Logits [B, A] by absolute action, minus infinity where masked, and the next memory."""
        game = layout_of(states).game
        with error_context(self.name):
            model = self._model(game)
            states = model.fit(states)
            view = model.view_in(states)
            obs, masks = observe_seats(states, view, pairs)
            if not len(pairs):
                return np.zeros(masks.shape), memory
            output = model.predict(states, obs, memory)
        logits = np.where(masks, output.logits, -np.inf)
        if view.actions != game.action_modes[0]:
            ids = from_view(game, view, records_of(states), pairs, np.indices(logits.shape)[1])
            np.put_along_axis(logits, ids, logits.copy(), axis=1)
        return logits, output.state
