"""`View`: what a seat observes, and in which mode it acts."""

import math
import re
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from gymnasium.spaces import Box

from tron_env._jit import Array
from tron_env._util.errors import InputError, short_repr
from tron_env._util.validate import check_int

_RADIUS = ":radius="
_Option = TypeVar("_Option")


class ViewFunction(Protocol):
    """A user's observation function. It is still a value for the option `observation`."""

    def __call__(self, states: Any) -> Any: ...

    def checked(self, states: Any) -> Array:
        """Its checked result [N, P, ...] for N states."""


@dataclass(frozen=True)
class View:
    """An observation type together with an action mode.

    Attributes:
        observation: The name of the observation, with its radius if any: "ego:radius=5".
        actions: The name of the action mode.
        record: [1] a record whose tags select the variant of the `observe` hook.
        shape: The shape of one seat's observation.
        dtype: `np.uint8` or `np.float32`.
        low: The least value in an observation.
        high: The greatest.
        whole_board: Whether the layout depends on the board size and the number of players.
        radius: How far a seat sees, or None if it sees the whole state.
        function: For `observation=f`: what observes in place of the hook. Games leave it out.
        version: Raise it when the values change their meaning. Checkpoints record it.
    """

    observation: str
    actions: str
    record: Array
    shape: tuple[int, ...]
    dtype: type[np.uint8] | type[np.float32]
    low: float = 0.0
    high: float = 1.0
    whole_board: bool = True
    radius: int | None = None
    function: ViewFunction | None = None
    version: int = 1

    @property
    def size(self) -> int:
        """The number of values in one observation."""
        return math.prod(self.shape)

    def space(self) -> Box:
        """The observation space.

        Returns:
            A new `Box` for one seat.
        """
        return Box(self.low, self.high, self.shape, self.dtype)


def with_radius(observation: _Option, radius: int | None) -> _Option | str:
    """The one name that stands for an observation and its radius, such as "ego:radius=5"."""
    if radius is None:
        return observation
    if not isinstance(observation, str) or _RADIUS in observation:
        raise InputError(f"radius works only with observation='ego', not {short_repr(observation)}")
    return f"{observation}{_RADIUS}{short_repr(check_int('radius', radius, 1, None))}"


def split_radius(observation: Any) -> tuple[Any, int | None]:
    """The inverse of `with_radius`."""
    match = re.fullmatch(f"(.*){_RADIUS}([0-9]{{1,9}})", str(observation))
    return (match[1], int(match[2])) if match else (observation, None)
