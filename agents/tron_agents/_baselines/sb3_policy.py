"""A Stable-Baselines3 model as a policy, with the wrappers and LSTM state that it trained with.

SB3 imports torch, so it is imported here only once there is a model.
"""

import copy
import inspect
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from tron_agents._core.stateful import Memory
from tron_agents._core.torch_module import evaluating
from tron_env import InputError
from tron_env._internal import Array, InputWarning, View

_LOAD_WITH_ENV = "load it with its wrapped environment, as in PPO.load(file, env=env)"


@dataclass(frozen=True)
class _Normalize:
    statistics: Any  # the wrapper's own, which go on changing while the model learns
    epsilon: float
    clip: float

    def __call__(self, obs: Array) -> Array:
        scaled = (obs - self.statistics.mean) / np.sqrt(self.statistics.var + self.epsilon)
        clipped: Array = np.clip(scaled, -self.clip, self.clip)
        return clipped.astype(np.float32)


@dataclass(frozen=True)
class _FrameStack:
    axis: int
    shape: tuple[int, ...]
    dtype: Any

    def push(self, stack: Array, obs: Array) -> Array:
        _, newer = np.split(stack, [obs.shape[self.axis]], self.axis)
        return np.concatenate([newer, obs], self.axis, dtype=self.dtype, casting="unsafe")


def _transpose(obs: Array) -> Array:
    return np.moveaxis(obs, -1, 1)


def is_sb3(model: object) -> bool:
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    return "stable_baselines3" in packages and hasattr(model, "predict")


def _answers(env: Any) -> bool:
    """A closed `SubprocVecEnv` does not."""
    return env is not None and not getattr(env.unwrapped, "closed", False)


def env_options(env: Any) -> dict[str, Any]:
    """The game and options of an SB3 `VecEnv` over one of our environments, or else nothing."""
    spec = env.get_attr("spec", 0)[0] if _answers(env) and env.has_attr("spec") else None
    return dict(spec.kwargs) if spec and str(spec.entry_point).startswith("tron_agents.") else {}


class SB3Policy:
    """Its memory is each frame stack, innermost first, and then an LSTM's hidden and cell state."""

    def __init__(self, model: Any, deterministic: bool) -> None:
        self._model = model
        self._deterministic = deterministic
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._network = getattr(model, "policy", model)  # A bare policy has `predict` too.
        self._lstm_shape = getattr(self._network, "lstm_hidden_state_shape", None)
        env = getattr(model, "env", None)
        self._transforms = list(_transforms(env))
        # A saved model keeps its last observations, which show whether it had a `VecNormalize`.
        saved = vars(model)
        lost = env is None and saved.get("_last_original_obs") is not None
        self._normalized_sample = saved.get("_last_obs") if lost else None

    def check(self, view: View) -> None:
        sample = self._normalized_sample
        if sample is not None and not view.low <= sample.min() <= sample.max() <= view.high:
            raise InputError(f"the model trained with VecNormalize; {_LOAD_WITH_ENV}")
        space = self._model.observation_space
        try:
            obs, _ = self._transform(np.zeros((1, *view.shape)), self.initial_memory(1))
            if space.dtype == np.uint8 and obs.ndim == 4 and obs.shape[1:] != space.shape:
                obs = _transpose(obs)  # `predict` does this to an image.
            fits = obs.shape[1:] == space.shape
        except ValueError:
            fits = False
        if not fits:
            raise InputError(
                f"the model takes observations of shape {space.shape}, but {view.observation!r} "
                f"has {view.shape} here; give the observation and the map size that it trained on, "
                f"and if it had a VecFrameStack, {_LOAD_WITH_ENV}"
            )

    def initial_memory(self, count: int) -> Memory:
        stacks = (one for one in self._transforms if isinstance(one, _FrameStack))
        memory = [np.zeros((count, *stack.shape), stack.dtype) for stack in stacks]
        if self._lstm_shape:
            layers, _, size = self._lstm_shape
            memory += list(np.zeros((2, count, layers, size), np.float32))
        return tuple(memory)

    def __call__(self, obs: Array, masks: Array, memory: Memory) -> tuple[Any, Memory]:
        obs, stacks = self._transform(obs, memory)
        lstm = _swap_batch_axis(memory[len(stacks) :])
        more = {"action_masks": masks} if self._takes_masks else {}
        with evaluating(self._network):
            actions, lstm = self._model.predict(
                obs, lstm or None, deterministic=self._deterministic, **more
            )
        return actions, (*stacks, *_swap_batch_axis(lstm or ()))

    def _transform(self, obs: Array, memory: Memory) -> tuple[Array, list[Array]]:
        """What the model sees, and the new frame stacks."""
        stacks: list[Array] = []
        for transform in self._transforms:
            if isinstance(transform, _FrameStack):
                obs = transform.push(memory[len(stacks)], obs)
                stacks.append(obs)
            else:
                obs = transform(obs)
        return obs, stacks

    def __getstate__(self) -> dict[str, Any]:
        """Without the training environment and data: SB3's wrappers cannot be unpickled."""
        model = copy.copy(self._model)
        for name in ("env", "_vec_normalize_env", "rollout_buffer", "replay_buffer", "_logger"):
            vars(model).pop(name, None)
        return {**vars(self), "_model": model}


def _swap_batch_axis(lstm: Memory) -> Memory:
    """SB3 has the layers first, and a `Memory` the batch."""
    return tuple(np.ascontiguousarray(part.swapaxes(0, 1)) for part in lstm)


def _transforms(env: Any) -> Iterator[Any]:
    """What the wrappers of `env` do to an observation, innermost first."""
    from stable_baselines3.common import vec_env

    if not isinstance(env, vec_env.VecEnvWrapper):
        if _answers(env) and env.env_is_wrapped(gymnasium.ObservationWrapper, 0)[0]:
            _warn_skipped("Gymnasium ObservationWrapper")
        return
    yield from _transforms(env.venv)
    if isinstance(env, vec_env.VecNormalize):
        if env.norm_obs:
            yield _Normalize(env.obs_rms, env.epsilon, env.clip_obs)
    elif isinstance(env, vec_env.VecFrameStack):
        space = env.observation_space
        yield _FrameStack(env.stacked_obs.stack_dimension, space.shape, space.dtype)
    elif isinstance(env, vec_env.VecTransposeImage):
        if not env.skip:
            yield _transpose
    elif not isinstance(env, vec_env.VecMonitor | vec_env.VecCheckNan | vec_env.VecVideoRecorder):
        _warn_skipped(type(env).__name__)


def _warn_skipped(wrapper: str) -> None:
    warnings.warn(
        f"the model plays without its {wrapper}; if that changes the observations, "
        "give from_function a function that applies it and calls predict",
        InputWarning,
        stacklevel=2,
    )
