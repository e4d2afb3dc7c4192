"""`BoardGraph`: how a game's observation and actions decompose over the points of its board."""

from dataclasses import dataclass

import numpy as np

from tron_env._jit import Array
from tron_env._util.errors import InputError


@dataclass(frozen=True, eq=False)
class BoardGraph:
    """What a network needs to share its weights between the N points of a board.

    Attributes:
        point_inputs: int [N, F]: where the values of each point are in the flattened observation.
        global_inputs: int [G]: likewise those that belong to no point. At least one.
        groups: int [M, K]: points that the network looks at together, such as those of a line.
        terms: int [T, 3]: an action, a point, and the point's role in it, a number from 0 up such
            as for "from" or "to". An action's logit is the sum of one output for each of its terms.

    Raises:
        InputError: If an array is empty, has another shape, or holds a point that does not exist.
    """

    point_inputs: Array
    global_inputs: Array
    groups: Array
    terms: Array

    def __post_init__(self) -> None:
        for name, axes in {"point_inputs": 2, "global_inputs": 1, "groups": 2, "terms": 2}.items():
            array = getattr(self, name)
            is_indices = isinstance(array, np.ndarray) and array.dtype.kind == "i"
            if not is_indices or array.ndim != axes or not array.size or array.min() < 0:
                raise InputError(f"BoardGraph.{name} must be a {axes}-D int array of indices")
        if self.terms.shape[1] != 3:
            raise InputError("each of BoardGraph.terms must be an action, a point and a role")
        if max(self.groups.max(), self.terms[:, 1].max()) >= len(self.point_inputs):
            raise InputError(f"this BoardGraph has only {len(self.point_inputs)} points")

    @property
    def roles(self) -> int:
        """The number of roles."""
        return int(self.terms[:, 2].max()) + 1
