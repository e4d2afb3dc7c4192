"""What a Tron heuristic is built from. These work only inside compiled code.

A set of cells has `&`, `|`, `^`, `~` and truth. docs/agents.md describes each function.
"""

from tron_env._games.tron.chambers import fill_bound
from tron_env._games.tron.territory import beside, free_cells, heads, links, reach, split
from tron_env._jit.bits import count

__all__ = ["beside", "count", "fill_bound", "free_cells", "heads", "links", "reach", "split"]
