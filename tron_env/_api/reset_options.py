"""The `options` of `reset`, in every framework."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

from tron_env._core.options import EnvOptions
from tron_env._util.errors import InputWarning, did_you_mean, unknown_name

_FROM_API_TEST = "options"  # PettingZoo's `api_test` passes this key.
_OF_THE_CONSTRUCTOR = {*EnvOptions.__annotations__, "opponent", "seat"}


def check_reset_options(options: Mapping[str, Any], more: Collection[str] = ()) -> None:
    """Refuse an option that is meant for us. Any other may be a wrapper's, which passes it on."""
    known = ["position", "map", *more]
    for name in options.keys() - {*known, _FROM_API_TEST}:
        if name in _OF_THE_CONSTRUCTOR or did_you_mean(str(name), known):
            raise unknown_name("option of reset", name, known)
        message = f"reset ignores the option {name!r}; it takes {', '.join(known)}"
        warnings.warn(message, InputWarning, stacklevel=3)
