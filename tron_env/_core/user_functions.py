"""The user's own `observation=f` and `reward=g`, whose results are checked on every call."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tron_env._core.game import View
from tron_env._core.options import RewardFunction
from tron_env._jit import Array
from tron_env._util.errors import InputError
from tron_env._util.validate import check_array

TRIAL_GAMES = 5  # unlike any number of players, so that swapped axes show


class _CheckedObservation:
    """An observation function, held to the shape and dtype that it gives the `trial` states."""

    def __init__(self, function: Callable[[Any], Any], trial: Any) -> None:
        self.name = _name(function)
        self._function = function
        self._what = f"the result of observation={self.name}"
        first = _as_array(self._what, function(trial))
        seats = len(trial), trial.players
        if first.dtype.kind not in "biuf" or first.shape[:2] != seats or first.ndim < 3:
            raise InputError(
                f"{self._what} must be numbers of shape [N, P, ...] with at least three axes, here "
                f"({seats[0]}, {seats[1]}, ...), not {first.dtype} of shape {first.shape}"
            )
        if not first.size:
            raise InputError(f"{self._what} is empty: it has the shape {first.shape}")
        self.shape = first.shape[2:]
        self.source_dtype = first.dtype

    def __call__(self, states: Any) -> Any:
        return self._function(states)

    def checked(self, states: Any) -> Array:
        shape = len(states), states.players, *self.shape
        is_bytes = self.source_dtype in (bool, np.uint8)
        if not len(states):
            return np.zeros(shape, np.uint8 if is_bytes else np.float32)
        result = _as_array(self._what, self._function(states[:]))  # It may change or keep a copy.
        if not is_bytes:
            return _finite_floats(self._what, result, shape)
        if (result.dtype, result.shape) != (self.source_dtype, shape):
            raise InputError(
                f"{self._what} must be {self.source_dtype} of shape {shape}, as in its first call, "
                f"not {result.dtype} of shape {result.shape}"
            )
        return result.astype(np.uint8, order="C")


def function_view(function: Any, default: View, trial: Any) -> View:
    """The kernels mask and decode actions with the record of the game's `default` view."""
    checked = _CheckedObservation(function, trial)
    view = View(f"{checked.name}()", default.actions, default.record, checked.shape, np.uint8)
    if checked.source_dtype == np.uint8:
        view = replace(view, high=255)
    elif checked.source_dtype != np.bool_:
        view = replace(view, dtype=np.float32, low=-np.inf, high=np.inf)
    return replace(view, function=checked)


def user_rewards(function: RewardFunction, before: Any, after: Any) -> Array:
    """float32 [N, P], which is 0 for the seats that were out before."""
    playing = before.playing
    what = f"the result of reward={_name(function)}"
    result = _as_array(what, function(before, after))
    return np.where(playing, _finite_floats(what, result, playing.shape), np.float32(0))


def _name(function: object) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def _as_array(what: str, value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{what} must be one array: {error}") from None


def _finite_floats(what: str, result: Array, shape: tuple[int, ...]) -> Array:
    numbers = result.view(np.uint8) if result.dtype == bool and result.shape == shape else result
    with np.errstate(over="ignore"):
        floats = check_array(what, numbers, shape, np.float32)
    if not np.isfinite(floats).all():
        index = np.argwhere(~np.isfinite(floats))[0].tolist()
        raise InputError(f"{what} must be finite in float32, not {result[*index]} at {index}")
    return floats
