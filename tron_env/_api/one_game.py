"""What PettingZoo's two interfaces share: a batch of one game, seen seat by seat."""

import copy
import functools
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np
from gymnasium.spaces import Discrete, Space

from tron_env._api import render
from tron_env._api.masked import observation_space_of, with_mask
from tron_env._api.reset_options import check_reset_options
from tron_env._core.batch_env import BatchEnv, DrivenBatch, engine_of
from tron_env._core.engine import Engine
from tron_env._core.game import DEFAULT_GAME
from tron_env._core.options import EnvOptions
from tron_env._core.position import Position
from tron_env._jit import Array
from tron_env._util.validate import check_bool, check_int

Infos = dict[str, dict[str, Any]]


class _Seat:
    """One seat's slices of the batch's arrays. Memoryviews give Python scalars fastest."""

    def __init__(self, engine: Engine, seat: int, mask_in_observation: bool) -> None:
        self.index = seat
        self._engine = engine
        out = engine.out
        own = 0, slice(seat, seat + 1)
        self.obs = out.obs[own].reshape(engine.view.shape)
        self.mask = out.masks[0, seat].view(np.int8)
        self._copy_mask = self.mask.copy
        self.active: Any = out.active[own].data
        self.reward: Any = out.reward[own].data
        self.terminated: Any = out.terminated[own].data
        self.truncated: Any = out.truncated[own].data
        self._mask_in_observation = mask_in_observation
        self.observe: Callable[[], Any] = self._masked if mask_in_observation else self.obs.copy
        self._action: Any = engine.actions[own].data
        self._max_action = len(self.mask) - 1

    def set_action(self, action: object) -> None:
        if type(action) is not int or not 0 <= action <= self._max_action:
            action = check_int(f"the action of player_{self.index}", action, 0, self._max_action)
        self._action[0] = action

    def info(self) -> dict[str, Any]:
        """By PettingZoo's convention the mask is in one place, and TorchRL fails on a second."""
        if self._mask_in_observation:
            return {"active": self.active[0]}
        return {"action_mask": self._copy_mask(), "active": self.active[0]}

    def _masked(self) -> dict[str, Array]:
        return with_mask(self.obs.copy(), self.mask)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Seat, (self._engine, self.index, self._mask_in_observation)


class OneGame:
    """The spaces, the position and the rendering."""

    # Whether an agent discounts once for each step of its own, as shaping then must.
    _discounts_own_steps = False

    def __init__(
        self,
        game: str = DEFAULT_GAME,
        *,
        render_mode: str | None = None,
        illegal: str = "lose",
        mask_in_observation: bool = False,
        keep_dead: bool = False,
        **options: Unpack[EnvOptions],
    ) -> None:
        self.render_mode = render.checked_mode(render_mode)
        given = {**options, "illegal": illegal}
        batch = DrivenBatch(1, game, given, observe=True, own_steps=self._discounts_own_steps)
        self._batch: BatchEnv = batch
        self._engine = engine_of(batch)
        self._take_actions: Callable[[], object] = self._engine.advance
        self._seed = options.get("seed")
        self._keep_dead = check_bool("keep_dead", keep_dead)
        space = observation_space_of(batch, mask_in_observation)
        self._seats = {
            f"player_{seat}": _Seat(self._engine, seat, mask_in_observation)
            for seat in range(batch.players)
        }
        self.metadata: dict[str, Any] = {**render.METADATA, "name": f"{batch.game}_v0"}
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        self.observation_spaces = {a: copy.deepcopy(space) for a in self._seats}
        self.action_spaces = {a: copy.deepcopy(batch.action_space) for a in self._seats}
        self.state_space = batch.state_space

    @functools.cached_property
    def np_random(self) -> np.random.Generator:
        """A generator for wrappers, seeded like the environment. The games do not draw from it."""
        return np.random.default_rng(self._seed)

    def observation_space(self, agent: str) -> Space[Any]:
        """An agent's observation space.

        Args:
            agent: One of `possible_agents`.

        Returns:
            The same `Box` on every call, or `Dict` with `mask_in_observation`.
        """
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "Discrete[Any]":
        """An agent's action space.

        Args:
            agent: One of `possible_agents`.

        Returns:
            The same `Discrete(A)` on every call.
        """
        return self.action_spaces[agent]

    @property
    def position(self) -> Position:
        """The current position, for search agents."""
        return self._batch.position(0)

    def state(self) -> Array:
        """The global state, for a centralised critic.

        Returns:
            The game's default observation for seat 0, an array in `state_space`.

        Raises:
            InputError: Before the first `reset`.
        """
        state: Array = self._batch.state()[0]
        return state

    def render(self) -> str | Array | None:
        """Render the current position.

        Returns:
            Text for "ansi", uint8 [H, W, 3] for "rgb_array", and otherwise None.

        Raises:
            InputError: Before the first `reset`.
        """
        return render.render(self.position, self.render_mode)

    def close(self) -> None:
        """Do nothing: the environment holds no resources."""

    def _start_game(self, seed: int | None, options: dict[str, Any] | None) -> None:
        position = other_map = None
        if options:
            check_reset_options(options)
            position = options.get("position")
            other_map = options.get("map")
        if seed is None and position is None and other_map is None:
            self._restart()
        else:
            self._batch.reset(seed, positions=position, map=other_map)
        if seed is not None:
            self._seed = seed
            vars(self).pop("np_random", None)
        has_all = position is None or self._keep_dead
        playing = () if has_all else self.position.playing
        self.agents = [a for a, seat in self._seats.items() if has_all or seat.index in playing]
        if self.render_mode == "human":
            self.render()

    def _restart(self) -> None:
        self._engine.start(self._engine.all_games)  # `reset`, with nothing to check

    def _advance(self) -> None:
        self._take_actions()
        if self._keep_dead:  # Agents that are out terminate only with the game.
            out = self._engine.out
            out.terminated[0] = out.done[0] & ~out.truncated[0]
        if self.render_mode == "human":
            self.render()

    def _infos(self) -> Infos:
        return {agent: self._seats[agent].info() for agent in self.agents}
