"""A game's symmetries, for positions, observations and actions alike."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from tron_env._core.game import (
    DEFAULT_GAME,
    Game,
    View,
    checked_setup,
    checked_view,
    find_game,
    with_radius,
)
from tron_env._core.options import GameOptions
from tron_env._core.position import Position, record_of
from tron_env._jit import Array
from tron_env._util.errors import InputError


@dataclass(frozen=True, eq=False)
class Symmetry:
    """A rotation or reflection of a game, for data augmentation. Get them from `symmetries`.

    Playing transformed actions in a transformed position gives the transformed result.
    """

    _game: Game
    _view: View
    _like: Array
    _index: int

    def position(self, position: Position) -> Position:
        """Transform a position.

        Args:
            position: A position of this game, on any map.

        Returns:
            The rotated or reflected position.

        Raises:
            InputError: If it belongs to another game.
        """
        if not isinstance(position, Position) or position.game != self._game.name:
            raise InputError(f"this symmetry takes a Position of {self._game.name}")
        state = self._game.transform(record_of(position), self._index)
        return Position(self._game, state, position.map_name)

    def observation(self, observation: Array) -> Array:
        """Transform observations.

        Args:
            observation: [..., *shape] one observation, or many with any leading axes.

        Returns:
            A new array: the observations of the transformed positions. A quarter turn swaps the
                height and width of planes.

        Raises:
            InputError: If the last axes are not those of the observation space.
        """
        obs = np.asarray(observation)
        shape = self._view.shape
        if obs.shape[-len(shape) :] != shape:
            raise InputError(f"observations must end in shape {shape}, not {obs.shape}")
        transformed = self._game.transform_observations(
            self._view, self._index, self._like, obs.reshape(-1, *shape)
        )
        return transformed.reshape(*obs.shape[: -len(shape)], *transformed.shape[1:]).copy()

    def action(self, action: Any) -> Any:
        """Transform actions.

        Args:
            action: An int, or an int array of any shape, in this symmetry's action mode.

        Returns:
            The corresponding actions in the transformed position, in the same shape.

        Raises:
            InputError: If an action is out of range.
        """
        table = self._table
        given = np.asarray(action)
        if given.dtype.kind not in "iu" or ((given < 0) | (given >= len(table))).any():
            raise InputError(f"actions must be whole numbers from 0 to {len(table) - 1}")
        return table[given] if given.ndim else int(table[given])

    def per_action(self, values: Array) -> Array:
        """Permute an array that has one entry for each action.

        Args:
            values: [..., A] masks, values or probabilities.

        Returns:
            [..., A] the same for the transformed position.

        Raises:
            InputError: If the last axis does not have length A.
        """
        table = self._table
        given = np.asarray(values)
        if given.shape[-1:] != table.shape:
            raise InputError(f"the last axis must have length {len(table)}, not {given.shape}")
        return given[..., np.argsort(table)]

    @property
    def _table(self) -> Array:
        return self._game.transform_actions(self._view, self._index)


def symmetries(
    game: str = DEFAULT_GAME,
    *,
    observation: str | None = None,
    radius: int | None = None,
    actions: str | None = None,
    **options: Unpack[GameOptions],
) -> tuple[Symmetry, ...]:
    """The symmetries of an environment.

    Args:
        game: The name of a built-in or plug-in game.
        observation: The environment's observation, by default the game's first.
        radius: Its radius, if it has one.
        actions: Its action mode, by default "absolute".
        **options: The game's own.

    Returns:
        The identity first: 8 in all for Tron, 12 for Yinsh and 2 for paper hockey.

    Raises:
        InputError: If the game or an option is unknown or out of range, or if the observation is
            a function.
    """
    if callable(observation):
        raise InputError(
            "symmetries cannot know how your observation function turns with the board; leave it "
            "out, and observe `symmetry.position(position)` instead"
        )
    rules = find_game(game)
    like = checked_setup(rules, options, ("observation", "radius", "actions")).state
    view = checked_view(rules, like, with_radius(observation, radius), actions)
    return tuple(Symmetry(rules, view, like, index) for index in range(rules.symmetries))
