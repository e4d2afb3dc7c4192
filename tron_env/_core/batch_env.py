"""`BatchEnv`: many games stepped by one kernel. Every other environment is built on it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from gymnasium.spaces import Discrete

from tron_env._core.engine import Engine
from tron_env._core.game import DEFAULT_GAME, find_game, with_radius
from tron_env._core.hooks import players_of
from tron_env._core.options import EnvOptions, GameOptions
from tron_env._core.position import Position
from tron_env._core.rng import SEED_MODULUS, check_seed
from tron_env._core.states import States, fit_positions, layout_of, records_of, wrap_records
from tron_env._jit import Array
from tron_env._util.errors import InputError, InputWarning, error_context
from tron_env._util.threads import check_threads
from tron_env._util.validate import check_array, check_bool, check_choice, check_float, check_int

MAX_GAMES = 1 << 20
_OPTIONS = ("game", *EnvOptions.__annotations__, "illegal", "final_observation")


def refuse_batch_options(options: Mapping[str, Any]) -> None:
    for name in options.keys() & {"autoreset", "observe", "final_observation", "copy"}:
        raise InputError(f"{name} is an option of BatchEnv alone; leave it out here")


class Step(NamedTuple):
    """What `reset` and `step` return, for N games of P players with A actions.

    Attributes:
        observation: [N, P, ...] what each seat sees.
        action_mask: bool [N, P, A]; all true for an inactive seat.
        active: bool [N, P]: who acts in the next step.
        reward: float32 [N, P]: the reward for this step.
        terminated: bool [N, P]: whose episode this step ended.
        done: bool [N]: which games this step ended.
        final_observation: [N, P, ...] the last observations of the games that are `done`, or None
            without `final_observation=True`.
    """

    observation: Array
    action_mask: Array
    active: Array
    reward: Array
    terminated: Array
    done: Array
    final_observation: Array | None


class BatchEnv:
    """N games at once, with P players and A actions.

    Args:
        num_envs: The number of games, N.
        game: The name of a built-in or plug-in game.
        seed: Any non-negative integer. Game i has its own random stream, seeded `seed + i`.
            Without a seed, the first `reset` draws one.
        observation: One of the game's observations, by default its first.
        radius: With the observation "ego": how far a seat sees, by default the whole map.
        actions: The action mode: "absolute", which is the default, or "relative".
        shaping: The weight of potential-based reward shaping.
        shaping_gamma: The discount in that shaping, which should be the learner's own.
        illegal: Whether an illegal action will "raise", or "lose" the game for its seat.
        autoreset: Whether a finished game restarts in the same step. Its `reward`, `terminated`
            and `done` then describe the old game, and the other fields the new one.
        observe: If false, the observations are empty.
        final_observation: Whether a `Step` has the last observations of finished games.
        copy: Whether each `Step` has new arrays. Otherwise every step updates those of the last,
            and `observation` is read-only.
        threads: The most threads that step the games, and that built-in agents use to act on them.
            No result depends on their number. A small batch uses fewer.
        **options: The game's own.

    Attributes:
        num_envs (int): N.
        game (str): The name of the game.
        players (int): P.
        observation_space (Box): The space of one seat's observation.
        action_space (Discrete): The space of one seat's action.

    Raises:
        InputError: If an option is unknown or out of range, or if the batch is too large.
    """

    def __init__(
        self,
        num_envs: int,
        game: str = DEFAULT_GAME,
        *,
        seed: int | None = None,
        observation: str | None = None,
        radius: int | None = None,
        actions: str | None = None,
        shaping: float = 0.0,
        shaping_gamma: float = 0.99,
        illegal: str = "raise",
        autoreset: bool = True,
        observe: bool = True,
        final_observation: bool = False,
        copy: bool = False,
        threads: int = 1,
        **options: Unpack[GameOptions],
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_GAMES)
        rules = find_game(game)
        setup = rules.checked_setup(options, _OPTIONS)
        view = rules.checked_view(setup.state, with_radius(observation, radius), actions)
        self.game = rules.name
        self.players = players_of(setup.state)
        self.observation_space = view.space()
        self.action_space: Discrete[Any] = Discrete(len(rules.action_names))

        obs_size = view.size if check_bool("observe", observe) else 0
        final_size = obs_size if check_bool("final_observation", final_observation) else 0
        self._obs_shape = (self.num_envs, self.players, *(view.shape if obs_size else (0,)))
        self._copy = check_bool("copy", copy)
        self._shared_step: Step | None = None
        sizes = obs_size, final_size
        engine = Engine(self.num_envs, rules, setup, view, *sizes, check_threads(threads))
        self._engine = engine
        settings = engine.settings
        settings["shaping"] = check_float("shaping", shaping, -1000, 1000)
        settings["shaping_gamma"] = check_float("shaping_gamma", shaping_gamma, 0, 1)
        settings["waiting_gamma"] = settings["shaping_gamma"]
        settings["autoreset"] = check_bool("autoreset", autoreset)
        settings["illegal_loses"] = check_choice("illegal", illegal, ("raise", "lose")) == "lose"
        if seed is not None:
            engine.seed(self._seeds(check_seed(seed)), engine.all_games)
        if obs_size and (warning := rules.view_warning(view)):
            warnings.warn(warning, InputWarning, stacklevel=2)

    def reset(
        self,
        seed: int | Sequence[int] | None = None,
        mask: Array | None = None,
        positions: States | Sequence[Position] | Position | None = None,
    ) -> Step:
        """Start new games.

        Args:
            seed: One number, or one for each game. Without it the random streams go on.
            mask: bool [N]: the games to start, by default all.
            positions: Where they start: one position for all, one for each game, or one for each
                game in `mask`.

        Returns:
            The first observations and masks, with no rewards.

        Raises:
            InputError: If a position is finished or does not fit this batch, or if the first reset
                leaves out a game.
        """
        engine = self._engine
        games = self._games(mask)
        if not engine.started and not games.all():
            raise InputError("the first reset must start every game; leave out `mask`")
        records = None if positions is None else self._starts(positions, games)
        engine.start(games, records, None if seed is None else self._seeds(seed))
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
                this batch. No game has changed then.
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
        map_names = np.array([*engine.setup.names, ""], object)[engine.origins["source"]]
        return wrap_records(engine.layout, records_of(engine.states[:]), map_names)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_shared_step": None}  # A copy would no longer be a view.

    def _result(self) -> Step:
        if self._shared_step is not None:
            return self._shared_step
        out = self._engine.out
        obs, *middle, final_obs = [array.copy() for array in out] if self._copy else out
        obs = obs.reshape(self._obs_shape)
        obs.setflags(write=self._copy)
        final = final_obs.reshape(self._obs_shape) if final_obs.size else None
        step = Step._make((obs, *middle, final))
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


def engine_of(env: BatchEnv) -> Engine:
    return env._engine  # noqa: SLF001
