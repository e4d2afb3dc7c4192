"""An agent's result over paired openings, with its interval."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from tron_env._jit import Array

_MEANS = 2000  # the steps of the grid of means that are tested
_STAKES = np.geomspace(0.01, 0.9, 8)


@dataclass(frozen=True)
class Score:
    """An agent's result in a match.

    Attributes:
        name: The agent's name; in an `Evaluation`, the opponent's.
        wins: The games in which it took first place alone.
        draws: The games in which it shared first place.
        losses: All other games.
        score: (mean return + 1) / 2, which in a duel is (wins + draws / 2) / games.
        ci95: The 95% confidence interval of `score`, with each opening as one sample. With
            `sprt` it is a wider one, which holds wherever the match stops.
        faults: The number of its errors, timeouts and illegal actions. Each forfeits a game.
        errors: The first few distinct messages of those faults.
        openings: Its score in each opening.
        traceback: That of its first fault, or else of an opponent's; None if there was no fault.
    """

    name: str
    wins: int
    draws: int
    losses: int
    score: float
    ci95: tuple[float, float]
    faults: int
    errors: tuple[str, ...]
    openings: tuple[float, ...]
    traceback: str | None = field(default=None, repr=False, compare=False)

    @property
    def games(self) -> int:
        """The number of games."""
        return self.wins + self.draws + self.losses

    def __str__(self) -> str:
        counts = f"{self.wins} wins, {self.draws} draws, {self.losses} losses, {self.faults} faults"
        return f"{self.name}: {self.score:.3f} ({self.ci95[0]:.3f} to {self.ci95[1]:.3f}), {counts}"


def score_to_dict(result: Score) -> dict[str, Any]:
    """Without the traceback, whose paths differ between workers."""
    return {key: value for key, value in asdict(result).items() if key != "traceback"}


def first_distinct(errors: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(errors))[:5]


def t_975(freedom: float) -> float:
    """The 97.5% quantile of Student's t."""
    from scipy.special import stdtrit  # A bot never needs it.

    return float(stdtrit(freedom, 0.975))


def interval(samples: Array) -> tuple[float, float]:
    """A 95% interval for the mean of independent scores in [0, 1].

    Student's t interval after adding one pseudo-win and one pseudo-loss, as Agresti and Coull do,
    so that it never has zero width and keeps its coverage with few samples.
    """
    padded = np.append(samples, [0.0, 1.0])
    half = t_975(len(padded) - 1) * padded.std(ddof=1) / np.sqrt(len(padded))
    return float(max(0, padded.mean() - half)), float(min(1, padded.mean() + half))


def anytime_interval(samples: Array) -> tuple[float, float]:
    """A 95% interval that holds whenever the sampling stops: a confidence sequence by betting.

    A gambler stakes a fixed share of the capital on each score being above a mean, or below it. If
    that is the true mean the game is fair, so by Ville's inequality the average capital of such
    gamblers ever grows twentyfold with a probability of at most 5%.
    """
    scores, counts = np.unique(samples, return_counts=True)
    means = np.linspace(0, 1, _MEANS + 1)[1:-1, None]
    gains = np.stack([scores / means - 1, (1 - scores) / (1 - means) - 1])  # [2, means, scores]
    log_capital = np.concatenate([np.log1p(stake * gains) @ counts for stake in _STAKES])
    log_average = np.logaddexp.reduce(log_capital) - np.log(len(log_capital))
    kept = np.append(means[log_average < np.log(20)], samples.mean())
    return float(max(0, kept.min() - 1 / _MEANS)), float(min(1, kept.max() + 1 / _MEANS))


def score(
    name: str, returns: Array, mine: Array, errors: list[str], traceback: str | None
) -> Score:
    """From `returns` and the seats that are `mine`, both [openings, seatings, seats].

    An agent with several seats in a game wins it if the first place is theirs alone.
    """
    ours, theirs = (np.where(seats, returns, -2).max(axis=2) for seats in (mine, ~mine))
    by_opening = (np.mean(returns, axis=(1, 2), where=mine) + 1) / 2
    return Score(
        name,
        int((ours > theirs).sum()),
        int((ours == theirs).sum()),
        int((ours < theirs).sum()),
        float(by_opening.mean()),
        interval(by_opening),
        len(errors),
        first_distinct(errors),
        tuple(by_opening.tolist()),
        traceback,
    )
