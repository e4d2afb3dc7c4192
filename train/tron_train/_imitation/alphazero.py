"""Gumbel AlphaZero (Danihelka et al. 2022): the learner imitates a search with its network."""

from pathlib import Path

from tron_agents import Agent
from tron_agents._agents.puct import Puct
from tron_env import InputError
from tron_train._config import Config
from tron_train._imitation.algorithm import Imitation
from tron_train._imitation.labelling import LabelJob

_NODES_PER_MB = 50  # in the game with the largest nodes


class AlphaZero(Imitation):
    """The window of recent shards is the replay buffer, so it outlasts a resume."""

    def __init__(self, config: Config, folder: Path) -> None:
        if config.imitation.data:
            raise InputError(
                "the method 'alphazero' plays its own games; to start from stored data, put a "
                "stage of 'imitation' before it"
            )
        super().__init__(config, folder)
        self._search_agent().act_batch(self.sample_env)  # It refuses a recurrent network.

    def _label_job(self, iteration: int) -> LabelJob:
        is_warmup = iteration < self.config.alphazero.warmup
        teacher = self._teacher if is_warmup else self._search_agent()
        return LabelJob(self.config.env, self.config.teacher, teacher)

    def _search_agent(self) -> Agent:
        settings = self.config.alphazero
        table_mb = 1 + settings.nodes // _NODES_PER_MB
        search = Puct(nodes=settings.nodes, c_puct=settings.c_puct, gumbel=True, table_mb=table_mb)
        return search.with_model(self.learner.model())
