"""Training torch policies on `tron_env`."""

from tron_env._internal import requires_extra

with requires_extra("train"):
    from tron_train._ppo.advantages import advantages
    from tron_train._trainer import Result, train

__all__ = ["Result", "advantages", "train"]
