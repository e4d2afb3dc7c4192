"""`CodeRef`: a user's function or class, as a spec, a recipe or a stored file refers to it."""

import functools
import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, Self

from tron_agents._user_code import identity, plugins
from tron_agents._user_code.loader import load_module
from tron_env import InputError
from tron_env._util.errors import short_repr
from tron_env._util.validate import check_choice

Function = Callable[..., Any]
_TEXT = re.compile(r'(?:py:)?"?(.+?\.py)"?(?::(\w+)(?![\w=]))?(?:[,:](.*))?', re.IGNORECASE)
_STORED = ("file", "name", "digest")


@dataclass(frozen=True)
class CodeRef:
    """Files store all but `function`, so nothing can be called through one that was read.

    Attributes:
        file: As the user wrote it. Empty for an entry point, and for a function that was passed
            and is not at the top of a file.
        name: Of the function or class.
        digest: Its `identity.digest`. Empty until it is loaded, and in files from before 0.2.
        function: Itself, once it is loaded.
    """

    file: str
    name: str
    digest: str = ""
    function: Function | None = field(default=None, compare=False, repr=False)

    @classmethod
    def split(cls, text: str) -> tuple[Self, str] | None:
        """The reference and the settings in `[py:]FILE.py[:name][,key=value...]`, if it is that."""
        parts = _TEXT.fullmatch(text)
        return None if parts is None else (cls(parts[1], parts[2] or ""), parts[3] or "")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `[py:]FILE.py:name`, or else from a name alone. It runs nothing."""
        ref, settings = cls.split(text) or (None, "")
        return ref if ref and ref.name and not settings else cls("", text)

    @classmethod
    def is_code(cls, given: object) -> bool:
        """Whether this is a function or `FILE.py:name`, as opposed to a built-in name."""
        return callable(given) or (isinstance(given, str) and bool(cls.parse(given).file))

    @classmethod
    def of(cls, given: object) -> Self:
        """Load and identify what the user gave: a function, `FILE.py:name` or an entry point."""
        if isinstance(given, cls) and given.function:
            return given
        if identity.is_module(given):
            raise InputError("it is a network; give the factory that makes it, or its class")
        if callable(given):
            ref = cls(*_place_of(given))
            function: Function = given
        else:
            ref = cls.parse(given if isinstance(given, str) else short_repr(given))
            function = ref.load()
        return replace(ref, digest=identity.digest(function), function=function)

    def load(self) -> Function:
        """Run its file. Only for a reference that the user typed."""
        if self.file:
            module = load_module(Path(self.file))
            found = {k: v for k, v in vars(module).items() if callable(v) and k[:2] != "__"}
            function: Function = found[check_choice(f"function in {self.file}", self.name, found)]
            return function
        for point in entry_points(group="tron_env.functions", name=self.name):
            installed: Function = plugins.load(point)
            return installed
        raise InputError(f"{short_repr(self.name)} names no function; write it as py:FILE.py:name")

    def confirmed(self, given: object) -> Self | None:
        """For a stored reference: what is `given` again, or else an installed plug-in, if any."""
        if given is not None:
            return self.of(given)
        stem = re.split(r"[/\\]", self.file)[-1][: -len(".py")]
        for file in plugins.files(typed=False):
            if file.stem == stem and hasattr(load_module(file), self.name):
                return self.of(f"py:{file}:{self.name}")
        is_installed = entry_points(group="tron_env.functions", name=self.name)
        return self.of(self.name) if is_installed else None

    def is_same(self, other: "CodeRef") -> bool:
        """Wherever their files are. Without a digest, only the names can be compared."""
        if self.digest and other.digest:
            return self.digest == other.digest
        return self.name == other.name

    def as_setting(self) -> str:
        """How to name it in an agent's spec."""
        text = f"{self.file}:{self.name}" if self.file else "FILE.py:FUNCTION"
        return f'"{text}"' if "," in text else text

    def to_json(self) -> dict[str, str]:
        return {key: getattr(self, key) for key in _STORED}

    def __str__(self) -> str:
        return f"py:{self.file}:{self.name}" if self.file else self.name

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> Any:
        """A field takes one as it is, or what `to_json` gave, as which it is dumped to JSON."""
        from pydantic_core import core_schema

        def check(value: object) -> CodeRef:
            if isinstance(value, cls):
                return value
            if isinstance(value, dict) and all(isinstance(value.get(k), str) for k in _STORED):
                # Only a `model_dump` in this process has the function.
                function = value["function"] if callable(value.get("function")) else None
                return cls(value["file"], value["name"], value["digest"], function)
            raise ValueError("it must name a function, as py:FILE.py:name")

        def dump(value: object) -> object:
            return value.to_json() if isinstance(value, cls) else value

        serializer = core_schema.plain_serializer_function_ser_schema(dump, when_used="json")
        return core_schema.no_info_plain_validator_function(check, serialization=serializer)


def _place_of(function: Function) -> tuple[str, str]:
    """Its file, if loading that would give this very function, and its name."""
    named = function
    while isinstance(named, functools.partial):
        named = named.func
    name = str(getattr(named, "__name__", type(named).__name__))
    module = inspect.getmodule(named)
    file = getattr(module, "__file__", None)
    if not file or getattr(module, name, None) is not function:
        return "", name
    return os.path.relpath(file) if Path(file).is_relative_to(Path.cwd()) else file, name
