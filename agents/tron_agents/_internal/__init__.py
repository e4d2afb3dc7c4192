"""What training and the command need beyond the public API. It may change at any time.

They import nothing else that is private here. docs/architecture.md describes the main names.
"""

from tron_agents._arena.match import check_faults
from tron_agents._arena.stats.student_t import t_975
from tron_agents._arena.tournament import Rating
from tron_agents._baselines.alphabeta import AlphaBeta
from tron_agents._baselines.simple import Greedy
from tron_agents._core.built_in import traits
from tron_agents._core.mlp import Mlp
from tron_agents._core.replay import to_lines
from tron_agents._core.seating import CALLER, Seating
from tron_agents._core.torch_module import evaluating
from tron_agents._core.torch_network import TorchNetwork
from tron_agents._core.user_functions import (
    FunctionName,
    function_of,
    names_function,
    resolve,
    short_name,
)
from tron_agents._core.user_modules import describe
from tron_agents._external.agent import answers
from tron_agents._neural.policy import Policy
from tron_agents._neural.puct import Puct
from tron_agents._neural.value_search import Neural
from tron_agents._parallel import payload
from tron_agents._parallel.pool import MAX_WORKERS, check_workers, cores, map_jobs
from tron_agents._parallel.ray import connected
from tron_agents._parallel.variables import environment
from tron_agents._registry.built_in import BUILT_IN, LEVELS, split_spec
from tron_agents._registry.specs import catalogue, ladder
from tron_agents._replays.load import games_in, lazy_replays
from tron_agents._search.budget import with_time
from tron_agents._search.tree_learning import TreeGames, TreeLabeller
from tron_agents._specialists import specialist
