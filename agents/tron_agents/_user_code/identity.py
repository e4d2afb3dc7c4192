"""The identity of a user's agent or function: its source, its bound values and its weights.

It is the same in every process, and wherever the files are.
"""

import argparse
import contextlib
import dis
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tron_agents._user_code.sources import OUR_PACKAGES, is_installed, is_ours, sources
from tron_env._core.heuristic import Heuristic

Digests = dict[str, str]
# Their objects hold tables, clocks and logs, so only the user's code and networks in them count,
# and the arguments that one of ours keeps as `made_from`.
_FRAMEWORKS = (*OUR_PACKAGES, "stable_baselines3", "sb3_contrib", "gymnasium", "pettingzoo")
# Of the classes with such full names, only the name counts.
_VOLATILE = (
    "random.",
    "numpy.random.",
    "torch._C.Generator",
    "torch.device",
    "logging.",
    "threading.",
)
_before_use: dict[str, Digests] = {}  # by the digest after it


def digests(thing: object, files: Iterable[Path] = ()) -> Digests:
    """A SHA-256 for each file, definition, network and attribute of `thing`, by its name."""
    found = _Walk(thing, files).digests
    return _before_use.get(_combined(found), found)


def digest(thing: object, files: Iterable[Path] = ()) -> str:
    """One hash of all its `digests`."""
    return _combined(digests(thing, files))[:16]


def changes(before: Digests, now: Digests) -> list[str]:
    """The names in `before` whose digests are gone. Namesakes may be found in another order."""
    kept = {(name.rstrip("'"), digest) for name, digest in now.items()}
    return [name for name, digest in before.items() if (name.rstrip("'"), digest) not in kept]


@contextlib.contextmanager
def in_use(thing: object, files: Iterable[Path] = ()) -> Iterator[Digests]:
    """What `thing` changes in itself within the block, such as a cache, keeps its identity."""
    before = digests(thing, files)
    try:
        yield before
    finally:
        after = _Walk(thing, files).digests
        _before_use[_combined(after)] = before


