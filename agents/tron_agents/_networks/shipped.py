"""The weights that ship with the package, by version.

The latest are `weights/AGENT-GAME.safetensors`, and those of an earlier version are in the folder
of that number. A version that did not retrain a network has the one from before it.
"""

import functools
from pathlib import Path

from tron_agents._networks.model import Model
from tron_env import InputError

FOLDER = Path(__file__).parents[1] / "weights"
VERSION = 3


def shipped_files(kind: str, version: int = VERSION) -> dict[str, Path]:
    """The checkpoint of "policy" or "neural" for each game that has one."""
    folders = [FOLDER if k == VERSION else FOLDER / str(k) for k in range(1, version + 1)]
    files = [file for folder in folders for file in folder.glob(f"{kind}-*.safetensors")]
    return {file.stem.removeprefix(f"{kind}-"): file for file in files}


@functools.cache
def shipped_model(kind: str, version: int, game: str) -> Model:
    from tron_agents._networks.checkpoint import Checkpoint  # Bots start without pydantic.

    if game not in (files := shipped_files(kind, version)):
        if game in shipped_files(kind):
            raise InputError(f"version {version} has no weights for {game}; leave out version")
        raise InputError(
            f"its shipped weights are for {', '.join(sorted(files))}, not for {game}; "
            "make your own with `tron train`"
        )
    return Checkpoint(files[game]).model()
