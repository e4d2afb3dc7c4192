"""`mask_in_observation=True`: observations as dicts, as in PettingZoo's board games."""

import copy
from typing import Any

import numpy as np
from gymnasium import spaces

from tron_env._core.batch_env import BatchEnv
from tron_env._jit import Array
from tron_env._util.validate import check_bool


def observation_space_of(batch: BatchEnv, mask_in_observation: bool) -> spaces.Space[Any]:
    """A new space for one seat."""
    space = copy.deepcopy(batch.observation_space)
    if not check_bool("mask_in_observation", mask_in_observation):
        return space
    mask_space = spaces.Box(0, 1, (int(batch.action_space.n),), np.int8)
    return spaces.Dict({"observation": space, "action_mask": mask_space})


def with_mask(obs: Array, mask: Array) -> dict[str, Array]:
    """With an int8 copy of `mask`. PettingZoo's tutorials unpack the values in this order."""
    return {"observation": obs, "action_mask": mask.astype(np.int8)}
