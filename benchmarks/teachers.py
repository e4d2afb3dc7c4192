"""`python -m benchmarks.teachers FOLDER MAPS`: imitation and then PPO, against PPO alone.

Each way gets the same time on one core, with labelling counted. It writes FOLDER/teachers.png.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import tron_agents
import tron_train
from tron_agents._parallel.pool import cores, map_jobs
from tron_env._util.drawing import SEAT_COLOURS

SECONDS = 90
IMITATION_SECONDS = 25
SEEDS = (0, 1, 2)
WAYS = ("imitation, then PPO", "PPO alone")
AGAINST = ["greedy", "alphabeta:depth=2,table_mb=1"]
Curve = list[list[float]]  # rows of the seconds, and the score against each


def _stage(recipe: str, out: Path, seed: int, seconds: float, offset: float, **more: Any) -> Curve:
    plan = {"times": round(seconds / 15), "against": AGAINST, "games": 400, "final_games": 2}
    settings = {"seed": seed, "seconds": seconds, "threads": 1, "evaluation": plan, **more}
    rows = tron_train.train(recipe, out, overrides=settings).history
    scored = [row for row in rows if f"score/{AGAINST[0]}" in row]
    return [[offset + row["seconds"], *(row[f"score/{a}"] for a in AGAINST)] for row in scored]


def _run(places: tuple[Path, str], job: tuple[int, int]) -> tuple[Curve, list[float]]:
    folder, maps = places
    way, seed = job
    out = folder / f"{way}-{seed}"
    curve = Curve()
    start: dict[str, Any] = {"start_from": None, "ppo.learning_rate": 0.002}
    if way == 0:
        start = {"start_from": f"{out}-imitation"}
        small: dict[str, Any] = {"teacher.shards": 3}
        curve = _stage("imitation", Path(start["start_from"]), seed, IMITATION_SECONDS, 0, **small)
    spent = curve[-1][0] if curve else 0
    curve += _stage("league", out, seed, SECONDS - spent, spent, **start)
    return curve, [
        row.score for row in tron_agents.evaluate(out, AGAINST, map=maps, games=800).opponents
    ]


def main() -> None:
    folder = Path(sys.argv[1])
    jobs = [(way, seed) for way in (0, 1) for seed in SEEDS]
    figure = Figure((9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(AGAINST), sharey=True)
    for index, (curve, scores) in map_jobs(_run, (folder, sys.argv[2]), jobs, cores()):
        way, seed = jobs[index]
        columns = np.transpose(curve)
        label = WAYS[way] if seed == 0 else None
        print(f"{WAYS[way]}, seed {seed}: {np.round(scores, 3)} against {AGAINST}")
        for panel, name, column in zip(panels, AGAINST, columns[1:], strict=True):
            panel.plot(columns[0], column, color=SEAT_COLOURS[way], label=label)
            panel.set(title=f"against {name.partition(',')[0]}", xlabel="seconds on one core")
    panels[0].set_ylabel("score on generated maps")
    panels[0].legend(frameon=False)
    figure.savefig(folder / "teachers.png")


if __name__ == "__main__":
    main()
