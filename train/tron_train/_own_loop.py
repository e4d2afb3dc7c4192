"""`Run`: the run folder, for a training loop that is the user's own."""

import contextlib
import os
import time
from collections.abc import Mapping
from types import TracebackType
from typing import Any, Self

import numpy as np
import torch
from torch import nn

import tron_agents
from tron_agents import Agent
from tron_agents._agents.policy import Policy
from tron_agents._networks.checkpoint import WEIGHTS, strip_prefix, with_prefix
from tron_agents._networks.load import load_model
from tron_agents._networks.spec import Factory, ModelSpec
from tron_agents._networks.torch_loader import new_network, to_arrays
from tron_agents._registry.specs import Spec
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import error_context
from tron_env._util.files import expand_path
from tron_env._util.validate import check_int
from tron_train._algorithm import sample_env
from tron_train._config import load
from tron_train._config.methods import OWN_LOOP, OwnLoop
from tron_train._run.evaluation import Evaluator
from tron_train._run.folder import AGENT_FILE, RunFolder, crossed
from tron_train._run.result import Result


class Run:
    """The folder of a run that you train yourself, which every command takes. Use it in `with`.

    A clean exit evaluates the last saved network, unless `evaluate` was called after that.

    Args:
        out: The run's folder.
        config: A recipe that says what your loop does: `env` or `task`, `seed`, `params`, and the
            budget `samples`, over which `keep_checkpoints` and `evaluation.times` are spread.
        network: The factory of the modules that you `save`, as in `train`.
        resume: Whether to go on with the run in `out`, if there is one. `load_network` gives its
            last weights.

    Attributes:
        folder (Path): The run's folder.
        result (Result | None): The outcome of the final evaluation, once there has been one.

    Raises:
        InputError: If the recipe or the network is invalid, or if `out` holds another run.
    """

    def __init__(
        self,
        out: str | os.PathLike[str],
        config: load.Source,
        *,
        network: Factory | str | None = None,
        resume: bool = False,
    ) -> None:
        self.folder = expand_path(out)
        self.result: Result | None = None
        self._data = load.read(config)
        self._overrides = {} if network is None else {"network.factory": network}
        self._run = RunFolder(self.folder, resume)
        self._is_open = False
        self._weights: dict[str, Array] = {}  # as they were saved last
        self._saved = 0  # the samples at that time
        self._logged_at = self._stored_at = 0.0

    @property
    def samples(self) -> int:
        """Those that were logged last, or that a resumed run goes on from."""
        return self._run.totals.samples

    def log(self, samples: int, metrics: Mapping[str, Any]) -> None:
        """Add a row to `metrics.csv` and TensorBoard.

        Args:
            samples: All that the run has trained on so far.
            metrics: Numbers by name. A name without a slash is logged under "train/", and a value
                that is not finite is left blank.

        Raises:
            InputError: If `samples` goes down, or a value is not a number.
        """
        self._check_open()
        new = check_int("samples", samples, self.samples, 2**62 - 1) - self.samples
        row = self._run.checked(metrics)
        now = time.monotonic()
        self._run.advance(new, now - self._logged_at)
        self._logged_at = now
        self._run.log(row)
        if not self._weights and now - self._stored_at >= self._config.checkpoint_seconds:
            self._store()

    def save(self, network: nn.Module) -> None:
        """Store the weights as the run's agent, and keep or evaluate them if that is due.

        Args:
            network: A module as the factory makes it, on any device.

        Raises:
            InputError: If there is no factory, or the weights do not fit it or are NaN.
        """
        self._check_open()
        if self._spec is None:
            raise InputError("to save a module, give Run its factory as network=")
        weights = to_arrays(network.state_dict())
        if any(np.isnan(array).any() for array in weights.values()):
            raise self._run.not_finite("the weights")
        agent = self._agent(weights)
        self._weights = with_prefix(WEIGHTS, weights)
        self.result = None
        config = self._config
        progress = min(1, self._saved / config.samples), min(1, self.samples / config.samples)
        self._saved = self.samples
        self._store()
        if crossed(config.keep_checkpoints, *progress):
            self._run.keep(self._spec, self._weights)
        if crossed(config.evaluation.times, *progress):
            start = time.monotonic()
            self._run.log(self._evaluator.metrics(agent))
            self._logged_at += time.monotonic() - start
            self._store()

    def evaluate(self, agent: Spec | None = None) -> Result:
        """Play the final matches of the table `evaluation`, and write `results.json`.

        Args:
            agent: Any agent, by default the network that was saved last.

        Returns:
            The run's curves and those scores.

        Raises:
            InputError: If there is no agent, or it cannot play the recipe's game.
        """
        self._check_open()
        if agent is None and not self._weights:
            raise InputError("no network has been saved; give evaluate an agent")
        self._store()
        self._run.save_agent(self.folder / AGENT_FILE, self._plays(), self._weights)
        saved = strip_prefix(WEIGHTS, self._weights)
        player = self._agent(saved) if agent is None else tron_agents.make(agent)
        self.result = self._run.finish(self._evaluator.final(player))
        return self.result

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as stack:
            stored = stack.enter_context(self._run).stored
            with error_context("recipe"):
                if "method" in self._data or "stages" in self._data:
                    raise InputError("the loop is yours; leave out method and stages")
                data = {**self._data, "method": OWN_LOOP}
                recipe = load.load(data, self._overrides, stored.metadata if stored else None)
                self._check(recipe.first)
            self._weights = dict(stored.tensors) if stored else {}
            self._run.begin(recipe, {}, self._plays(), self._weights)
            self._resources = stack.pop_all()
        self._is_open = True
        self._saved = self.samples
        self._logged_at = self._stored_at = time.monotonic()
        return self

    def __exit__(self, kind: type | None, error: object, traceback: TracebackType | None) -> None:
        with self._resources:
            if not (kind and self._weights):  # After an error the last save stays as it was.
                self._store()
            if not kind and self._weights and self.result is None:
                self.evaluate()
        self._is_open = False

    def _check(self, config: Any) -> None:
        self._config: OwnLoop = config
        self._evaluator = Evaluator(config)
        self._spec = None
        env = config.env
        example = sample_env(env, config.seed)
        agent = tron_agents.make("random")
        if config.network.factory:
            value = env.value_meaning(example.players)
            meaning = {"agent": "policy", "value": value, "shaping": env.shaping}
            self._spec = ModelSpec.of(config.network, example, env.observation, **meaning)
            with torch.random.fork_rng([]):
                agent = self._agent(to_arrays(new_network(self._spec, 1).module.state_dict()))
        self._evaluator.check(agent)

    def _check_open(self) -> None:
        if not self._is_open:
            raise InputError("use a Run in a with statement")

    def _plays(self) -> ModelSpec | None:
        return self._spec if self._weights else None

    def _agent(self, weights: Mapping[str, Array]) -> Agent:
        assert self._spec
        agent = Policy().with_model(load_model(self._spec, weights))
        agent.name = str(self.folder)
        return agent

    def _store(self) -> None:
        self._run.save(self._plays(), self._weights)
        self._stored_at = time.monotonic()
