"""Grid games for multi-agent RL: positions, a batched engine and PettingZoo environments."""

from tron_env import _registration
from tron_env._batch import BatchEnv, Step
from tron_env._errors import InputError
from tron_env._games.tron.maps import Map
from tron_env._pettingzoo import env, parallel_env
from tron_env._position import Position, new_position
from tron_env._symmetry import symmetries

__all__ = [
    "BatchEnv",
    "InputError",
    "Map",
    "Position",
    "Step",
    "env",
    "new_position",
    "parallel_env",
    "symmetries",
]

_registration.register()
