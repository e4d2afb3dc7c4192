"""`BatchEnv`: many games stepped by one kernel. Every other environment is built on it."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from gymnasium.spaces import Box, Discrete

from tron_env._core.engine import Engine
from tron_env._core.function_engine import FunctionEngine
from tron_env._core.game import DEFAULT_GAME, Setup, checked_setup, find_game, with_radius
from tron_env._core.hooks import players_of
from tron_env._core.options import EnvOptions, GameOptions, Observation, RewardFunction
from tron_env._core.position import Position, record_of, start_position
from tron_env._core.rng import SEED_MODULUS, check_seed
from tron_env._core.states import (
    Layout,
    States,
    fit_positions,
    layout_of,
    observe_seats,
    records_of,
    wrap_records,
)
from tron_env._core.step import Step
from tron_env._jit import Array
from tron_env._util.errors import InputError, error_context
from tron_env._util.threads import check_threads
from tron_env._util.validate import check_array, check_bool, check_choice, check_float, check_int

MAX_GAMES = 1 << 20
_OPTIONS = ("game", *EnvOptions.__annotations__, "illegal", "final_observation")
_FRAMEWORK_OPTIONS = {
    "mask_in_observation": "the frameworks' environments",
    "keep_dead": "PettingZoo",
}


def check_max_steps(max_steps: object, name: str = "max_steps") -> int | None:
    return None if max_steps is None else check_int(name, max_steps, 1, 10**18)


class BatchEnv:
    """N games at once, with P players and A actions.

    Args:
        num_envs: The number of games, N.
        game: The name of a built-in or plug-in game.
        seed: Any non-negative integer. Game i has its own random stream, seeded `seed + i`.
            Without a seed, the first `reset` draws one.
        observation: One of the game's observations, by default its first. Or your own function
            `f(states) -> [N, P, ...]` of a `States`, whose first result gives the space.
        radius: With the observation "ego": how far a seat sees, by default the whole map.
        actions: The action mode: "absolute", which is the default, or "relative".
        reward: Your own function `g(before, after) -> [N, P]` of the `States` around a step, before
            any restart. It replaces the game's rewards; seats that were out get 0. Both functions
            may be given any subset of the games.
        max_steps: Truncates a game after this many steps. It is then `done`, and its remaining
            seats are `truncated`.
        shaping: The weight of potential-based reward shaping.
        shaping_gamma: The discount in that shaping, which should be the learner's own.
        draw_penalty: Subtracted from the reward of each seat that shares first place with a rival.
            Returns do not change, and a truncation is no draw.
        illegal: Whether an illegal action will "raise", or "lose" the game for its seat.
        autoreset: Whether a finished game restarts in the same step. Its `reward`, `terminated`,
            `truncated` and `done` then describe the old game, and the other fields the new one.
        observe: If false, the observations are empty.
        final_observation: Whether a `Step` has the last observations of finished games. With
            `max_steps` it always has.
        copy: Whether each `Step` has new arrays. `False` is faster: every step then overwrites
            those of the last, and `observation` is read-only.
        threads: The most threads that step the games, and that built-in agents use to act on them.
            No result depends on their number. A small batch uses fewer.
        **options: The game's own.

    Attributes:
        num_envs (int): N.
        game (str): The name of the game.
        players (int): P.
        actions (str): The action mode.
        observation_space (Box): The space of one seat's observation.
        action_space (Discrete): The space of one seat's action.

    Raises:
        InputError: If an option is unknown or out of range, or if the batch is too large.
    """

    _flags: Mapping[str, Any] = {}  # more arguments for the engine

    def __init__(
        self,
        num_envs: int,
        game: str = DEFAULT_GAME,
        *,
        seed: int | None = None,
        observation: Observation | None = None,
        radius: int | None = None,
        actions: str | None = None,
        reward: RewardFunction | None = None,
        max_steps: int | None = None,
        shaping: float = 0.0,
        shaping_gamma: float = 0.99,
        draw_penalty: float = 0.0,
        illegal: str = "raise",
        autoreset: bool = True,
        observe: bool = True,
        final_observation: bool = False,
        copy: bool = True,
        threads: int = 1,
        **options: Unpack[GameOptions],
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_GAMES)
        for name in options.keys() & _FRAMEWORK_OPTIONS:
            raise InputError(
                f"{name} is an option of {_FRAMEWORK_OPTIONS[name]}; leave it out here"
            )
        rules = find_game(game)
        setup = checked_setup(rules, options, _OPTIONS)
        example = record_of(start_position(rules, setup)) if callable(observation) else setup.state
        layout = Layout(rules, example, check_threads(threads))
        view = layout.view(with_radius(observation, radius), actions)
        self._game_options = options
        self.game = rules.name
        self.players = players_of(setup.state)
        self.actions = view.actions
        self.observation_space = view.space()
        self.action_space: Discrete[Any] = Discrete(len(rules.action_names))

        obs_size = view.size if check_bool("observe", observe) else 0
        has_final = check_bool("final_observation", final_observation) or max_steps is not None
        self._obs_shape = (self.num_envs, self.players, *(view.shape if obs_size else (0,)))
        self._copy = check_bool("copy", copy)
        self._shared_step: Step | None = None
        has_functions = reward is not None or view.function is not None
        new_engine = functools.partial(FunctionEngine, reward=reward) if has_functions else Engine
        self._engine: Engine = new_engine(
            self.num_envs,
            layout,
            setup,
            view,
            obs_size,
            obs_size if has_final else 0,
            shaping=check_float("shaping", shaping, -1000, 1000),
            shaping_gamma=check_float("shaping_gamma", shaping_gamma, 0, 1),
            draw_penalty=check_float("draw_penalty", draw_penalty, -1000, 1000),
            max_steps=check_max_steps(max_steps) or 0,
            autoreset=check_bool("autoreset", autoreset),
            illegal_loses=check_choice("illegal", illegal, ("raise", "lose")) == "lose",
            **self._flags,
        )
        if seed is not None:
            self._engine.seed(self._seeds(check_seed(seed)), self._engine.all_games)

    @functools.cached_property
    def state_space(self) -> Box:
        """The space of one game's `state`."""
        return self._engine.layout.view().space()

    def reset(
        self,
        seed: int | Sequence[int] | None = None,
        mask: Array | None = None,
        positions: States | Sequence[Position] | Position | None = None,
        *,
        map: object = None,
    ) -> Step:
        """Start new games.

        Args:
            seed: One number, or one for each game. Without it the random streams go on.
            mask: bool [N]: the games to start, by default all.
            positions: Where they start: one position for all, one for each game, or one for each
                game in `mask`.
            map: Another value of the option `map`, for these games alone: the next ones are on the
                batch's own maps again. A smaller map is padded.

        Returns:
            The first observations and masks, with no rewards.

        Raises:
            InputError: If a position is finished, if it or the map does not fit this batch, or if
                the first reset leaves out a game.
        """
        engine = self._engine
        games = self._games(mask)
        if not engine.started and not games.all():
            raise InputError("the first reset must start every game; leave out `mask`")
        source: Array | Setup | None = None
        if positions is not None and map is not None:
            raise InputError("a position has its own map; give a position or a map, not both")
        if positions is not None:
            source = self._starts(positions, games)
        elif map is not None:
            source = self._setup_on(map)
        engine.start(games, source, None if seed is None else self._seeds(seed))
        return self._result()

    def step(self, actions: Array, mask: Array | None = None) -> Step:
        """Take one step.

        Args:
            actions: int [N, P], in this batch's action mode. Inactive seats' entries are ignored.
            mask: bool [N]: the games to step, by default all.

        Returns:
            The rewards for this step, and the next observations and masks.

        Raises:
            InputError: If an action is out of range or illegal, or if another thread is stepping
                this batch. No game has changed then. Also if the result of your observation or
                reward function has the wrong shape or dtype, or is not finite.
        """
        engine = self._engine
        engine.check_started()
        given = check_array("actions", actions, engine.actions.shape, np.int64)
        engine.advance((given, self._games(mask)))
        return self._result()

    def position(self, index: int) -> Position:
        """One game as it stands.

        Args:
            index: From 0 to N - 1.

        Returns:
            Its position, which later steps do not change.

        Raises:
            InputError: If there is no such game, or before the first `reset`.
        """
        self._engine.check_started()
        return self._engine.position(check_int("a game's index", index, 0, self.num_envs - 1))

    def states(self) -> States:
        """All games as they stand.

        Returns:
            A copy, which later steps do not change.

        Raises:
            InputError: Before the first `reset`.
        """
        engine = self._engine
        engine.check_started()
        return wrap_records(engine.layout, records_of(engine.states[:]), engine.map_names())

    def state(self) -> Array:
        """The global state of each game, for a centralised critic.

        Returns:
            [N, ...] the game's default observation for seat 0, whatever this batch observes.

        Raises:
            InputError: Before the first `reset`.
        """
        engine = self._engine
        engine.check_started()
        pairs = np.column_stack([np.arange(self.num_envs), np.zeros(self.num_envs, np.int64)])
        return observe_seats(engine.states, engine.layout.view(), pairs)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shared_step": None}  # A copy would no longer be a view.

    def _result(self) -> Step:
        if self._shared_step is not None:
            return self._shared_step
        out = self._engine.out
        obs, *middle, final_obs, truncated = map(np.ndarray.copy, out) if self._copy else out
        obs = obs.reshape(self._obs_shape)
        obs.setflags(write=self._copy)
        final = final_obs.reshape(self._obs_shape) if final_obs.size else None
        step = Step._make((obs, *middle, final, truncated))
        if not self._copy:
            self._shared_step = step
        return step

    def _games(self, mask: Array | None) -> Array:
        if mask is None:
            return self._engine.all_games
        return check_array("mask", mask, (self.num_envs,), bool)

    def _seeds(self, seed: Any) -> Array:
        if not isinstance(seed, Sequence) and np.ndim(seed) == 0:
            return (check_seed(seed) + np.arange(self.num_envs)) % SEED_MODULUS
        if len(seed) != self.num_envs:
            raise InputError(f"give one seed, or {self.num_envs:,} of them, not {len(seed):,}")
        return np.array([check_int("each seed", one, 0, None) % SEED_MODULUS for one in seed])

    def _setup_on(self, map: object) -> Setup:
        game = self._engine.game
        if "map" not in game.options:
            raise InputError(f"{game.name} has no maps; leave out `map`")
        with error_context("the map for this reset"):
            setup = checked_setup(game, {**self._game_options, "map": map, "players": self.players})
            self._engine.layout.fit(game, setup.state)
        return setup

    def _starts(self, positions: States | Sequence[Position] | Position, games: Array) -> Array:
        """A record for each of `games` (bool [N])."""
        layout = self._engine.layout
        wanted = np.flatnonzero(games)
        if isinstance(positions, Position):
            positions = [positions] * len(wanted)
        lengths = len(games), len(wanted)
        if not isinstance(positions, States | Sequence) or len(positions) not in lengths:
            raise InputError("positions must be a list with one for each game that is reset")
        rows = wanted if len(positions) > len(wanted) else np.arange(len(wanted))
        if isinstance(positions, States):
            with error_context("positions"):
                records = layout.fit(layout_of(positions).game, records_of(positions[rows]))
            refused = rows[records["active"] == 0].tolist()
        else:
            given = {i: positions[i] for i in rows.tolist()}
            refused = [i for i, one in given.items() if not isinstance(one, Position) or one.over]
            records = layout.example if refused else fit_positions(layout, given)
        if refused:
            raise InputError(f"positions[{refused[0]}] must be a Position of an unfinished game")
        return records


class DrivenBatch(BatchEnv):
    """The batch beneath another environment or a referee: it neither restarts games nor copies.

    `flags` are those that `Engine` lists. `options` are a user's, and may not undo any of this.
    """

    def __init__(
        self,
        num_envs: int,
        game: str,
        options: Mapping[str, Any],
        *,
        observe: bool = False,
        **flags: bool,
    ) -> None:
        for name in options.keys() & {"autoreset", "observe", "final_observation", "copy"}:
            raise InputError(f"{name} is an option of BatchEnv alone; leave it out here")
        self._flags = flags
        super().__init__(num_envs, game, autoreset=False, observe=observe, copy=False, **options)


def engine_of(env: BatchEnv) -> Engine:
    return env._engine  # noqa: SLF001
