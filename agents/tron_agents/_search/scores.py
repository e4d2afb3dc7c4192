"""The scale of alpha-beta's scores, which are integers, and of the values in an analysis."""

from tron_env._jit import inline

EVAL_SCALE = 100  # the score for one unit of a heuristic, like centipawns
MATE = 600_000_000  # the score for a return of 1
INFINITE = MATE + MATE // 2
MAX_EVAL = MATE // 20
HALF_WON = 20.0  # the evaluation whose value is 0.5


@inline
def to_score(evaluation: float) -> int:
    """A heuristic's result as a score within MAX_EVAL. NaN counts as 0."""
    if evaluation != evaluation:
        return 0
    return round(max(-MAX_EVAL, min(evaluation * EVAL_SCALE, MAX_EVAL)))


@inline
def to_value(evaluation: float) -> float:
    """A heuristic's result squashed into (-1, 1)."""
    return evaluation / (abs(evaluation) + HALF_WON)


@inline
def from_value(value: float) -> float:
    """The inverse of `to_value`."""
    return value / (1 - abs(value)) * HALF_WON
