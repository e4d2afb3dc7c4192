"""Stable-Baselines3: a native `VecEnv`, and a callback that evaluates during training."""

from collections.abc import Sequence
from typing import Any

from tron_agents._agents.function import from_function
from tron_agents._agents.sb3_policy import env_options
from tron_agents._arena.match import Evaluation, check_faults, evaluate
from tron_agents._envs.sb3_vec_env import VecEnv
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._core.game import checked_setup, find_game
from tron_env._core.states import Layout
from tron_env._util.errors import requires_extra
from tron_env._util.validate import check_int

with requires_extra("sb3"):
    from stable_baselines3.common.callbacks import BaseCallback

__all__ = ["LadderCallback", "VecEnv"]


class LadderCallback(BaseCallback):
    """Evaluates the model on its training maps as it learns, and logs `score/OPPONENT`.

    The model plays as in `from_function`. If every game against an opponent is lost or won by a
    fault, `learn` raises `InputError` with the first traceback.

    Args:
        every: The timesteps between evaluations. There is also one at the end of `learn`.
        against: The opponents, by default the baselines of `evaluate`.
        games: The games against each opponent.

    Attributes:
        history (list[tuple[int, Evaluation]]): The timestep and result of each evaluation.

    Raises:
        InputError: If `every` is not a positive whole number.
    """

    def __init__(
        self, every: int = 100_000, against: Spec | Sequence[Spec] | None = None, games: int = 100
    ) -> None:
        super().__init__()
        self._every = check_int("every", every, 1, 10**15)
        self._against = against
        self._games = games
        self._options: dict[str, Any] = {}
        self.history: list[tuple[int, Evaluation]] = []

    def _on_training_start(self) -> None:
        given = env_options(self.training_env)
        if not given:
            raise InputError("LadderCallback needs a tron-env VecEnv, or one from gymnasium.make")
        game = find_game(given["game"])
        options = {name: value for name, value in given.items() if name in game.options}
        setup = checked_setup(game, options)
        if "pad_to" in game.options and len(setup.names) > 1:  # as the batch pads its maps
            options["pad_to"] = Layout(game, setup.state).view().shape[1:]
        self._options = {"game": game.name, **options}

    def _on_step(self) -> bool:
        if self.num_timesteps % self._every < self.training_env.num_envs:
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        if not self.history or self.history[-1][0] != self.num_timesteps:
            self._evaluate()
        self.logger.dump(self.num_timesteps)

    def _evaluate(self) -> None:
        agent = from_function(self.model)
        result = evaluate(agent, self._against, games=self._games, suite=False, **self._options)
        check_faults(result)
        self.history.append((self.num_timesteps, result))
        for row in result.opponents:
            self.logger.record(f"score/{row.name}", row.score)
