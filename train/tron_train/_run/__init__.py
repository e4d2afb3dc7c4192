"""The folder of a run: its logs, checkpoints, evaluations and results."""
