"""Temporary."""

from tron_agents._core.batch_agent import BatchAgent, sample_actions  # noqa: F401
from tron_agents._networks.network import State as Memory  # noqa: F401


class Stateful: ...


class Batched(BatchAgent):
    def choose(self, turns):  # type: ignore[no-untyped-def]
        return self.select_actions(turns.states, turns.pairs, self.rng_keys(turns))
