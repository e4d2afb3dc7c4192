"""Runs with chosen settings and scores, made without training."""

import json
import shutil
from pathlib import Path

from tron_agents._networks.checkpoint import RESULTS, Checkpoint, save_checkpoint

STORED = Path(__file__).parents[1] / "stored"


def copy_of_a_run(name, score, final, agents=(), against=("greedy",), **settings):
    """The released PPO run with other settings, a curve that rises to `score`, and `final`."""
    folder = Path(shutil.copytree(STORED / "ppo-1", name))
    stored = Checkpoint(folder)
    metadata = stored.metadata.model_copy(deep=True)
    metadata.config.update(settings)
    metadata.agents.update(agents)
    samples = metadata.standing.samples
    metadata.standing.history[:] = [
        {"samples": 0, f"score/{against[0]}": 0},
        {"samples": samples if final else samples / 2, f"score/{against[0]}": score},
    ]
    save_checkpoint(stored.path, metadata, stored.tensors)
    counts = {"wins": 1, "draws": 0, "losses": 1, "faults": 0, "errors": [], "openings": []}
    row = {"score": score, "ci95": [score - 0.01, score + 0.01], "opponent_faults": 2, **counts}
    rows = [{**row, "name": opponent} for opponent in against]
    results = {"samples": samples if final else 1, "opponents": rows}
    (folder / "results.json").write_text(json.dumps(RESULTS.header | results))
    return name
