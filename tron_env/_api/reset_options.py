"""The `options` of `reset`, in every framework."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any

from tron_env._util.errors import InputWarning

_FROM_API_TEST = "options"  # PettingZoo's `api_test` passes this key.


def check_reset_options(options: Mapping[str, Any], more: Collection[str] = ()) -> None:
    """Wrappers pass on options of their own, so an unknown one is no error."""
    known = ["position", "map", *more]
    for name in options.keys() - {*known, _FROM_API_TEST}:
        message = f"reset ignores the option {name!r}; it takes {', '.join(known)}"
        warnings.warn(message, InputWarning, stacklevel=3)
