"""The network of the kind "graph", in torch. `graph.py` describes it."""

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from tron_agents._networks.graph import layer_sizes
from tron_agents._networks.mlp_torch import BuiltInModule
from tron_agents._networks.network import NetworkOutput, State
from tron_agents._networks.spec import ModelSpec
from tron_env._jit import Array

_RELU_GAIN = 1.4
_STEM_GAIN = 3.0  # Raw inputs are mostly zeros.
_MESSAGE_GAIN = 0.2  # A point adds up many.
_POLICY_GAIN = 0.1


class GraphModule(BuiltInModule):
    """Activations are [points or groups, channels, B], so gathers and sums move whole rows."""

    point_inputs: Tensor
    global_inputs: Tensor
    members: Tensor
    terms: Tensor
    first_terms: Tensor

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        config = spec.network
        graph = spec.board_graph()
        self._groups = len(graph.groups)
        self._blocks = config.blocks
        self._depth = len(config.hidden)
        self.embedding = nn.Parameter(torch.zeros(len(graph.point_inputs), config.channels))
        sizes = layer_sizes(graph, config.channels, config.blocks, config.hidden)
        self.layers = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        self._initialise()

        action, point, role = graph.terms[np.argsort(graph.terms[:, 0], kind="stable")].T
        self._add_indices("point_inputs", graph.point_inputs)
        self._add_indices("global_inputs", graph.global_inputs[None])
        self._add_indices("members", graph.groups.ravel())
        self._add_indices("terms", point * graph.roles + role)
        actions = np.arange(spec.num_actions())
        self._add_indices("first_terms", np.searchsorted(action, actions))

    @property
    def value_layer(self) -> nn.Linear:
        return self._layer(f"value_{self._depth}")

    def activations(self) -> int:
        return 2 * max(self._groups, len(self.point_inputs)) * super().activations()

    def outputs(self, obs: Tensor, state: State = (), policy: bool = True) -> NetworkOutput:
        batch = len(obs)
        inputs = obs.flatten(1).float().T.contiguous()
        points = inputs[self.point_inputs]
        context = inputs[self.global_inputs]
        features = self._linear("stem", points) + self._linear("context", context)
        features += self.embedding[:, :, None]
        for block in range(self._blocks):
            groups = points.index_select(0, self.members).view(self._groups, -1, batch)
            hidden = self._hidden(f"group{block}", groups)
            answers = self._linear(f"group{block}_{self._depth}", hidden)
            answers = answers.view(len(self.members), -1, batch)
            sums = answers.new_zeros(len(points), *answers.shape[1:])
            sums.index_add_(0, self.members, answers)
            features = self._linear(f"update{block}", sums).add_(features).relu_()
            points = self._linear(f"output{block}", features)
        outputs = points.view(-1, batch)
        logits = nn.functional.embedding_bag(self.terms, outputs, self.first_terms, mode="sum")
        pooled = torch.cat([features.mean(dim=0, keepdim=True), context], dim=1)
        last = self._hidden("value", pooled)[0].T
        return NetworkOutput(logits.T.contiguous(), self.value_of(last), (), last)

    def _initialise(self) -> None:
        gains = {"context": 0.5, f"output{self._blocks - 1}": _POLICY_GAIN}
        for block in range(self._blocks):
            gains |= {f"group{block}_{k}": _RELU_GAIN for k in range(self._depth)}
            gains[f"group{block}_{self._depth}"] = _MESSAGE_GAIN
        gains["group0_0"] = _STEM_GAIN
        for name in self.layers:
            layer = self._layer(name)
            nn.init.normal_(layer.weight, std=gains.get(name, 1) / layer.in_features**0.5)
            nn.init.zeros_(layer.bias)

    def _add_indices(self, name: str, indices: Array) -> None:
        """They follow the module to its device, and stay out of its checkpoints."""
        self.register_buffer(name, torch.from_numpy(indices.astype(np.int64)), persistent=False)

    def _layer(self, name: str) -> nn.Linear:
        return cast(nn.Linear, self.layers[name])

    def _linear(self, name: str, inputs: Tensor) -> Tensor:
        layer = self._layer(name)
        return torch.baddbmm(layer.bias[:, None], layer.weight.expand(len(inputs), -1, -1), inputs)

    def _hidden(self, name: str, activations: Tensor) -> Tensor:
        for layer in range(self._depth):
            activations = self._linear(f"{name}_{layer}", activations).relu_()
        return activations
