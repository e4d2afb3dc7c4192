"""Zero-sum matrix games. Payoffs are flat, row after row, and the row player maximises."""

from typing import Any

import numpy as np

from tron_env._jit import Array, Record, inline, kernel, record

_TOLERANCE = 1e-11


def simplex_dtype(rows: int, columns: int, cells: int) -> np.dtype[Any]:
    """The working memory of `solve_matrix`, for matrices within these three limits."""
    return record(
        tableau=(np.float64, cells + rows + columns + 1),
        basic=(np.int64, rows),  # The variables are the columns and then the rows' slacks.
        nonbasic=(np.int64, columns),
    )


@inline
def _maximin(payoffs: Array, rows: int, columns: int) -> tuple[float, int]:
    best, best_row = -np.inf, 0
    for row in range(rows):
        worst = np.inf
        for column in range(columns):
            worst = min(worst, payoffs[row * columns + column])
        if worst > best:
            best, best_row = worst, row
    return best, best_row


@inline
def _minimax(payoffs: Array, rows: int, columns: int) -> tuple[float, int]:
    best, best_column = np.inf, 0
    for column in range(columns):
        worst = -np.inf
        for row in range(rows):
            worst = max(worst, payoffs[row * columns + column])
        if worst < best:
            best, best_column = worst, column
    return best, best_column


@inline
def _choose_pivot(work: Record, rows: int, columns: int) -> tuple[int, int]:
    """By Bland's rule, which cannot cycle. The row is -1 at the optimum."""
    tableau, width = work.tableau, columns + 1
    entering = leaving = -1
    for column in range(columns):
        improves = tableau[rows * width + column] < -_TOLERANCE
        if improves and (entering < 0 or work.nonbasic[column] < work.nonbasic[entering]):
            entering = column
    least = np.inf
    for row in range(rows if entering >= 0 else 0):
        if tableau[row * width + entering] > _TOLERANCE:
            ratio = tableau[row * width + columns] / tableau[row * width + entering]
            ties = ratio < least + _TOLERANCE
            if ratio < least - _TOLERANCE or (ties and work.basic[row] < work.basic[leaving]):
                least, leaving = ratio, row
    return leaving, entering


@inline
def _pivot(work: Record, rows: int, columns: int, leaving: int, entering: int) -> None:
    tableau, width = work.tableau, columns + 1
    pivot = tableau[leaving * width + entering]
    tableau[leaving * width + entering] = 1.0
    for column in range(width):
        tableau[leaving * width + column] /= pivot
    for row in range(rows + 1):
        if row != leaving:
            factor = tableau[row * width + entering]
            tableau[row * width + entering] = 0.0
            for column in range(width):
                tableau[row * width + column] -= factor * tableau[leaving * width + column]
    work.basic[leaving], work.nonbasic[entering] = work.nonbasic[entering], work.basic[leaving]


@kernel
def solve_matrix(
    work: Record, payoffs: Array, rows: int, columns: int, row_probs: Array, column_probs: Array
) -> float:
    """The value of payoffs in [-1, 1]. It writes an optimal strategy for each side."""
    for row in range(rows):
        row_probs[row] = 0.0
    for column in range(columns):
        column_probs[column] = 0.0
    maximin, best_row = _maximin(payoffs, rows, columns)
    minimax, best_column = _minimax(payoffs, rows, columns)
    if maximin >= minimax:
        row_probs[best_row] = column_probs[best_column] = 1.0
        return maximin

    # With 2 added all payoffs are positive: maximise sum(y) subject to payoffs @ y <= 1.
    tableau, width = work.tableau, columns + 1
    for row in range(rows):
        work.basic[row] = columns + row
        tableau[row * width + columns] = 1.0
        for column in range(columns):
            tableau[row * width + column] = payoffs[row * columns + column] + 2
    for column in range(columns):
        work.nonbasic[column] = column
        tableau[rows * width + column] = -1.0
    tableau[rows * width + columns] = 0.0
    while True:
        leaving, entering = _choose_pivot(work, rows, columns)
        if leaving < 0:
            break
        _pivot(work, rows, columns, leaving, entering)

    total = tableau[rows * width + columns]
    for row in range(rows):
        if work.basic[row] < columns and tableau[row * width + columns] > _TOLERANCE:
            column_probs[work.basic[row]] = tableau[row * width + columns] / total
    for column in range(columns):
        if work.nonbasic[column] >= columns and tableau[rows * width + column] > _TOLERANCE:
            row_probs[work.nonbasic[column] - columns] = tableau[rows * width + column] / total
    return 1 / total - 2  # type: ignore[no-any-return]
