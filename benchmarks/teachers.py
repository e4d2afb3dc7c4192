"""`python -m benchmarks.teachers FOLDER`: the recipes with a teacher, against PPO alone.

It trains what FOLDER lacks, on the CPU clock with labelling counted, prints the final scores, and
writes FOLDER/teachers.png. Each run is `tron train RECIPE --set seed=N --out FOLDER/RECIPE-N`.
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

import tron_train
from tron_agents._networks.checkpoint import Checkpoint
from tron_agents._parallel.pool import cores, map_jobs
from tron_env._util.drawing import SEAT_COLOURS

# The seeds of each recipe, by panel.
STUDY = {
    "Tron with ego": {"ego-teacher": (0, 1, 2), "ego-ppo": (0, 1, 2)},
    "Yinsh": {"yinsh-teacher": (0, 1, 2), "yinsh-ppo": (0, 1, 2)},
}
SCORE = "score/greedy"


def _train(folder: Path, job: tuple[str, int]) -> None:
    recipe, seed = job
    out = folder / f"{recipe}-{seed}"
    if not (out / "results.json").exists():
        tron_train.train(recipe, out, resume=True, overrides={"seed": seed})


def main() -> None:
    folder = Path(sys.argv[1])
    jobs = [(r, seed) for panel in STUDY.values() for r, seeds in panel.items() for seed in seeds]
    list(map_jobs(_train, folder, jobs, cores()))
    figure = Figure((9, 3.2), layout="constrained")
    panels = figure.subplots(1, len(STUDY), sharey=True)
    for panel, (title, recipes) in zip(panels, STUDY.items(), strict=True):
        for colour, (recipe, seeds) in zip(SEAT_COLOURS, recipes.items(), strict=False):
            for seed in seeds:
                run = folder / f"{recipe}-{seed}"
                rows = [row for row in Checkpoint(run).metadata.standing.history if SCORE in row]
                minutes = [row["seconds"] / 60 for row in rows]
                label = recipe if seed == seeds[0] else None
                panel.plot(minutes, [row[SCORE] for row in rows], color=colour, label=label)
                final = json.loads((run / "results.json").read_text())["opponents"][-1]
                low, high = final["ci95"]
                print(f"{run.name}: {final['score']:.3f} ({low:.3f} to {high:.3f})")
        panel.set(title=title, xlabel="CPU minutes")
        panel.legend(frameon=False)
    panels[0].set_ylabel("score against greedy")
    figure.savefig(folder / "teachers.png")


if __name__ == "__main__":
    main()
