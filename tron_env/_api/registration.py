"""Every game's ids in PettingZoo and Gymnasium."""

import gymnasium
import pettingzoo

from tron_env._core.game import game_names


def gymnasium_id(game: str) -> str:
    return f"{''.join(map(str.capitalize, game.split('-')))}-v0"


def register() -> None:
    for name in game_names():
        options = {"game": name}
        zoo_id = f"tron_env/{name.replace('-', '_')}-v0"
        pettingzoo.register("parallel", zoo_id, "tron_env:parallel_env", kwargs=options)
        pettingzoo.register("aec", zoo_id, "tron_env:env", kwargs=options)
        gymnasium.register(
            gymnasium_id(name),
            entry_point="tron_agents.gymnasium:SingleEnv",
            vector_entry_point="tron_agents.gymnasium:VectorEnv",
            kwargs=options,
        )
