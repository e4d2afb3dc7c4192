"""The weights that ship with the package, by version.

The latest are `weights/AGENT-GAME.safetensors`, and those of an earlier version are in the folder
of that number. A version that did not retrain a network has the one from before it.
"""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "weights"
VERSION = 2


def shipped_files(kind: str, version: int = VERSION) -> dict[str, Path]:
    """The checkpoint of "policy" or "neural" for each game that has one."""
    folders = [FOLDER if k == VERSION else FOLDER / str(k) for k in range(1, version + 1)]
    files = [file for folder in folders for file in folder.glob(f"{kind}-*.safetensors")]
    return {file.stem.removeprefix(f"{kind}-"): file for file in files}
