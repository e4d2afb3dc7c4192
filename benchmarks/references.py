"""`python -m benchmarks.references FOLDER [METHOD ...]`: the reference results of the benchmark.

It trains and scores what FOLDER lacks, updates the package's data and the figure, and prints the
tables of docs/benchmark.md. The extras are train and sb3.
"""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from sb3_contrib import MaskablePPO

import tron_agents
import tron_train
from tron_agents._parallel.pool import cores, map_jobs
from tron_agents._tasks.references import BOTS, FILE, references
from tron_agents.sb3 import VecEnv
from tron_app._reports import charts
from tron_app._reports.across import across, panel_score
from tron_train._algorithm import Stage
from tron_train._config import load
from tron_train._trainer import new_algorithm

Row = dict[str, Any]
Cells = dict[tuple[str, str], Row]  # by task and method
_ALL = "--grid task=all --set evaluation.times=0"
SWEEPS = {
    "PPO": _ALL,
    "league": f"{_ALL} --set method=league",
    "teacher": f"{_ALL} --set kickstart.share=0.1",
    "no-memory": "--grid task=fog --set evaluation.times=0 --set network.kind=mlp",
}
SB3 = "MaskablePPO"
UNTRAINED = "untrained"
LEARNERS = *SWEEPS, SB3, UNTRAINED
_BOT_LINES = ":", "--", "-"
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


def _print_table(cells: Cells, methods: Sequence[str]) -> None:
    print("\n| Task |", " | ".join(methods), "|\n" + "|---" * (len(methods) + 1) + "|")
    for name in tron_agents.TASKS:
        rows = [cells.get((name, method)) for method in methods]
        texts = [
            "{:.2f} ({:.2f} to {:.2f})".format(row["mean"], *row["ci95"]) if row else ""
            for row in rows
        ]
        print(f"| `{name}` |", " | ".join(texts), "|")


def _draw(cells: Cells) -> None:
    figure = Figure((9, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    for (name, method), row in cells.items():
        x: float = tron_agents.TASKS.index(name)
        if method in BOTS:
            style = _BOT_LINES[BOTS.index(method)]
            axes.plot([x - 0.43, x + 0.43], [row["mean"]] * 2, style, color="0.4", label=method)
        else:
            k = LEARNERS.index(method)
            x += 0.8 * ((k + 0.5) / len(LEARNERS) - 0.5)
            axes.plot([x] * 2, row["ci95"], color=charts.colour(k), zorder=3)
            axes.plot(x, row["mean"], "o", color=charts.colour(k), ms=5, zorder=3, label=method)
    axes.set_xticks(range(len(tron_agents.TASKS)), tron_agents.TASKS, fontsize=9)
    axes.set(xlim=(-0.55, len(tron_agents.TASKS) - 0.45), ylim=(-0.02, 1), ylabel="score")
    lines = {line.get_label(): line for line in axes.lines}
    names = [one for one in (*LEARNERS, *reversed(BOTS)) if one in lines]
    figure.legend([lines[one] for one in names], names, frameon=False, loc="outside right upper")
    figure.savefig(_FIGURE, dpi=110)


def main() -> None:
    folder, *methods = sys.argv[1:]
    for method in methods or [*BOTS, *LEARNERS]:
        others = [row for row in references() if row["method"] != method]
        lines = map(json.dumps, [*others, *_rows(method, Path(folder, method))])
        FILE.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    cells = {(row["task"], row["method"]): row for row in references()}
    _print_table(cells, LEARNERS)
    _print_table(cells, BOTS)
    _draw(cells)


if __name__ == "__main__":
    main()
