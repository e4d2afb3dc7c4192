"""The networks that come with the package: `weights/AGENT-GAME.safetensors`."""

from pathlib import Path
from typing import TYPE_CHECKING

from tron_env import InputError

if TYPE_CHECKING:
    from tron_agents._checkpoint import Checkpoint

_FOLDER = Path(__file__).parent / "weights"


def shipped_games(agent: str) -> list[str]:
    return [file.stem.removeprefix(f"{agent}-") for file in sorted(_FOLDER.glob(f"{agent}-*"))]


def shipped(agent: str, game: str) -> "Checkpoint":
    from tron_agents._checkpoint import Checkpoint  # Other bots start faster without pydantic.

    if game not in (games := shipped_games(agent)):
        raise InputError(
            f"its shipped weights are for {' and '.join(games)}, not for {game}; "
            "make your own with `tron train`"
        )
    return Checkpoint(_FOLDER / f"{agent}-{game}.safetensors")
