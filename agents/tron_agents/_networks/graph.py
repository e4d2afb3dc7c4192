"""Running a trained graph network in numpy, with no torch.

Each point of the board has a vector of features. A block passes messages: an MLP reads the points
of each group and answers each of them, and a point adds up its answers. The last block's outputs
are the terms of the logits. The value comes from the mean of the features.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from tron_agents._networks.network import Network, NetworkOutput, State, unpack_outputs
from tron_env._core.board_graph import BoardGraph
from tron_env._jit import Array, kernel
from tron_env._util.threads import run_chunks

_BOTTLENECK = 4  # A message has this many times fewer channels than a point.
_CHUNK = 16  # observations, whose activations fit in the cache


def layer_sizes(
    graph: BoardGraph, channels: int, blocks: int, hidden: Sequence[int]
) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each linear layer, by name."""

    def mlp(name: str, inputs: int, outputs: int) -> dict[str, tuple[int, int]]:
        pairs = itertools.pairwise([inputs, *hidden, outputs])
        return {f"{name}_{k}": pair for k, pair in enumerate(pairs)}

    group = graph.groups.shape[1]
    message = -(-channels // _BOTTLENECK)
    widths = [graph.point_inputs.shape[1], *[message] * (blocks - 1), graph.roles]
    sizes = {"stem": (widths[0], channels), "context": (len(graph.global_inputs), channels)}
    for block, (inputs, outputs) in enumerate(itertools.pairwise(widths)):
        sizes |= mlp(f"group{block}", group * inputs, group * message)
        sizes |= {f"update{block}": (message, channels), f"output{block}": (channels, outputs)}
    return sizes | mlp("value", channels + len(graph.global_inputs), 1)


class GraphNetwork(Network):
    def __init__(
        self,
        tensors: Mapping[str, Array],
        graph: BoardGraph,
        *,
        blocks: int,
        depth: int,
        actions: int,
        bounded: bool,
    ) -> None:
        """`tensors` have torch's names and shapes, for MLPs with `depth` hidden layers."""
        self._bounded = bounded
        self._tensors = {name: np.ascontiguousarray(value.T) for name, value in tensors.items()}
        self._graph = graph
        self._blocks = blocks
        self._depth = depth
        self._actions = actions
        self._members = graph.groups.ravel().astype(np.int64)
        action, point, role = graph.terms.T.astype(np.int64)
        self._terms = point * graph.roles + role, action + 1

    def __call__(self, obs: Array, state: State = (), threads: int = 1) -> NetworkOutput:
        out = np.zeros((len(obs), 1 + self._actions), np.float32)

        def run(start: int, stop: int, thread: int) -> None:
            for first in range(start, stop, _CHUNK):
                rows = slice(first, min(first + _CHUNK, stop))
                self._forward(obs[rows], out[rows])

        run_chunks(run, len(out), threads, _CHUNK)
        return unpack_outputs(out, self._bounded)

    def _forward(self, observations: Array, out: Array) -> None:
        """Activations are [B, points or groups, channels], so no row depends on the batch size."""
        graph = self._graph
        batch = len(observations)
        obs = observations.reshape(batch, -1).astype(np.float32, copy=False)
        points = obs.take(graph.point_inputs, axis=1)
        context = obs.take(graph.global_inputs[None], axis=1)
        features = self._linear("stem", points)
        features += self._linear("context", context)
        features += self._tensors["embedding"].T
        for block in range(self._blocks):
            groups = points.take(self._members, axis=1).reshape(batch, len(graph.groups), -1)
            answers = self._mlp(f"group{block}", groups).reshape(batch, len(self._members), -1)
            sums = np.zeros((*points.shape[:2], answers.shape[2]), np.float32)
            _add_answers(answers, self._members, sums)
            features += self._linear(f"update{block}", sums)
            np.maximum(features, 0, out=features)
            points = self._linear(f"output{block}", features)
        _add_terms(points.reshape(batch, -1), *self._terms, out)
        pooled = np.concatenate([features.mean(axis=1, keepdims=True), context], axis=2)
        out[:, 0] = self._mlp("value", pooled).ravel()

    def _linear(self, name: str, inputs: Array) -> Array:
        outputs: Array = inputs @ self._tensors[f"layers.{name}.weight"]
        outputs += self._tensors[f"layers.{name}.bias"]
        return outputs

    def _mlp(self, name: str, activations: Array) -> Array:
        for layer in range(self._depth):
            activations = self._linear(f"{name}_{layer}", activations)
            np.maximum(activations, 0, out=activations)
        return self._linear(f"{name}_{self._depth}", activations)


@kernel
def _add_answers(answers: Array, points: Array, sums: Array) -> None:
    for i in range(len(sums)):
        for k in range(len(points)):
            for channel in range(sums.shape[2]):
                sums[i, np.uint64(points[k]), channel] += answers[i, k, channel]


@kernel
def _add_terms(outputs: Array, sources: Array, targets: Array, out: Array) -> None:
    for i in range(len(out)):
        for k in range(len(sources)):
            out[i, np.uint64(targets[k])] += outputs[i, np.uint64(sources[k])]
