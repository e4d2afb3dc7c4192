"""Agents for the games of `tron_env`, and matches between them."""

from tron_agents._agents.function import from_function
from tron_agents._agents.puct import puct
from tron_agents._arena.loading import load_replays
from tron_agents._arena.match import Evaluation, MatchResult, evaluate, match
from tron_agents._arena.stats.intervals import Score
from tron_agents._arena.tournament import TournamentResult, tournament
from tron_agents._core.agent import Agent
from tron_agents._core.analysis import Analysis, BatchAnalysis
from tron_agents._envs.with_opponents import with_opponents
from tron_agents._games.tron.endgame.solver import solve
from tron_agents._games.tron.regions import articulation_vertices, chambers, components, voronoi
from tron_agents._ground_truth.equilibrium import Equilibrium, equilibrium
from tron_agents._ground_truth.exploit import Exploitability, exploit
from tron_agents._ground_truth.regret import Regret, regret
from tron_agents._registry.specs import make
from tron_agents._replays.replay import Replay, save_replays
from tron_agents._tasks.catalogue import TASKS, task
from tron_agents._tasks.task import Task, TaskResult
from tron_env._core.heuristic import heuristic

__all__ = [
    "TASKS",
    "Agent",
    "Analysis",
    "BatchAnalysis",
    "Equilibrium",
    "Evaluation",
    "Exploitability",
    "MatchResult",
    "Regret",
    "Replay",
    "Score",
    "Task",
    "TaskResult",
    "TournamentResult",
    "articulation_vertices",
    "chambers",
    "components",
    "equilibrium",
    "evaluate",
    "exploit",
    "from_function",
    "heuristic",
    "load_replays",
    "make",
    "match",
    "puct",
    "regret",
    "save_replays",
    "solve",
    "task",
    "tournament",
    "voronoi",
    "with_opponents",
]
