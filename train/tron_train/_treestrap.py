"""TreeStrap (Veness et al. 2009): a value network learns from all nodes of its own searches."""

import collections
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tron_agents import Agent
from tron_agents._agents.neural import Neural
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._networks.mlp import Mlp
from tron_agents._networks.spec import ModelSpec
from tron_agents._parallel.pool import map_jobs
from tron_agents._search.tree_learning import TreeGames, TreeLabeller
from tron_agents._specialists import specialist
from tron_env import InputError
from tron_env._core.game import find_game
from tron_env._core.states import records_of
from tron_env._jit import Array, kernel
from tron_env._util.errors import error_context
from tron_env._util.memory import check_memory
from tron_train._algorithm import Algorithm, Metrics, make_env
from tron_train._config import Config
from tron_train._learner import Learner, mean_metrics

_MAX_GRAD_NORM = 1.0
_EVALUATION_NODES = 2000


class _Job(NamedTuple):
    labeller: TreeLabeller
    network: Mlp
    starts: Array
    games: TreeGames


class TreeStrap(Algorithm):
    """The replay buffer is in memory, so a resumed run fills it anew."""

    def __init__(self, config: Config, folder: Path) -> None:
        super().__init__(config, folder)
        settings = config.treestrap
        self._labeller = _checked_labeller(config)
        self._learner = Learner(config, self.sample_env, "neural", settings.minibatch)
        self.agent().act_batch(self.sample_env)  # It refuses a network that is too wide.
        self._starts = np.concatenate([self._start(options) for options in settings.options])
        size = settings.window * settings.positions * self._labeller.position_bytes
        check_memory("the replay buffer", size, "lower treestrap.window")
        self._window = collections.deque[tuple[Array, Array]](maxlen=settings.window)

    def update(self, iteration: int, progress: float) -> tuple[int, Metrics]:
        settings = self.config.treestrap
        positions, targets = self._self_play(iteration)
        self._window.append((positions, targets))
        rng = np.random.default_rng(self.seed_for(iteration))
        learning_rate = settings.learning_rate * self._learner.lr_factor(progress)
        steps = max(1, round(settings.reuse * len(targets) / settings.minibatch))
        losses = [self._train_step(*self._minibatch(rng), learning_rate) for _ in range(steps)]
        return len(targets), mean_metrics(losses)

    def agent(self) -> Agent:
        search = Neural(nodes=_EVALUATION_NODES, table_mb=1)
        return search.with_model(self._learner.model())

    def agent_spec(self) -> ModelSpec:
        return self._learner.spec

    def state_dict(self) -> dict[str, Array]:
        return self._learner.state_dict()

    def restore(self, checkpoint: Checkpoint) -> None:
        self._learner.restore(checkpoint)

    def _start(self, options: dict[str, Any]) -> Array:
        with error_context("treestrap.options"):
            if fixed := options.keys() & type(self.config.env).model_fields.keys():
                raise InputError(f"{min(fixed)} is no option of the game; set it in env")
            find_game(self.config.env.game).check_options(options)
            env = make_env(self.config.env.model_copy(update=options), 1)
        env.reset(self.config.seed)
        return records_of(env.states())

    def _self_play(self, iteration: int) -> tuple[Array, Array]:
        config = self.config
        settings = config.treestrap
        each = -(-settings.positions // settings.jobs)
        games = TreeGames(
            each, settings.nodes, settings.explore, settings.inner, settings.td_lambda
        )
        network = self._learner.model().network.compiled()
        job = _Job(self._labeller, network, self._starts, games)
        seeds = [self.seed_for(iteration * settings.jobs + k) for k in range(settings.jobs)]
        results = dict(map_jobs(_play, job, seeds, config.workers, config.ray))
        positions, targets = zip(*(results[k] for k in range(len(seeds))), strict=True)
        return np.concatenate(positions), np.concatenate(targets)

    def _minibatch(self, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The inputs that are set, their offsets, and the targets."""
        window = self._window
        shares = rng.multinomial(self.config.treestrap.minibatch, [1 / len(window)] * len(window))
        positions, targets = [], []
        for (stored, values), share in zip(window, shares, strict=True):
            rows = (rng.random(share) * len(values)).astype(int)
            positions.append(stored.view(np.uint8).reshape(len(stored), -1)[rows])  # quicker so
            targets.append(values[rows])
        batch = np.concatenate(positions).view(stored.dtype).ravel()
        return *self._labeller.inputs(batch), np.concatenate(targets)

    def _train_step(
        self, inputs: Array, offsets: Array, targets: Array, learning_rate: float
    ) -> dict[str, Tensor]:
        network: Any = self._learner.network
        first = network.trunk[0]
        sparse_linear: Any = _SparseLinear.apply
        hidden = sparse_linear(first.weight, inputs, offsets) + first.bias
        values = network.squash(network.value(network.trunk[1:](hidden)).squeeze(1))
        loss = torch.nn.functional.mse_loss(values, torch.from_numpy(targets).to(values.device))
        self._learner.optimizer_step(loss, learning_rate, _MAX_GRAD_NORM)
        return {"value_loss": loss.detach()}


def _checked_labeller(config: Config) -> TreeLabeller:
    game = config.env.game
    if (labeller := specialist(game).tree_labeller) is None:
        raise InputError(f"the method 'treestrap' has no search for {game}; use 'expert'")
    if config.env.observation != labeller.observation:
        raise InputError(f"the method 'treestrap' needs env.observation {labeller.observation!r}")
    if config.network.kind != "mlp" or config.network.factory or not config.network.bounded:
        raise InputError("the method 'treestrap' needs network.kind 'mlp' and network.bounded")
    return labeller


def _play(job: _Job, seed: int) -> tuple[Array, Array]:
    return job.labeller.play(job.network, job.starts, job.games, seed)


@kernel
def _scatter_rows(gradients: Array, inputs: Array, offsets: Array, out: Array) -> None:
    for sample in range(len(gradients)):
        gradient = gradients[sample]
        for k in range(offsets[sample], offsets[sample + 1]):
            row = out[inputs[k]]
            for unit in range(len(row)):
                row[unit] += gradient[unit]


class _SparseLinear(torch.autograd.Function):
    """`one_hot @ weight.T`. The backward pass of torch's `embedding_bag` is slow, as it sorts."""

    @staticmethod
    def forward(context: Any, weight: Tensor, inputs: Array, offsets: Array) -> Tensor:
        context.sparse = weight.shape, inputs, offsets
        indices, starts = (torch.from_numpy(a).to(weight.device) for a in (inputs, offsets[:-1]))
        table = weight.detach().T.contiguous()
        return torch.nn.functional.embedding_bag(indices, table, starts, mode="sum")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        shape, inputs, offsets = context.sparse
        out = torch.zeros(shape[::-1])
        _scatter_rows(gradients[0].contiguous().numpy(force=True), inputs, offsets, out.numpy())
        return out.T.contiguous().to(gradients[0].device), None, None
