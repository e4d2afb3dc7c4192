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
from tron_agents._networks.torch_module import evaluating, to_numpy
from tron_env import InputError
from tron_env._api.masked import with_mask
from tron_env._core.game import View
from tron_env._jit import Array
from tron_env._util.errors import InputWarning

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
        wrappers = list(_wrappers(env))
        space = model.observation_space
        # With `mask_in_observation`, SB3's wrappers treat each key on its own.
        is_dict = isinstance(space, gymnasium.spaces.Dict)
        self._spaces: dict[str | None, Any] = dict(space) if is_dict else {None: space}
        self._transforms = [
            (key, transform) for key in self._spaces for transform in _transforms(wrappers, key)
        ]
        # A saved model keeps its last observations, which show whether it had a `VecNormalize`.
        saved = vars(model)
        lost = env is None and saved.get("_last_original_obs") is not None
        sample = saved.get("_last_obs") if lost else None
        self._normalized_sample = sample.get("observation") if isinstance(sample, dict) else sample

    def check(self, view: View) -> None:
        sample = self._normalized_sample
        if sample is not None and not view.low <= sample.min() <= sample.max() <= view.high:
            raise InputError(f"the model trained with VecNormalize; {_LOAD_WITH_ENV}")
        if self._spaces.keys() not in ({None}, {"observation", "action_mask"}):
            raise InputError(f"the model takes a dict with other keys: {list(self._spaces)}")
        key = None if None in self._spaces else "observation"
        space = self._spaces[key]
        try:
            masks = np.ones((1, self._model.action_space.n), bool)
            parts, _ = self._transform(np.zeros((1, *view.shape)), masks, self.initial_memory(1))
            obs = parts[key]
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
        stacks = (one for _, one in self._transforms if isinstance(one, _FrameStack))
        memory = [np.zeros((count, *stack.shape), stack.dtype) for stack in stacks]
        if self._lstm_shape:
            layers, _, size = self._lstm_shape
            memory += list(np.zeros((2, count, layers, size), np.float32))
        return tuple(memory)

    def __call__(self, obs: Array, masks: Array, memory: Memory) -> tuple[Any, Memory]:
        parts, stacks = self._transform(obs, masks, memory)
        lstm = _swap_batch_axis(memory[len(stacks) :])
        more = {"action_masks": masks} if self._takes_masks else {}
        with evaluating(self._network):
            actions, lstm = self._model.predict(
                parts.get(None, parts), lstm or None, deterministic=self._deterministic, **more
            )
        return actions, (*stacks, *_swap_batch_axis(lstm or ()))

    def sampling_probs(self, obs: Array, masks: Array) -> Array | None:
        """[B, A] for an actor-critic with no memory; None for a model such as DQN."""
        if not hasattr(self._network, "get_distribution"):
            return None
        parts, _ = self._transform(obs, masks, ())
        more = {"action_masks": masks} if self._takes_masks else {}
        with evaluating(self._network):
            tensor, _ = self._network.obs_to_tensor(parts.get(None, parts))
            return to_numpy(self._network.get_distribution(tensor, **more).distribution.probs)

    def _transform(
        self, obs: Array, masks: Array, memory: Memory
    ) -> tuple[dict[Any, Array], list[Array]]:
        """What the model sees, by key, and the new frame stacks."""
        parts: dict[Any, Array] = {None: obs} if None in self._spaces else with_mask(obs, masks)
        stacks: list[Array] = []
        for key, transform in self._transforms:
            if isinstance(transform, _FrameStack):
                parts[key] = transform.push(memory[len(stacks)], parts[key])
                stacks.append(parts[key])
            else:
                parts[key] = transform(parts[key])
        return parts, stacks

    def __getstate__(self) -> dict[str, Any]:
        """Without the training environment and data: SB3's wrappers cannot be unpickled."""
        model = copy.copy(self._model)
        for name in ("env", "_vec_normalize_env", "rollout_buffer", "replay_buffer", "_logger"):
            vars(model).pop(name, None)
        return {**vars(self), "_model": model}


def _swap_batch_axis(lstm: Memory) -> Memory:
    """SB3 has the layers first, and a `Memory` the batch."""
    return tuple(np.ascontiguousarray(part.swapaxes(0, 1)) for part in lstm)


def _wrappers(env: Any) -> Iterator[Any]:
    """The wrappers of `env` that change observations, innermost first."""
    from stable_baselines3.common import vec_env

    if not isinstance(env, vec_env.VecEnvWrapper):
        if _answers(env) and env.env_is_wrapped(gymnasium.ObservationWrapper, 0)[0]:
            _warn_skipped("Gymnasium ObservationWrapper")
        return
    yield from _wrappers(env.venv)
    if isinstance(env, vec_env.VecNormalize | vec_env.VecFrameStack | vec_env.VecTransposeImage):
        yield env
    elif not isinstance(env, vec_env.VecMonitor | vec_env.VecCheckNan | vec_env.VecVideoRecorder):
        _warn_skipped(type(env).__name__)


def _transforms(wrappers: list[Any], key: str | None) -> Iterator[Any]:
    """What they do to an observation, or to its entry `key` if it is a dict."""
    from stable_baselines3.common import vec_env

    def entry(value: Any) -> Any:
        return value if key is None else value[key]

    for env in wrappers:
        if isinstance(env, vec_env.VecNormalize):
            if env.norm_obs and (key is None or key in env.obs_rms):
                yield _Normalize(entry(env.obs_rms), env.epsilon, env.clip_obs)
        elif isinstance(env, vec_env.VecFrameStack):
            stacked: Any = env.stacked_obs
            stacked = stacked if key is None else stacked.sub_stacked_observations[key]
            space = entry(env.observation_space)
            yield _FrameStack(stacked.stack_dimension, space.shape, space.dtype)
        elif not env.skip and (key is None or key in env.image_space_keys):
            yield _transpose


def _warn_skipped(wrapper: str) -> None:
    warnings.warn(
        f"the model plays without its {wrapper}; if that changes the observations, "
        "give from_function a function that applies it and calls predict",
        InputWarning,
        stacklevel=2,
    )
