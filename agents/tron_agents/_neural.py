"""`neural`: alpha-beta with a network's value in place of a heuristic."""

from typing import TYPE_CHECKING

import numpy as np

from tron_agents._alphabeta import AlphaBeta
from tron_agents._budget import TABLE_MB
from tron_agents._heuristics import HALF_WON
from tron_agents._network import MAX_LAYERS, Mlp, forward
from tron_agents._shipped import shipped, shipped_games
from tron_agents._tron.evaluation import judge
from tron_env import InputError
from tron_env._game import Game
from tron_env._games.tron.outlooks import write_regions
from tron_env._jit import Array, Record, inline, kernel, record, scratch, variant
from tron_env._jit.bits import Bits
from tron_env._rules import evaluate, observe

if TYPE_CHECKING:
    from tron_agents._checkpoint import Needs

_TAG = "network heuristic"
_ROOM = 2048
_LEAST_TABLE = 1 << 14  # Networks whose tables round up to the same size share their kernels.


class Neural(AlphaBeta):
    """Alpha-beta that judges positions by a trained network."""

    nodes_in_10_ms = 14_000

    def __init__(
        self,
        *,
        ms: float | None = None,
        nodes: int | None = None,
        depth: int | None = None,
        table_mb: int = TABLE_MB,
        seed: int | None = None,
        contempt: float = 5.0,
        apart: float = 20.0,
    ) -> None:
        super().__init__(
            ms=ms,
            nodes=nodes,
            depth=depth,
            table_mb=table_mb,
            seed=seed,
            contempt=contempt,
            apart=apart,
        )
        self._own: tuple[Mlp, Needs] | None = None

    def _using(self, network: Mlp, needs: "Needs") -> "Neural":
        """With this network, which needs no logits, in place of the shipped ones."""
        if network.room > _ROOM:
            raise InputError(f"for a search, the observation and each layer must be under {_ROOM}")
        self._own, self._home = (network, needs), (needs.position().game, needs.position().players)
        return self

    def _plays(self, game: str) -> bool:
        return super()._plays(game) if self._own else game in shipped_games("neural")

    def _think(
        self, game: Game, states: Array, pairs: Array, noise: Array, reports: Array
    ) -> Array:
        if self._own:
            network, needs = self._own
            if self._home and game.name != self._home[0]:
                raise InputError(f"{self.name} was trained for {self._home[0]}, not {game.name}")
            if game.view(states[:1], needs.observation, needs.actions).size != network.sizes[0]:
                raise InputError(f"{self.name} plays only the size and players it was trained on")
        return super()._think(game, states, pairs, noise, reports)

    def _weights(self, game: Game) -> Array:
        if self._own:
            network, needs = self._own
        else:
            try:
                checkpoint = shipped("neural", game.name)
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from None
            network, needs = checkpoint.mlp(logits=False), checkpoint.needs
        view, size = needs.view().record, len(network.table)
        kind = record(
            _TAG,
            view=view.dtype,
            layers=np.int64,
            sizes=(np.int64, MAX_LAYERS + 1),
            table=(np.float32, max(_LEAST_TABLE, 1 << size.bit_length())),
        )
        weights = np.zeros(1, kind)
        weights["view"], weights["layers"] = view, len(network.sizes) - 1
        weights["sizes"][0, : len(network.sizes)] = network.sizes
        weights["table"][0, :size] = network.table
        return weights


@inline
def _score(weights: Record, signal: Array) -> float:
    """For a bounded value, `as_value` of this score is that value."""
    factors, rows = scratch(_ROOM, np.float32), scratch(_ROOM, np.int32)
    forward(weights.sizes[: weights.layers + 1], weights.table[:], signal, factors, rows)
    return float(signal[0]) * HALF_WON


@kernel
def _see_and_score(weights: Record, state: Record, seat: int) -> float:
    signal = scratch(_ROOM, np.float32)
    observe(weights.view, state, seat, signal[: weights.sizes[0]])
    return _score(weights, signal)


@kernel
def _score_regions(
    weights: Record, state: Record, seat: int, ours: Bits, theirs: Bits, tied: Bits
) -> float:
    signal = scratch(_ROOM, np.float32)
    write_regions(state, seat, ours, theirs, tied, signal)
    return _score(weights, signal)


@variant(evaluate, _TAG)
def _evaluate(weights: Record, state: Record, seat: int) -> float:
    return _see_and_score(weights, state, seat)


@variant(judge, _TAG, "regions")
def _judge(
    weights: Record, state: Record, seat: int, ours: Bits, theirs: Bits, tied: Bits
) -> float:
    return _score_regions(weights, state, seat, ours, theirs, tied)
