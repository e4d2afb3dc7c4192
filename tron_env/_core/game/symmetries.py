"""A game's rotations and reflections, on its records."""

from collections.abc import Sequence

import numpy as np

from tron_env._core.game.view import View
from tron_env._jit import Array


class GameSymmetries:
    """The part of `Game` that says which states are equal, also up to a symmetry."""

    action_names: Sequence[str]
    symmetries: int = 1

    def pack(self, state: Array) -> bytes:
        """Serialise a state, for `Position.key`.

        Args:
            state: [1] a state.

        Returns:
            Bytes that are equal only for equal states.
        """
        return state.tobytes()

    def transform(self, state: Array, index: int) -> Array:
        """Apply a symmetry to a state.

        Args:
            state: [1] a state.
            index: The symmetry, from 0 to `symmetries` - 1.

        Returns:
            [1] the rotated or reflected state.
        """
        return state

    def canonical(self, state: Array) -> Array:
        """The canonical form. Override it only for speed.

        Args:
            state: [1] a state.

        Returns:
            [1] the transformed state with the least `pack`.
        """
        return min((self.transform(state, k) for k in range(self.symmetries)), key=self.pack)

    def transform_actions(self, view: View, index: int) -> Array:
        """Apply a symmetry to the actions.

        Args:
            view: A view of this game.
            index: The symmetry, from 0 to `symmetries` - 1.

        Returns:
            int [A]: what each action becomes, in the view's action mode.
        """
        return np.arange(len(self.action_names))

    def transform_observations(self, view: View, index: int, like: Array, seen: Array) -> Array:
        """Apply a symmetry to observations.

        Args:
            view: A view of this game.
            index: The symmetry, from 0 to `symmetries` - 1.
            like: [1] a state with the layout of the observed ones.
            seen: [B, ...] the observations.

        Returns:
            [B, ...] those of the transformed states.
        """
        return seen
