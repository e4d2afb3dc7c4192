"""The one loader: from a spec and weights to a network, without torch where that is possible."""

import hashlib
from collections.abc import Mapping

from tron_agents._networks import graph, mlp
from tron_agents._networks.foveal import foveate
from tron_agents._networks.model import Model
from tron_agents._networks.network import Network
from tron_agents._networks.spec import ModelSpec
from tron_env import InputError
from tron_env._jit import Array
from tron_env._util.errors import requires_extra

Weights = Mapping[str, Array]


def load_model(spec: ModelSpec, weights: Weights, device: str = "cpu") -> Model:
    """The user's functions in `spec` must be loaded. Only torch's networks go to the `device`."""
    observation = spec.observation
    model = Model(
        _load_network(spec, weights, device),
        observation if isinstance(observation, str) else observation.function,
        spec.actions,
        example=spec.position(),
        any_board=spec.takes_any_board,
        has_policy=spec.agent == "policy",
        shaping=spec.shaping if spec.value == "return" else None,
        digest=_digest(weights),
    )
    if (found := model.view.space()) != (trained := spec.view().space()):
        raise InputError(f"it was trained on {trained}, but its observation is {found}")
    if (version := model.view.version) != spec.observation_version:
        raise InputError(
            f"it was trained on version {spec.observation_version} of the observation "
            f"{observation}, but this is version {version}; train it again"
        )
    return model


def _digest(weights: Weights) -> str:
    digest = hashlib.sha256()
    for name in sorted(weights):
        digest.update(weights[name].tobytes())
    return digest.hexdigest()


def _load_network(spec: ModelSpec, weights: Weights, device: str) -> Network:
    if not spec.network.factory and spec.network.kind in _WITHOUT_TORCH:
        return _WITHOUT_TORCH[spec.network.kind](spec, weights)
    with requires_extra("train"):
        from tron_agents._networks.torch_loader import Snapshot
    return Snapshot(spec, weights, device)


def _load_mlp(spec: ModelSpec, weights: Weights) -> Network:
    config = spec.network
    sizes = mlp.layer_sizes(spec.dense_inputs(), config.hidden, spec.num_actions())
    _check_shapes(weights, _shapes(sizes))
    if spec.scale:
        weights = {**weights, "trunk.0.weight": spec.scale * weights["trunk.0.weight"]}
    return mlp.Mlp(
        weights,
        len(config.hidden),
        logits=spec.agent == "policy",
        bounded=config.bounded,
        encoder=foveate if config.kind == "foveal" else None,
    )


def _load_graph(spec: ModelSpec, weights: Weights) -> Network:
    config = spec.network
    board = spec.board_graph()
    sizes = graph.layer_sizes(board, config.channels, config.blocks, config.hidden)
    embedding = len(board.point_inputs), config.channels
    _check_shapes(weights, {"embedding": embedding, **_shapes(sizes, "layers.")})
    return graph.GraphNetwork(
        weights,
        board,
        blocks=config.blocks,
        depth=len(config.hidden),
        actions=spec.num_actions(),
        bounded=config.bounded,
    )


_WITHOUT_TORCH = {"mlp": _load_mlp, "foveal": _load_mlp, "graph": _load_graph}


def _shapes(layers: Mapping[str, tuple[int, int]], prefix: str = "") -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for name, (inputs, outputs) in layers.items():
        shapes[f"{prefix}{name}.weight"] = outputs, inputs
        shapes[f"{prefix}{name}.bias"] = (outputs,)
    return shapes


def _check_shapes(weights: Weights, shapes: Mapping[str, tuple[int, ...]]) -> None:
    """Kernels trust them."""
    if {name: value.shape for name, value in weights.items()} != shapes:
        raise InputError("the weights do not fit the network (a size mismatch)")
