"""`BatchAgent`: the base of our own agents, which act without Python for each game."""

import copy
import dataclasses
import os
import secrets
from typing import Self

import numpy as np

from tron_agents._core.agent import Agent
from tron_agents._core.analysis import (
    Analysis,
    BatchAnalysis,
    analysis,
    batch_analysis,
    wanted_reports,
)
from tron_agents._core.built_in import Traits
from tron_agents._core.turns import Turns
from tron_agents._networks.choice import ModelChoice
from tron_agents._networks.model import Model
from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.game import split_radius
from tron_env._core.rng import check_seed
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context


class BatchAgent(Traits, Agent):
    """All games share it. A subclass defines `choose`, and `search` if it `analyses`."""

    seconds_per_move = 1e-6
    analyses = False
    models = ModelChoice()  # the networks that it plays by; here none

    def __init__(self, seed: int | None = None) -> None:
        self._salt = 0 if seed is None else check_seed(seed)
        self._rng = np.random.default_rng(secrets.randbits(64) if seed is None else self._salt)
        self._pid = os.getpid()

    def choose(self, turns: Turns) -> Array:
        """Absolute actions [B]."""
        raise NotImplementedError

    def search(self, turns: Turns, rng_keys: Array, reports: Array) -> Array:
        """`choose`, which also fills in `reports`: one for each turn, or one for all."""
        raise NotImplementedError

    def rng_keys(self, turns: Turns) -> Array:
        """int64 [B] random bits.

        In a `BatchEnv` they come from each game's own stream, so games do not affect each other
        and the env is untouched. Elsewhere they come from a generator of its own.
        """
        if turns.engine:
            return turns.engine.rng_keys(self._salt, turns.pairs)
        if self._pid != os.getpid():  # A fork may have left the generator's lock held.
            self._rng = copy.deepcopy(self._rng)
            self._pid = os.getpid()
        # The same as `integers(1 << 63)`, whose checks would take a third of a quick move.
        return (self._rng.bit_generator.random_raw(len(turns.pairs)) >> 1).view(np.int64)

    def act(self, position: Position, seat: int) -> int:
        return int(self.choose(Turns.single(position, seat))[0])

    def act_batch(self, env: BatchEnv | States, seats: Array | None = None) -> Array:
        turns = Turns.in_batch(env, seats)
        return turns.scatter(turns.to_mode(self.choose(turns)))

    def analyse(self, position: Position, seat: int) -> Analysis:
        (action,), (report,) = self._report(Turns.single(position, seat))
        return analysis(position, action, report)

    def analyse_batch(self, env: BatchEnv | States, seats: Array | None = None) -> BatchAnalysis:
        turns = Turns.in_batch(env, seats)
        return batch_analysis(turns, *self._report(turns))

    def _report(self, turns: Turns) -> tuple[Array, Array]:
        """Absolute actions [B] and reports [B]."""
        if not self.analyses:
            raise InputError(f"{self.name} cannot analyse; use a search agent such as alphabeta")
        reports = wanted_reports(turns)
        return self.search(turns, self.rng_keys(turns), reports), reports

    def _pure_probs(self, states: States, pairs: Array) -> Array:
        """`action_probs`, for an agent that leaves nothing to chance."""
        return np.eye(len(layout_of(states).game.action_names))[self.choose(Turns(states, pairs))]

    def with_model(self, model: Model) -> Self:
        """With this network in place of the shipped ones."""
        self.models = self.models.with_own(model)
        self.trained_for = model.example
        self.radius = model.view.radius if model.example else split_radius(model.observation)[1]
        return self

    def pinned(self, version: int) -> Self:
        """A copy that plays this version of the shipped weights, unless it names other weights."""
        agent = copy.copy(self)
        agent.models = dataclasses.replace(self.models, version=self.models.version or version)
        return agent

    def plays(self, game: str) -> bool:
        return super().plays(game) and self.models.covers(game)

    def check(self, position: Position) -> None:
        with error_context(self.name):
            self.models.check(position)

    def weights_digest(self, game: str) -> str | None:
        return self.models.for_game(game).digest if self.models.kind else None


def sample_actions(weights: Array, rng_keys: Array) -> Array:
    """[B] drawn in proportion to `weights` [B, A]."""
    cumulative = weights.cumsum(1)
    uniform = (rng_keys[:, None] & 0xFFFFFFFF) / 2**32
    return np.asarray((cumulative > uniform * cumulative[:, -1:]).argmax(1))
