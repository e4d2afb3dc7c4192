"""A batch seen by one learner in each game, while agents play the other seats."""

import collections
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from tron_agents._agents.function import model_opponent
from tron_agents._core.agent import Agent
from tron_agents._core.built_in import traits
from tron_agents._core.seating import CALLER, Seating
from tron_agents._envs import kernels
from tron_agents._envs.options import Pool
from tron_agents._registry.specs import make
from tron_env import BatchEnv, InputError, Position
from tron_env._api import render
from tron_env._api.masked import observation_space_of, with_mask
from tron_env._core.batch_env import MAX_GAMES, engine_of, refuse_batch_options
from tron_env._core.position import start_position
from tron_env._core.rng import check_seed
from tron_env._core.task_engine import check_max_steps
from tron_env._core.views import check_observations
from tron_env._jit import Array
from tron_env._util.errors import InputWarning
from tron_env._util.validate import check_array, check_int

_MAX_RESETS = 100


def episode_limit(max_steps: object = None, max_episode_steps: object = None) -> int | None:
    """The most steps of a learner. To Gymnasium, a `max_episode_steps` of -1 is no limit."""
    if isinstance(max_episode_steps, int) and max_episode_steps == -1:
        max_episode_steps = None
    limits = check_max_steps(max_steps), check_max_steps(max_episode_steps, "max_episode_steps")
    return min(filter(None, limits), default=None)


