"""The networks that come with the package: `weights/AGENT-GAME.safetensors`."""

from pathlib import Path
from typing import TYPE_CHECKING

from tron_env import InputError

if TYPE_CHECKING:
    from tron_agents._checkpoint import Checkpoint

_FOLDER = Path(__file__).parent / "weights"


def shipped(agent: str, game: str) -> "Checkpoint":
    from tron_agents._checkpoint import Checkpoint  # Other bots start faster without pydantic.

    files = {f.stem.removeprefix(f"{agent}-"): f for f in sorted(_FOLDER.glob(f"{agent}-*"))}
    if game not in files:
        raise InputError(
            f"its shipped weights are for {' and '.join(files)}, not for {game}; "
            "make your own with `tron train`"
        )
    return Checkpoint(files[game])
