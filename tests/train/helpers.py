"""Recipes and algorithms as `train` makes them, for tests of their parts."""

import csv

import torch

from tron_train._algorithm import Stage
from tron_train._config import load
from tron_train._trainer import new_algorithm


def stages_of(recipe, overrides=None):
    return load.load(load.read(recipe), overrides or {}).stages


def algorithm_of(recipe, overrides=None, **stage):
    algorithm = new_algorithm(Stage(stages_of(recipe, overrides)[0], **stage))
    algorithm.begin(0, 0)
    return algorithm


def rows_of(folder):
    with (folder / "metrics.csv").open(newline="") as file:
        return [{k: float(v) for k, v in row.items() if v} for row in csv.DictReader(file)]


def kill_at(fraction):
    """A `progress` that ends the run as a kill would, with no last checkpoint."""

    def progress(task, done, total, scores):
        if done > fraction * total:
            raise SystemExit

    return progress


def assert_twins(checkpoint, module, obs):
    """The network that plays gives what the torch module does."""
    with torch.no_grad():
        logits, value = module(torch.from_numpy(obs).float())
    model = checkpoint.model()
    output = model.network(obs)
    torch.testing.assert_close(torch.tensor(output.value), value, atol=1e-4, rtol=1e-4)
    if model.has_policy:
        torch.testing.assert_close(torch.tensor(output.logits), logits, atol=1e-4, rtol=1e-4)
