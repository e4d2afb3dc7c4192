"""Training torch policies on `tron_env`."""

from tron_env._errors import needing

with needing("train"):
    from tron_train._advantages import advantages
    from tron_train._run import train

__all__ = ["advantages", "train"]