def is_module(thing: object) -> bool:
    """Whether it is a torch module. Whoever has one has imported torch already."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.nn.Module)


def _combined(found: Digests) -> str:
    return _hash(sorted(found.values()))


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class _Walk:
    """Visits all that a thing refers to."""

    def __init__(self, thing: Any, files: Iterable[Path]) -> None:
        self.digests: Digests = {}
        self._seen: dict[int, tuple[object, str]] = {}  # Holding them keeps their ids unique.
        self._files: set[Path] = set()
        for file in files:
            self._add_file(file)
        if isinstance(thing, type | FunctionType):
            self._add_source(thing, even_installed=True)
        self._add("the settings", self._value(thing))

    def _add(self, name: str, digest: str) -> None:
        while self.digests.setdefault(name, digest) != digest:
            name += "'"

    def _add_file(self, file: Path) -> None:
        with contextlib.suppress(OSError, ValueError):
            file = Path(os.path.realpath(file))
            if file in self._files or not file.is_file():
                return
            self._files.add(file)
            if file.suffix.lower() == ".py":
                for name, source in sources(file).items():
                    self._add(name, hashlib.sha256(source).hexdigest())
            else:
                with file.open("rb") as stream:
                    self._add(file.name, hashlib.file_digest(stream, "sha256").hexdigest())

    def _add_source(self, code: Any, even_installed: bool = False) -> bool:
        """Add the source of a function, a class or a module, and say whether it is the user's."""
        module = code.__name__ if isinstance(code, ModuleType) else code.__module__
        file = getattr(sys.modules.get(module), "__file__", None)
        if module == "__main__":  # Not the whole script, which is edited to say resume=True.
            with contextlib.suppress(OSError, TypeError, AttributeError, SyntaxError):
                if code.__name__ != "<lambda>":  # Nor the rest of its line.
                    source = inspect.getsource(code).encode()
                    self._add(code.__qualname__, hashlib.sha256(source).hexdigest())
            return True
        if is_ours(module) or module in sys.builtin_module_names:
            return False
        if file and (even_installed or not is_installed(file)):
            self._add_file(Path(file))
        return not (file and is_installed(file))

    def _value(self, value: Any) -> str:
        """Its hash. The source and the networks that it refers to are added on the way."""
        if isinstance(value, np.generic):
            value = value.tolist()
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return ascii(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, "a cycle"
            with contextlib.suppress(Exception):  # A user's object may raise anything.
                self._seen[id(value)] = value, _hash(self._content(value))
        return self._seen[id(value)][1]

    def _values(self, values: Iterable[Any]) -> list[str]:
        return [self._value(value) for value in values]

    def _items(self, items: Iterable[tuple[Any, Any]]) -> list[list[str]]:
        return sorted(map(self._values, list(items)))

    def _content(self, value: Any) -> object:
        kind = type(value)
        if kind in (list, tuple):
            return self._values(value)
        if kind is dict:
            return self._items(value.items())
        if isinstance(value, set | frozenset):
            return sorted(self._values(value))
        if (torch := sys.modules.get("torch")) and torch.is_tensor(value):
            return self._value(_to_numpy(value))
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return self._value(value.tolist())
            return value.shape, str(value.dtype), hashlib.sha256(value.tobytes()).hexdigest()
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_names, self._value(value.co_consts)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return self._add_source(value)
        return self._network(value) if is_module(value) else self._object(value)

    def _function(self, function: FunctionType) -> object:
        if not self._add_source(function):  # A library's wrapper may hold the user's function.
            return function.__name__, self._value(vars(function).get("__wrapped__"))
        code = function.__code__
        bound: list[object] = [function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                bound.append(_used_part(cell.cell_contents, code))
        used = _names(code, "GLOBAL", "NAME") & function.__globals__.keys() - {"__file__"}
        others = {name: _used_part(function.__globals__[name], code) for name in sorted(used)}
        is_whole = "__file__" in function.__globals__ and function.__module__ != "__main__"
        if not is_whole:  # Or else its file stands for them.
            bound.append(others)
        elif "<locals>" in function.__qualname__:
            self._value(others)
        text = self._value(code)
        if function.__name__ != "<lambda>":  # Bytecode differs between versions of Python.
            with contextlib.suppress(OSError, SyntaxError):
                text = inspect.getsource(code)
        return text, self._values(bound)

    def _class(self, kind: type) -> object:
        members = []
        for base in kind.__mro__:
            extends_ours = any(is_ours(one.__module__) for one in base.__mro__)
            if self._add_source(base, even_installed=extends_ours):
                members.append(self._items(_members(base)))
        return kind.__name__, members

    def _network(self, module: Any) -> object:
        torch = sys.modules["torch"]
        plain = vars(torch.nn.Module())  # its mode, its hooks and its parts
        weights = hashlib.sha256()
        for tensor in filter(torch.is_tensor, module.state_dict().values()):
            weights.update(_to_numpy(tensor).tobytes())
        layers = []
        for layer in module.modules():
            is_users = self._add_source(type(layer))
            settings = {
                name: value
                for name, value in vars(layer).items()
                if name not in plain and (is_users or not name.startswith("_"))
            }
            layers.append(self._values([type(layer), settings, *layer.buffers(recurse=False)]))
        self._add(f"the weights of {type(module).__name__}", weights.hexdigest())
        return weights.hexdigest(), layers

    def _object(self, value: Any) -> object:
        kind = type(value)
        attributes = getattr(value, "__dict__", {})
        if isinstance(value, Heuristic):
            self._add_source(value.function, even_installed=True)
            self._add(f"the heuristic {value.name}", self._value([value.function, value.defaults]))
            return value.name
        if kind.__module__.partition(".")[0] in _FRAMEWORKS:
            self._values(value if isinstance(value, tuple) else list(attributes.values()))
            return self._value(attributes.get("made_from"))
        if f"{kind.__module__}.{kind.__name__}".startswith(_VOLATILE):
            return kind.__name__
        if "__wrapped__" in attributes:  # compiled by numba, or cached
            return self._value(value.__wrapped__)
        name = self._value(kind)
        if is_ours(getattr(kind.__reduce_ex__, "__module__", None)):
            return name, self._value(value.__getstate__())  # An agent pickles its file too.
        try:
            reduced = value.__reduce_ex__(2)
        except Exception:  # It cannot be pickled.
            return name, self._value(attributes)
        parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
        return name, self._values(parts)


def _to_numpy(tensor: Any) -> Any:
    return tensor.detach().cpu().to_dense().double().numpy()


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and constants of a class, without what Python and libraries note there."""
    for name, member in list(vars(kind).items()):
        member = getattr(member, "fget" if isinstance(member, property) else "__func__", member)
        if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_")):
            yield name, member


def _names(code: CodeType, *kinds: str) -> set[str]:
    """The names in the instructions LOAD_`kind`, also in the functions inside it."""
    loads = [f"LOAD_{kind}" for kind in kinds]
    names = {one.argval for one in dis.get_instructions(code) if one.opname in loads}
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return names.union(*(_names(part, *kinds) for part in inner))


def _used_part(value: object, code: CodeType) -> object:
    """Of a script's arguments, only those that the code reads, so not `--seed` or `--resume`."""
    if isinstance(value, argparse.Namespace):
        return {
            name: part
            for name, part in vars(value).items()
            if name in _names(code, "ATTR", "METHOD")
        }
    return value
