"""`puct` as a spec: the PUCT search with the network of a run, or with the shipped one."""

import os
from typing import TYPE_CHECKING, Self

import numpy as np

from tron_agents._agents.learned import Learned, Network
from tron_agents._networks.torch_network import TorchNetwork
from tron_agents._search.budget import TABLE_MB
from tron_agents._search.puct.agent import C_PUCT, Evaluator, PuctSearch
from tron_env import InputError, States
from tron_env._core.states import layout_of
from tron_env._jit import Array
from tron_env._util.errors import error_context

if TYPE_CHECKING:
    from tron_agents._networks.spec import ModelSpec


class Puct(Learned, PuctSearch):
    """Monte Carlo tree search guided by a trained policy and value, as in AlphaZero.

    Args:
        run: A run folder or checkpoint with a policy network. By default that of `policy`.
        network: The factory of that run's network, if it is your own: "my_net.py:make".
        observation: Likewise its observation function, if it is your own.
        nodes: The simulations for a move; 200 if there is no other budget.
        ms: The time for a move.
        c_puct: The weight of exploration.
        gumbel: Whether to explore at the root as in Gumbel AlphaZero, for self-play.
        table_mb: The most memory that one tree may take.
        seed: Decides its random choices.
        version: That of the shipped network, by default the latest.
    """

    _kind = "policy"

    def __init__(
        self,
        *,
        run: str | os.PathLike[str] | None = None,
        network: str | None = None,
        observation: str | None = None,
        nodes: int | None = None,
        ms: float | None = None,
        c_puct: float = C_PUCT,
        gumbel: bool = False,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        version: int | None = None,
    ) -> None:
        super().__init__(
            ms=ms, nodes=nodes, table_mb=table_mb, seed=seed, c_puct=c_puct, gumbel=gumbel
        )
        self.set_version(version)
        if run is not None:
            # Other bots start faster without pydantic.
            from tron_agents._networks.checkpoint import Checkpoint
            from tron_agents._networks.load import load_network

            checkpoint = Checkpoint(str(run))
            self.with_network(
                load_network(checkpoint, network), checkpoint.spec_to_play(observation)
            )
        elif network is not None or observation is not None:
            raise InputError("network and observation name the functions of a run; give run= too")

    def with_network(self, network: Network, spec: "ModelSpec") -> Self:
        if spec.agent != "policy":
            raise InputError("that run trained a value and no policy; play it as it is")
        if isinstance(network, TorchNetwork) and network.recurrent:
            raise InputError("puct cannot search with a recurrent network")
        return super().with_network(network, spec)

    def evaluator(self, states: States) -> Evaluator:
        threads = layout_of(states).threads
        with error_context(self.name):
            model = self._model(layout_of(states).game)
            states = model.fit(states)

        def evaluate(obs: Array) -> tuple[Array, Array]:
            if not isinstance(model.network, TorchNetwork):
                outputs = model.network(obs, threads)
                logits, value = outputs[:, 1:], outputs[:, 0]
                if model.spec.network.bounded:
                    value = value / (1 + abs(value))
            else:
                logits, value, _ = model.network(obs, ())  # type: ignore[assignment]
            return np.nan_to_num(logits), np.nan_to_num(value)

        view = model.view_in(states)
        return Evaluator(states, view, evaluate)
