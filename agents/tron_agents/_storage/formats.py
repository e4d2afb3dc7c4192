"""The header of every stored file, and the upgrades that run when an older one is loaded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import short_repr

Header = dict[str, Any]
Arrays = dict[str, Array]
Upgrade = Callable[[Header, Arrays], None]  # It changes both in place.


@dataclass(frozen=True)
class Format:
    """A kind of file, whose JSON begins with `{"format": "tron-env KIND", "version": N}`.

    Attributes:
        kind: Its name.
        upgrades: From version 1 to 2, from 2 to 3, and so on up to the newest.
        unnamed: The last version from before that header. In those, `format` is the version
            itself, or is missing.
    """

    kind: str
    upgrades: Sequence[Upgrade] = ()
    unnamed: int = 0

    @property
    def header(self) -> Header:
        """That of the newest version, the only one that is written."""
        return {"format": f"tron-env {self.kind}", "version": len(self.upgrades) + 1}

    def read(self, stored: object, arrays: Arrays | None = None) -> Header:
        """The other keys of a file's parsed JSON, upgraded. `arrays` are upgraded in place."""
        data = dict(stored) if isinstance(stored, dict) else {"format": None}
        name = data.pop("format", 1)
        version: Any = data.pop("version", None)
        if self.unnamed and isinstance(name, int | float):
            version = name
        elif name != self.header["format"]:
            raise InputError(f"not a {self.kind.removesuffix('s')} file; is it the right one?")
        if version not in range(1, len(self.upgrades) + 2):
            raise InputError(f"version {short_repr(version)} is not known here; upgrade tron-env")
        try:
            for upgrade in self.upgrades[int(version) - 1 :]:
                upgrade(data, {} if arrays is None else arrays)
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:  # It is unchecked.
            raise InputError(f"it is damaged ({short_repr(error)})") from None
        return data
