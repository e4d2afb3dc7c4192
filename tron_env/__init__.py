"""Grid games for multi-agent RL: positions, a batched engine and PettingZoo environments."""

from tron_env._api import registration
from tron_env._api.pettingzoo import env, parallel_env
from tron_env._core.batch_env import BatchEnv
from tron_env._core.position import Position, new_position
from tron_env._core.states import States
from tron_env._core.step import Step
from tron_env._core.symmetry import symmetries
from tron_env._games.tron.maps import Map
from tron_env._util.errors import InputError

__all__ = [
    "BatchEnv",
    "InputError",
    "Map",
    "Position",
    "States",
    "Step",
    "env",
    "new_position",
    "parallel_env",
    "symmetries",
]

for _value in Map, Position, Step:
    _value.__module__ = __name__  # Pickles name the public path, which never moves.

registration.register()
