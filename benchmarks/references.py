"""`python -m benchmarks.references FOLDER [METHOD ...]`: the reference results of the benchmark.

It trains and scores what FOLDER lacks, updates the package's data and the figure, and prints the
table of docs/benchmark.md. The extras are train and sb3.
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

import tron_agents
import tron_train
from tron_agents._parallel.pool import cores, map_jobs
from tron_agents._tasks.references import FILE, references
from tron_agents.sb3 import VecEnv
from tron_app._reports import charts
from tron_app._reports.across import across, panel_score
from tron_train._algorithm import Stage
from tron_train._config import load
from tron_train._trainer import new_algorithm

Row = dict[str, Any]
_ALL = "--grid task=all --set evaluation.times=0"
SWEEPS = {
    "PPO": _ALL,
    "league": f"{_ALL} --set method=league",
    "teacher": f"{_ALL} --set kickstart.share=0.1",
    "no-memory": "--grid task=fog --set evaluation.times=0 --set network.kind=mlp",
}
SB3 = "MaskablePPO"
UNTRAINED = "untrained"
BOTS = "random", "novice", "expert"
_FEW_SEEDS = 3  # for SB3 and UNTRAINED
_FIGURE = Path("docs/images/benchmark.png")


def _train_sb3(folder: Path, job: tuple[str, int]) -> None:
    """Against the task's opponents, as it has no self-play for every game."""
    name, seed = job
    out = folder / f"task={name}" / f"seed-{seed}"
    if (out / "results.json").exists():
        return
    torch.set_num_threads(1)
    task = tron_agents.task(name)
    env = VecEnv(256, opponent=list(task.opponents), **task.options)
    model = MaskablePPO(
        "MlpPolicy", env, 1e-3, n_steps=32, batch_size=2048, n_epochs=2, ent_coef=0.02, seed=seed
    )
    with tron_train.Run(out, {"task": name, "seed": seed}, resume=True) as run:
        model.learn(task.samples)
        run.log(model.num_timesteps, {})
        run.evaluate(tron_agents.from_function(model, deterministic=not task.by_exploitability))


def _score_untrained(name: str, seed: int) -> Row:
    """The network that PPO begins with."""
    (config,) = load.load(load.read("benchmark"), {"task": name, "seed": seed}).stages
    return tron_agents.task(name).score(new_algorithm(Stage(config)).agent()).to_dict()


def _rows(method: str, folder: Path) -> Iterator[Row]:
    command = f"python -m benchmarks.references FOLDER {method}"
    if method == UNTRAINED:
        for name in tron_agents.TASKS:
            yield _row(method, command, [_score_untrained(name, k) for k in range(_FEW_SEEDS)])
        return
    if method in BOTS:
        for name in tron_agents.TASKS:
            result = tron_agents.task(name).score(method, workers=None).to_dict()
            yield _row(method, f"tron eval {method} --task {name}", [result])
        return
    if method == SB3:
        jobs = [(name, seed) for seed in range(_FEW_SEEDS) for name in tron_agents.TASKS]
        list(map_jobs(_train_sb3, folder, jobs, cores()))
    else:
        command = f"tron sweep benchmark {SWEEPS[method]} --seeds 5"
        subprocess.run(
            [sys.executable, "-m", "tron_app", *shlex.split(command)[1:], "--out", folder],
            check=True,
        )
    for name in tron_agents.TASKS:
        if files := sorted(folder.glob(f"task={name}/seed-*/results.json")):
            yield _row(method, command, [json.loads(file.read_bytes()) for file in files])


def _row(method: str, command: str, results: list[Row]) -> Row:
    mean = across(list(map(panel_score, results)))
    return {key: results[0][key] for key in ("task", "task_version", "teacher")} | {
        "method": method,
        "command": command,
        "mean": round(mean["score"], 4),
        "ci95": [round(end, 4) for end in mean["ci95"]],
        "scores": [round(result["score"], 4) for result in results],
    }


def _show(rows: list[Row]) -> None:
    cells = {(row["task"], row["method"]): row for row in rows}
    methods = [
        one for one in (*SWEEPS, SB3, UNTRAINED, *BOTS) if any(row["method"] == one for row in rows)
    ]
    print("| Task |", " | ".join(methods), "|\n" + "|---" * (len(methods) + 1) + "|")
    figure = Figure((8, 3.2), layout="constrained")
    axes = figure.subplots()
    for x, name in enumerate(tron_agents.TASKS):
        texts = []
        for k, method in enumerate(methods):
            row = cells.get((name, method))
            texts.append(
                "{:.2f} ({:.2f} to {:.2f})".format(row["mean"], *row["ci95"]) if row else ""
            )
            if row:
                place = x + 0.8 * ((k + 0.5) / len(methods) - 0.5)
                marker = "_" if method in BOTS else "o"
                axes.plot([place] * 2, row["ci95"], color=charts.colour(k), linewidth=1)
                axes.plot(place, row["mean"], marker, color=charts.colour(k), label=method)
        print(f"| `{name}` |", " | ".join(texts), "|")
    axes.set_xticks(range(len(tron_agents.TASKS)), tron_agents.TASKS, fontsize=9)
    axes.set(ylim=(-0.02, 1.02), ylabel="score")
    legend = {line.get_label(): line for line in axes.lines}
    figure.legend(
        [legend[one] for one in methods], methods, frameon=False, loc="outside right upper"
    )
    figure.savefig(_FIGURE, dpi=110)


def main() -> None:
    folder, *methods = sys.argv[1:]
    for method in methods or [*BOTS, UNTRAINED, *SWEEPS, SB3]:
        others = [row for row in references() if row["method"] != method]
        lines = map(json.dumps, [*others, *_rows(method, Path(folder, method))])
        FILE.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    _show(references())


if __name__ == "__main__":
    main()
