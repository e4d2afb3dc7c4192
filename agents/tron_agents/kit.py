"""What a Tron heuristic is built from. These work only inside compiled code.

A set of cells has `&`, `|`, `^`, `~` and truth.
"""

from tron_env._internal.tron import count, fill_bound, free_cells, heads, split
from tron_env._internal.tron import count_edges as links
from tron_env._internal.tron import flood_fill as reach
from tron_env._internal.tron import neighbours as beside

__all__ = ["beside", "count", "fill_bound", "free_cells", "heads", "links", "reach", "split"]
