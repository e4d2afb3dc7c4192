"""Training torch policies on `tron_env`."""

from tron_env._util.errors import requires_extra

with requires_extra("train"):
    from tron_train._load import load_network
    from tron_train._own_loop import Run
    from tron_train._ppo.advantages import advantages
    from tron_train._ppo.batch import Batch
    from tron_train._ppo.ppo import PPO
    from tron_train._run.result import Result
    from tron_train._sweep import sweep
    from tron_train._train import train

__all__ = ["PPO", "Batch", "Result", "Run", "advantages", "load_network", "sweep", "train"]
