"""The `Agent` interface."""

from typing import Any, SupportsIndex

import numpy as np

from tron_agents._core.analysis import Analysis, BatchAnalysis, batch_analysis, wanted_reports
from tron_agents._core.copies import Copies, act_once
from tron_agents._core.turns import Turns
from tron_agents._user_code.loader import by_source
from tron_env import BatchEnv, InputError, Position, States
from tron_env._core.engine import Engine
from tron_env._core.rng import MAX_SEED
from tron_env._jit import Array


class Agent:
    """The base of all agents. Subclass it and define `act`.

    Environments and matches give each game and seat its own deep copy of such an agent, so it may
    keep any state. One that defines `act_batch` is shared by all games instead.
    """

    _spec: str | None = None

    @property
    def name(self) -> str:
        """The spec that made this agent, or else the name of its class. It can be set."""
        return self._spec or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._spec = name

    def act(self, position: Position, seat: int) -> int:
        """Choose an action.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            An absolute action, as `position.play` takes it.

        Raises:
            InputError: From a built-in agent, if the seat is not active or it cannot play the game.
        """
        raise NotImplementedError(f"{type(self).__name__} must define act(self, position, seat)")

    def act_batch(self, env: BatchEnv | States, seats: Array | None = None) -> Array:
        """Choose actions in N games.

        By default it asks a copy of the agent for each game and seat. In a `BatchEnv` a copy lasts
        as long as its game, and is told of each step. `States` have no past, so there it lasts for
        this one action.

        Args:
            env: The games. Environments and matches always pass a `BatchEnv`.
            seats: bool [N, P]: whom to act for, by default all. Inactive seats are skipped.

        Returns:
            int [N, P], in the action mode of a `BatchEnv` and absolute for `States`; 0 for the
                other seats.

        Raises:
            InputError: If an action is illegal, or the agent cannot play this game.
        """
        turns = Turns.in_batch(env, seats)
        engine = turns.engine
        chosen = _ask_lasting(self, turns, engine, seats) if engine else _ask_once(self, turns)
        return turns.scatter(turns.to_mode(np.array(chosen, np.int64)))

    def analyse(self, position: Position, seat: int) -> Analysis:
        """Evaluate each action. Only agents that search or look ahead can.

        Args:
            position: The game as it stands.
            seat: An active seat.

        Returns:
            The values of all actions, and the principal variation.

        Raises:
            InputError: If this agent cannot analyse, or the seat is not active.
        """
        raise InputError(f"{self.name} cannot analyse; use a search agent such as alphabeta")

    def analyse_batch(self, env: BatchEnv | States, seats: Array | None = None) -> BatchAnalysis:
        """`analyse` in N games.

        Args:
            env: The games.
            seats: bool [N, P]: whom to analyse for, by default all. Inactive seats are skipped.

        Returns:
            The results, in the action mode of a `BatchEnv` and absolute for `States`.

        Raises:
            InputError: If this agent cannot analyse, or the result is too large.
        """
        turns = Turns.in_batch(env, seats)
        reports = wanted_reports(turns)
        actions = np.zeros(len(reports), np.int64)
        for k, (game, seat) in enumerate(turns.pairs.tolist()):
            found = self.analyse(turns.position(game), seat)
            actions[k] = found.action
            for name in "values", "proven", "strategy", "depth", "nodes":
                if (value := getattr(found, name)) is not None:
                    reports[name][k] = value
        return batch_analysis(turns, actions, reports)

    def on_start(self, position: Position, seat: int, seed: int) -> None:
        """Called when a game begins.

        Args:
            position: The start.
            seat: This agent's seat.
            seed: Draw random numbers from it, and a match is repeatable.
        """

    def on_step(self, position: Position, actions: dict[int, int]) -> None:
        """Called after each step.

        Args:
            position: The new position.
            actions: By seat, the absolute actions that led to it.
        """

    def on_end(self, position: Position) -> None:
        """Called when the game is over, or is abandoned.

        Args:
            position: The last position.
        """

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A class from a user's file is pickled with its source: no import would find it."""
        plain = super().__reduce_ex__(max(2, int(protocol)))
        return *(by_source(type(self)) or plain[:2]), *plain[2:]


def _ask_lasting(agent: Agent, turns: Turns, engine: Engine, seats: Array | None) -> list[int]:
    """Seats that wait get their copies too, so that these miss no step."""
    copies = engine.watchers.get(id(agent))
    if not isinstance(copies, Copies):
        copies = Copies(engine, agent)
    pairs = np.argwhere(np.logical_and(turns.states.playing, True if seats is None else seats))
    copies.start(pairs, [agent] * len(pairs))
    return [copies.act(game, seat) for game, seat in turns.pairs.tolist()]


def _ask_once(agent: Agent, turns: Turns) -> list[int]:
    """Each copy is seeded by its position and seat, so the answers are repeatable."""
    keys = turns.states.keys().tolist()
    return [
        act_once(agent, turns.position(game), seat, (keys[game] + seat) % MAX_SEED)
        for game, seat in turns.pairs.tolist()
    ]