class Learners:
    """N learners in the games of a `BatchEnv`. `learners` are bool [N]."""

    def __init__(
        self,
        num_envs: int,
        per_game: int,
        game: str,
        illegal: str = "lose",
        mask_in_observation: bool = False,
        max_steps: int | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        refuse_batch_options(options)
        self._max_steps = episode_limit(max_steps, max_episode_steps)
        self.num_envs = check_int("num_envs", num_envs, per_game, MAX_GAMES)
        games = self.num_envs // per_game
        self.env = BatchEnv(games, game, illegal=illegal, autoreset=False, observe=False, **options)
        self.engine = engine_of(self.env)
        self.engine.settings["skip_masks"] = True
        check_observations(self.engine.game, self.engine.view, self.num_envs)
        if warning := self.engine.game.view_warning(self.engine.view):
            warnings.warn(warning, InputWarning, stacklevel=4)
        self.pairs = np.column_stack(np.divmod(np.arange(self.num_envs), per_game))  # game, seat
        self.observation_space = observation_space_of(self.env, mask_in_observation)
        self._mask_in_observation = mask_in_observation
        self.terminated = np.zeros(self.num_envs, bool)
        # As with Gymnasium's `TimeLimit`, the last step is truncated even if it terminates.
        self.truncated = np.zeros(self.num_envs, bool)
        self._steps = np.zeros(self.num_envs, np.int64)

    @property
    def seats(self) -> Array:
        return self.pairs[:, 1]

    def ended(self) -> Array:
        """A new bool [N]: who needs a reset."""
        return self.terminated | self.truncated

    def position(self, learner: int) -> Position:
        return self.env.position(self.pairs[learner, 0])

    def render(self, learner: int, mode: str | None) -> Any:
        return render.render(self.position(learner), mode)

    def observe(self, rows: Array | None = None) -> tuple[Any, Array]:
        """New observations and int8 masks, for all learners or for those in `rows` (int [B])."""
        obs, masks = self.engine.observe(self.pairs if rows is None else self.pairs.take(rows, 0))
        return with_mask(obs, masks) if self._mask_in_observation else obs, masks.view(np.int8)

    def unbatch(self, obs: Any) -> Iterable[Any]:
        """One for each learner, from what `observe` gave."""
        if self._mask_in_observation:
            return map(with_mask, obs["observation"], obs["action_mask"])
        rows: Array = obs
        return rows

    def reset(
        self, games: Array, seed: Any = None, position: Any = None, maps: list[Any] | None = None
    ) -> None:
        """`seed` and `position` are each one for all games, or like `maps` a list with Nones."""
        if maps or isinstance(seed, list | tuple) or isinstance(position, list | tuple):
            self._reset_each(games, seed, position, maps or [None] * len(games))
        else:
            self._restart(games, seed, position)

    def step(self, actions: object, learners: Array) -> Array:
        """Take `actions` [N] for `learners`, and return the rewards [N]."""
        raise NotImplementedError

    def close(self) -> None:
        """End the opponents' games."""

    def _start(self, games: Array, seed: Any, positions: Any, other_map: Any) -> None:
        raise NotImplementedError

    def _restart(self, games: Array, seed: Any, positions: Any, other_map: Any = None) -> None:
        self._start(games, seed, positions, other_map)
        if self._max_steps is not None:
            learners = games[self.pairs[:, 0]]
            self._steps[learners] = 0
            self.truncated[learners] = False

    def _count_step(self, learners: Array) -> None:
        if self._max_steps is not None:
            self._steps += learners
            self.truncated = self._steps >= self._max_steps

    def _reset_each(self, games: Array, seed: Any, position: Any, maps: list[Any]) -> None:
        """`BatchEnv.reset` takes one map, and seeds and positions for all its games or for none."""
        if seed is not None and not isinstance(seed, list | tuple | np.ndarray):
            check_seed(seed)
            seed = range(int(seed), int(seed) + len(games))
        seeds = _one_each("seed", seed, games)
        positions = _one_each("position", position, games)
        groups = collections.defaultdict(list)
        for i in np.flatnonzero(games).tolist():
            map_id = 0 if maps[i] is None else id(maps[i])
            groups[positions[i] is not None, map_id, seeds[i] is not None].append(i)
        seeds = [0 if one is None else one for one in seeds]
        for one in seeds:
            check_seed(one)
        if len(groups) > 1 and games.all() and not self.engine.started:
            self._restart(games, None, None)  # The first reset must start every game.
        # Positions and maps may be refused, so they go first.
        for (is_placed, _, is_seeded), rows in sorted(groups.items(), reverse=True):
            group = np.isin(np.arange(len(games)), rows)
            starts = positions if is_placed else None, maps[rows[0]]
            self._restart(group, seeds if is_seeded else None, *starts)


def _one_each(what: str, value: Any, games: Array) -> list[Any]:
    """A value for each game, from one for all, one for each, or one for each of `games`."""
    if value is None or isinstance(value, Position):
        return [value] * len(games)
    values = list(value)
    if len(values) == len(games):
        return values
    if len(values) != games.sum():
        raise InputError(f"give one {what}, or a list of {len(games)}, not of {len(values)}")
    remaining = iter(values)
    return [next(remaining) if chosen else None for chosen in games]


class LearnerBatch(Learners):
    """Between calls, each game waits for its learner's action, or that learner is out."""

    def __init__(
        self,
        num_envs: int,
        game: str,
        opponent: Pool = "random",
        seat: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(num_envs, 1, game, **options)
        last_seat = self.env.players - 1
        self._fixed_seat = -1 if seat is None else check_int("seat", seat, 0, last_seat)
        self._seating = Seating(self.env, [])
        self._joint = np.zeros_like(self._seating.agent_ids)  # the actions of all seats
        self._waiting = np.zeros(self.num_envs, bool)  # for the opponents to move
        self._pools = np.zeros((self.num_envs, 2), np.int64)  # start and size in `Seating.agents`
        self.set_opponent(opponent)
        # The learner discounts once for each step of its own, so shaping must too.
        self.engine.settings["waiting_gamma"] = 1

    def set_opponent(self, opponent: Pool, learners: Array | slice = slice(None)) -> None:
        """Running games keep their opponents."""
        specs: list[Any] = list(opponent) if isinstance(opponent, list | tuple) else [opponent]
        if not specs:
            raise InputError("opponent is an empty pool; give at least one")
        seating = self._seating
        agents = [*seating.agents, *map(self._make, specs)]
        self._pools[learners] = len(seating.agents), len(specs)
        # Drop the agents that are in no pool and no game.
        taken = seating.agent_ids != CALLER
        pooled = [start + k for start, size in np.unique(self._pools, axis=0) for k in range(size)]
        kept = np.union1d(pooled, seating.agent_ids[taken])
        seating.set_agents([agents[k] for k in kept])
        seating.agent_ids[taken] = np.searchsorted(kept, seating.agent_ids[taken])
        self._pools[:, 0] = np.searchsorted(kept, self._pools[:, 0])

    def step(self, actions: object, learners: Array) -> Array:
        self.engine.check_started()
        chosen = check_array("actions", actions, learners.shape, np.int64)
        num_actions = len(self.engine.game.action_names)
        refusal = kernels.submit_actions(
            self.ended(), self.pairs, learners, chosen, num_actions, self._joint
        )
        if refusal == kernels.OUT_OF_RANGE:
            raise InputError(f"each action must be a whole number from 0 to {num_actions - 1}")
        if refusal == kernels.ENDED:
            raise InputError("a game has ended; call reset() before stepping it again")
        reward = self._play(learners)
        self._count_step(learners)
        self._seating.leave(self.ended())
        return reward

    def close(self) -> None:
        self._seating.leave(self.engine.all_games)

    def _make(self, spec: Any) -> Agent:
        if not hasattr(spec, "predict") or isinstance(spec, Agent):
            return make(spec)
        agent = model_opponent(spec, self.engine.view)
        traits(agent).check(start_position(self.engine.game, self.engine.setup))
        return agent

    def _start(self, games: Array, seed: Any, positions: Any, other_map: Any) -> None:
        """A game that ends before its learner's first turn is replaced."""
        for _ in range(_MAX_RESETS):
            left = self._seating.positions(games)
            if seed is None and positions is None and other_map is None and self.engine.started:
                self.engine.start(games)  # the usual case, with nothing to check
            else:
                self.env.reset(seed, games, positions, map=other_map)
            self._seating.leave(games, left)  # Only now, since `reset` may refuse.
            if self._draw_seats(games):
                return
            self._play(self._waiting)
            games = games & self.terminated
            seed = None
            if not np.count_nonzero(games):
                return
        raise InputError("games keep ending before the learner moves; use another map or seat")

    def _draw_seats(self, games: Array) -> bool:
        """Returns whether all their learners act at once."""
        agent_ids = self._seating.agent_ids
        inputs = self.engine.records, self.engine.streams, games, self._fixed_seat, self._pools
        outputs = self.pairs, agent_ids, self.terminated, self._waiting
        all_active = kernels.draw_seats(*inputs, *outputs)
        self._seating.seat(games, agent_ids)
        return all_active

    def _play(self, games: Array) -> Array:
        """Step `games` until each learner is active or out, and return the summed rewards."""
        engine = self.engine
        reward = np.zeros(self.num_envs)
        outputs = reward, self.terminated, self._waiting
        while True:
            self._seating.act(self._joint, games)
            self._seating.advance(self._joint, games)
            if not kernels.collect(engine.records, self.pairs, games, engine.out.reward, *outputs):
                return reward
            games = self._waiting


class SelfPlayBatch(Learners):
    """Learners 2i and 2i + 1 have the seats of game i."""

    def __init__(self, num_envs: int, game: str, **options: Any) -> None:
        super().__init__(num_envs, 2, game, **options)
        if num_envs % 2 or self.env.players != 2 or not self.engine.game.simultaneous:
            raise InputError(
                "opponent 'self' needs an even num_envs and two players who move at once; "
                "for other games call env.set_opponent(model)"
            )

    def reset(
        self, learners: Array, seed: Any = None, position: Any = None, maps: list[Any] | None = None
    ) -> None:
        """Game i takes the i-th of a list of seeds, and its two learners' position or map."""
        if isinstance(seed, list):
            seed = seed[: self.env.num_envs]
        if isinstance(position, list):
            if position[::2] != position[1::2]:
                raise InputError("learners 2i and 2i + 1 share a game; give them the same position")
            position = position[::2]
        if maps and maps[::2] != maps[1::2]:
            raise InputError("learners 2i and 2i + 1 share a game; give them the same map")
        if (learners[::2] != learners[1::2]).any():
            raise InputError("learners 2i and 2i + 1 share a game; reset them together")
        super().reset(learners[::2], seed, position, maps and maps[::2])

    def step(self, actions: object, learners: Array) -> Array:
        chosen = check_array("actions", actions, learners.shape, np.int64)
        step = self.env.step(chosen.reshape(-1, 2), learners[::2])
        self.terminated = np.repeat(step.done, 2)
        self._count_step(learners)
        return step.reward.flatten()

    def _start(self, games: Array, seed: Any, positions: Any, other_map: Any) -> None:
        self.env.reset(seed, games, positions, map=other_map)
        self.terminated[np.repeat(games, 2)] = False
