"""A batch seen by one learner in each game, while agents play the other seats."""

import collections
from collections.abc import Iterable
from typing import Any

import numpy as np

from tron_agents._envs import kernels
from tron_agents._envs.opposition import Opposition
from tron_agents._envs.options import Pool
from tron_env import InputError, Position
from tron_env._api import render
from tron_env._api.masked import observation_space_of, with_mask
from tron_env._core.batch_env import MAX_GAMES, DrivenBatch, check_max_steps, engine_of
from tron_env._core.rng import check_seed
from tron_env._core.views import check_observations
from tron_env._jit import Array
from tron_env._util.validate import check_array, check_int


def episode_limit(max_steps: object = None, max_episode_steps: object = None) -> int | None:
    """The most steps of a learner. To Gymnasium, a `max_episode_steps` of -1 is no limit."""
    if isinstance(max_episode_steps, int) and max_episode_steps == -1:
        max_episode_steps = None
    limits = check_max_steps(max_steps), check_max_steps(max_episode_steps, "max_episode_steps")
    return min(filter(None, limits), default=None)


class LearnerBatch:
    """N learners, each of which acts now or needs a reset. `learners` and `games` are bool [N]."""

    _per_game = 1

    def __init__(
        self,
        num_envs: int,
        game: str,
        opponent: Pool = "random",
        seat: int | None = None,
        mask_in_observation: bool = False,
        max_steps: int | None = None,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._max_steps = episode_limit(max_steps, max_episode_steps)
        self.num_envs = check_int("num_envs", num_envs, self._per_game, MAX_GAMES)
        options = {"illegal": "lose", "max_steps": self._max_steps, **options}
        self.env = DrivenBatch(self.num_envs // self._per_game, game, options, skip_masks=True)
        self.engine = engine_of(self.env)
        check_observations(self.engine.game, self.engine.view, self.num_envs)
        self.observation_space = observation_space_of(self.env, mask_in_observation)
        self._mask_in_observation = mask_in_observation
        self.pairs = np.column_stack(np.divmod(np.arange(self.num_envs), self._per_game))
        if seat is not None:
            self.pairs[:, 1] = check_int("seat", seat, 0, self.env.players - 1)
        self._draws_seats = seat is None and self._per_game == 1
        self._first_slots = self.pairs @ [self.env.players, 1]
        self._slots = self._first_slots  # `pairs` as indices into a flattened [N, P]
        self.opposition = Opposition(self.env, self._sides(seat))
        self.opposition.set_pool(opponent)

    @property
    def seats(self) -> Array:
        return self.pairs[:, 1]

    def ended(self) -> Array:
        """A new bool [N]: who needs a reset."""
        return self._for_learners(self.opposition.status.ended)

    def terminated(self) -> Array:
        """A new bool [N]."""
        return self._for_learners(self.opposition.status.is_out)

    def truncated(self) -> Array:
        """A new bool [N]. As with Gymnasium's `TimeLimit`, it is true even if a learner is out."""
        if self._max_steps is None:
            return np.zeros(self.num_envs, bool)
        return self._for_learners(self.engine.origins["steps"] >= self._max_steps)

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
        self.engine.check_started()
        opposition = self.opposition
        chosen = check_array("actions", actions, learners.shape, np.int64)
        num_actions = len(self.engine.game.action_names)
        refusal = kernels.submit_actions(
            opposition.status.ended, self.pairs, learners, chosen, num_actions, opposition.actions
        )
        if refusal == kernels.OUT_OF_RANGE:
            raise InputError(f"each action must be a whole number from 0 to {num_actions - 1}")
        if refusal == kernels.ENDED:
            raise InputError("a game has ended; call reset() before stepping it again")
        opposition.step(learners[:: self._per_game])
        reward: Array = opposition.outcome.reward.take(self._slots)
        return reward

    def _sides(self, seat: int | None) -> Array:
        each_seat = np.eye(self.env.players, dtype=bool)
        return each_seat if seat is None else each_seat[[seat]]

    def _for_learners(self, of_games: Array) -> Array:
        return of_games.copy() if self._per_game == 1 else of_games.repeat(self._per_game)

    def _restart(self, games: Array, seed: Any, positions: Any, other_map: Any = None) -> None:
        self.opposition.start(games, seed, positions, other_map)
        if self._draws_seats:
            self.pairs[:, 1] = self.opposition.side
            self._slots = self._first_slots + self.opposition.side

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


class SelfPlayBatch(LearnerBatch):
    """Learners 2i and 2i + 1 have the seats of game i."""

    _per_game = 2

    def _sides(self, seat: int | None) -> Array:
        if self.num_envs % 2 or self.env.players != 2 or not self.engine.game.simultaneous:
            raise InputError(
                "opponent 'self' needs an even num_envs and two players who move at once; "
                "for other games call env.set_opponent(model)"
            )
        if seat is not None:
            raise InputError("with opponent 'self' the learners have both seats; leave out seat")
        return np.ones((1, 2), bool)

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
