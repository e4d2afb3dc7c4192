"""What the wrappers of a Stable-Baselines3 model's environment do to its observations."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from tron_env import InputError
from tron_env._jit import Array

# The Gymnasium wrappers that are known to leave observations and actions alone.
_PASSIVE = {
    "ActionMasker",
    "Monitor",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "TimeLimit",
}
_TRIAL_STEPS = 40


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
class FrameStack:
    axis: int
    shape: tuple[int, ...]
    dtype: Any

    def push(self, stack: Array, obs: Array) -> Array:
        _, newer = np.split(stack, [obs.shape[self.axis]], self.axis)
        return np.concatenate([newer, obs], self.axis, dtype=self.dtype, casting="unsafe")


def transpose(obs: Array) -> Array:
    return np.moveaxis(obs, -1, 1)


def answers(env: Any) -> bool:
    """A closed `SubprocVecEnv` does not."""
    return env is not None and not getattr(env.unwrapped, "closed", False)


def vec_wrappers(env: Any) -> Iterator[Any]:
    """The `VecEnvWrapper`s of `env` that change observations, innermost first."""
    from stable_baselines3.common import vec_env

    if not isinstance(env, vec_env.VecEnvWrapper):
        return
    yield from vec_wrappers(env.venv)
    if isinstance(env, vec_env.VecNormalize | vec_env.VecFrameStack | vec_env.VecTransposeImage):
        yield env
    elif not isinstance(env, vec_env.VecMonitor | vec_env.VecCheckNan | vec_env.VecVideoRecorder):
        raise _cannot_apply([type(env).__name__], "it is not one of SB3's own")


def vec_transforms(wrappers: list[Any], key: str | None) -> Iterator[Any]:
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
            yield FrameStack(stacked.stack_dimension, space.shape, space.dtype)
        elif not env.skip and (key is None or key in env.image_space_keys):
            yield transpose


def observation_wrappers(env: Any) -> list[Any]:
    """Copies of the Gymnasium `ObservationWrapper`s inside `env`, innermost first.

    Any wrapper can change what a model sees or does, so a trial on copies must show that these,
    applied to each observation on its own, account for all that the wrappers do.
    """
    if not answers(env):
        return []
    if not hasattr(env.unwrapped, "envs"):
        spec = env.get_attr("spec", 0)[0] if env.has_attr("spec") else None
        listed = getattr(spec, "additional_wrappers", ())
        if names := [one.name for one in listed if one.name not in _PASSIVE]:
            raise _cannot_apply(names, "it is in another process, unlike in a DummyVecEnv")
        return []
    base = env.unwrapped.envs[0]
    wrappers: list[Any] = []
    while isinstance(base, gymnasium.Wrapper):
        if type(base).__name__ not in _PASSIVE and not isinstance(base, gymnasium.RewardWrapper):
            wrappers.insert(0, base)
        base = base.env
    if not wrappers:
        return []
    names = [type(one).__name__ for one in wrappers]
    try:
        copies = _copies(wrappers, copy.deepcopy(base))[1:]
        found = [one for one in copies if isinstance(one, gymnasium.ObservationWrapper)]
        is_all = _account_for(found, wrappers, base)
    except Exception as error:  # from the user's wrappers
        raise _cannot_apply(names, f"a trial on a copy raised {error!r}") from error
    if not is_all:
        raise _cannot_apply(
            names,
            "it changes actions, or depends on more than one observation; "
            "VecFrameStack and VecNormalize work",
        )
    return found


def through(wrappers: list[Any], obs: Any) -> Any:
    """One observation, as it leaves the last of these `ObservationWrapper`s."""
    for wrapper in wrappers:
        obs = wrapper.observation(obs)
    return obs


class _Recorder(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Notes the last observation of its environment, its last mask, and all actions."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self.taken: list[int] = []

    def reset(self, **arguments: Any) -> Any:
        return self._noted(self.env.reset(**arguments))

    def step(self, action: Any) -> Any:
        self.taken.append(int(action))
        return self._noted(self.env.step(action))

    def _noted(self, result: Any) -> Any:
        self.last = copy.deepcopy(result[0])
        self.mask = result[-1].get("action_mask")
        return result


def _copies(wrappers: list[Any], inner: Any) -> list[Any]:
    """`inner`, and a copy of each wrapper around the one before."""
    chain = [inner]
    for wrapper in wrappers:
        chain.append(copy.deepcopy(wrapper, {id(wrapper.env): chain[-1]}))
    return chain


def _account_for(found: list[Any], wrappers: list[Any], base: Any) -> bool:
    recorder = _Recorder(copy.deepcopy(base))
    env = _copies(wrappers, recorder)[-1]
    env.action_space.seed(0)
    actions: list[int] = []
    pairs = [(copy.deepcopy(env.reset(seed=0)[0]), recorder.last)]
    while len(actions) < _TRIAL_STEPS:
        actions.append(int(env.action_space.sample(recorder.mask)))
        obs, _, terminated, truncated, _ = env.step(actions[-1])
        obs = env.reset()[0] if terminated or truncated else obs
        pairs.append((copy.deepcopy(obs), recorder.last))
    # In reverse, so that a wrapper with a state gives other observations.
    same = (data_equivalence(obs, through(found, raw)) for obs, raw in reversed(pairs))
    return recorder.taken == actions and all(same)


def _cannot_apply(wrappers: list[str], reason: str) -> InputError:
    return InputError(
        f"the model cannot play behind its {', '.join(wrappers)}: {reason}. Give from_function "
        "a function that calls predict, or model.policy if observations and actions are unchanged"
    )
