"""`.npz` files with a JSON header, as tournaments and teacher data are stored."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tron_agents._storage.formats import Arrays, Format, Header
from tron_env import InputError
from tron_env._util.errors import short_repr
from tron_env._util.memory import check_memory


def encode(form: Format, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    data = io.BytesIO()
    np.savez_compressed(data, header=json.dumps({**form.header, **header}), **arrays)
    return data.getvalue()


def read(form: Format, path: Path) -> tuple[Header, Arrays]:
    """The header, and the arrays by name, both upgraded."""
    try:
        with path.open("rb") as file:
            size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_memory("its arrays", size, "is it the right file?")
            file.seek(0)
            with np.load(file) as members:
                arrays = {name: np.asarray(array) for name, array in members.items()}
        header = json.loads(str(arrays.pop("about" if "about" in arrays else "header")))
    except InputError:
        raise
    except Exception as error:  # Damage comes out of zipfile, zlib and numpy in a dozen ways.
        raise InputError(f"it is damaged ({short_repr(error)})") from None
    return form.read(header, arrays), arrays
