"""A Stable-Baselines3 model as a policy, with the wrappers and LSTM state that it trained with.

SB3 imports torch, so it is imported here only once there is a model.
"""

import copy
import inspect
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate

from tron_agents._agents.sb3_wrappers import (
    FrameStack,
    answers,
    observation_wrappers,
    through,
    transpose,
    vec_transforms,
    vec_wrappers,
)
from tron_agents._networks.network import State
from tron_agents._networks.torch_module import evaluating, to_numpy
from tron_env import InputError
from tron_env._api.masked import with_mask
from tron_env._core.game import View
from tron_env._jit import Array

_LOAD_WITH_ENV = "load it with its wrapped environment, as in PPO.load(file, env=env)"


def is_sb3(model: object) -> bool:
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    return "stable_baselines3" in packages and hasattr(model, "predict")


def env_options(env: Any) -> dict[str, Any]:
    """The game and options of an SB3 `VecEnv` over one of our environments, or else nothing."""
    spec = env.get_attr("spec", 0)[0] if answers(env) and env.has_attr("spec") else None
    return dict(spec.kwargs) if spec and str(spec.entry_point).startswith("tron_agents.") else {}


class SB3Policy:
    """Its state is each frame stack, innermost first, and then an LSTM's hidden and cell state."""

    def __init__(self, model: Any, deterministic: bool) -> None:
        self._model = model
        self._deterministic = deterministic
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._network = getattr(model, "policy", model)  # A bare policy has `predict` too.
        self._lstm_shape = getattr(self._network, "lstm_hidden_state_shape", None)
        env = getattr(model, "env", None)
        wrappers = list(vec_wrappers(env))
        self._observation_wrappers = observation_wrappers(env)
        space = model.observation_space
        # With `mask_in_observation`, SB3's wrappers treat each key on its own.
        is_dict = isinstance(space, gymnasium.spaces.Dict)
        self._spaces: dict[str | None, Any] = dict(space) if is_dict else {None: space}
        self._transforms = [
            (key, transform) for key in self._spaces for transform in vec_transforms(wrappers, key)
        ]
        # A saved model keeps its last observations, which can show that it had a wrapper.
        sample = None if answers(env) or wrappers else vars(model).get("_last_obs")
        self._sample = sample.get("observation") if isinstance(sample, dict) else sample

    def check(self, view: View) -> None:
        sample = self._sample
        if sample is not None and not view.low <= sample.min() <= sample.max() <= view.high:
            raise InputError(
                f"the model trained on values that {view.observation!r} does not have; if it had "
                f"a wrapper such as VecNormalize, {_LOAD_WITH_ENV}"
            )
        if self._spaces.keys() not in ({None}, {"observation", "action_mask"}):
            raise InputError(f"the model takes a dict with other keys: {list(self._spaces)}")
        key = None if None in self._spaces else "observation"
        space = self._spaces[key]
        try:
            masks = np.ones((1, self._model.action_space.n), bool)
            parts, _ = self._transform(
                np.zeros((1, *view.shape), view.dtype), masks, self.initial_state(1)
            )
            obs = parts[key]
            if space.dtype == np.uint8 and obs.ndim == 4 and obs.shape[1:] != space.shape:
                obs = transpose(obs)  # `predict` does this to an image.
            fits = obs.shape[1:] == space.shape
        except ValueError:
            fits = False
        if not fits:
            raise InputError(
                f"the model takes observations of shape {space.shape}, but {view.observation!r} "
                f"has {view.shape} here; give the observation and the map size that it trained on, "
                f"and if it had a VecFrameStack, {_LOAD_WITH_ENV}"
            )

    def initial_state(self, count: int) -> State:
        stacks = (one for _, one in self._transforms if isinstance(one, FrameStack))
        state = [np.zeros((count, *stack.shape), stack.dtype) for stack in stacks]
        if self._lstm_shape:
            layers, _, size = self._lstm_shape
            state += list(np.zeros((2, count, layers, size), np.float32))
        return tuple(state)

    def __call__(self, obs: Array, masks: Array, state: State) -> tuple[Any, State]:
        parts, stacks = self._transform(obs, masks, state)
        lstm = _swap_batch_axis(state[len(stacks) :])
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
        self, obs: Array, masks: Array, state: State
    ) -> tuple[dict[Any, Array], list[Array]]:
        """What the model sees, by key, and the new frame stacks."""
        parts = self._wrapped(obs, masks)
        stacks: list[Array] = []
        for key, transform in self._transforms:
            if isinstance(transform, FrameStack):
                parts[key] = transform.push(state[len(stacks)], parts[key])
                stacks.append(parts[key])
            else:
                parts[key] = transform(parts[key])
        return parts, stacks

    def _wrapped(self, obs: Array, masks: Array) -> dict[Any, Array]:
        """By key, what comes out of the Gymnasium wrappers."""
        wrappers = self._observation_wrappers
        space = wrappers[0].env.observation_space if wrappers else self._model.observation_space
        batch: Any = with_mask(obs, masks) if isinstance(space, gymnasium.spaces.Dict) else obs
        if wrappers:
            rows = [through(wrappers, row) for row in iterate(batch_space(space), batch)]
            space = wrappers[-1].observation_space
            batch = concatenate(space, rows, create_empty_array(space, len(rows)))
        return batch if isinstance(batch, dict) else {None: batch}

    def __getstate__(self) -> dict[str, Any]:
        """Without the training environment and data: SB3's wrappers cannot be unpickled."""
        model = copy.copy(self._model)
        for name in ("env", "_vec_normalize_env", "rollout_buffer", "replay_buffer", "_logger"):
            vars(model).pop(name, None)
        return {**vars(self), "_model": model}


def _swap_batch_axis(lstm: State) -> State:
    """SB3 has the layers first, and a `State` the batch."""
    return tuple(np.ascontiguousarray(part.swapaxes(0, 1)) for part in lstm)
