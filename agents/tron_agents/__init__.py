"""Agents for the games of `tron_env`, and matches between them."""

from tron_agents._agent import Agent, Analysis, BatchAnalysis
from tron_agents._arena.matches import Evaluation, MatchResult, evaluate, match
from tron_agents._arena.scores import Score
from tron_agents._arena.tournament import TournamentResult, tournament
from tron_agents._function import from_function
from tron_agents._reading import load_replays
from tron_agents._replay import Replay, save_replays
from tron_agents._specs import make
from tron_agents._tron.regions import articulation_vertices, chambers, components, voronoi
from tron_agents._tron.solver import solve
from tron_env._heuristic import heuristic

__all__ = [
    "Agent",
    "Analysis",
    "BatchAnalysis",
    "Evaluation",
    "MatchResult",
    "Replay",
    "Score",
    "TournamentResult",
    "articulation_vertices",
    "chambers",
    "components",
    "evaluate",
    "from_function",
    "heuristic",
    "load_replays",
    "make",
    "match",
    "save_replays",
    "solve",
    "tournament",
    "voronoi",
]
