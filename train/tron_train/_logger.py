"""The logs of a run: TensorBoard's, and `metrics.csv`."""

import contextlib
import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from tron_agents._networks.checkpoint import TrainState
from tron_env._util.files import write_atomically

Row = Mapping[str, Any]


class Logger:
    """It continues from `state`, and drops whatever a killed run logged after that."""

    def __init__(self, folder: Path, state: TrainState) -> None:
        self._path = folder / "metrics.csv"
        self._columns = dict.fromkeys(["samples", "seconds"])  # an ordered set
        if not self._path.exists():
            self._columns |= dict.fromkeys(key for row in state.history for key in row)
            self._rewrite(state.history)
        elif state.updates or state.history:
            self._columns |= dict.fromkeys(key for row in self._up_to(state) for key in row)
            self._rewrite(self._up_to(state))
        else:
            self._rewrite([])
        self._tensorboard = SummaryWriter(str(folder / "tensorboard"), purge_step=state.samples + 1)

    def log(self, samples: int, seconds: float, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._tensorboard.add_scalar(name, value, samples)
        if metrics.keys() - self._columns.keys():
            self._columns |= dict.fromkeys(metrics)
            self._rewrite(self._read())
        with self._path.open("ab") as file:
            file.write(self._line({"samples": samples, "seconds": seconds, **metrics}))

    def close(self) -> None:
        self._tensorboard.close()

    def _read(self) -> Iterator[Row]:
        with self._path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for row in csv.DictReader(file):
                yield {key: value for key, value in row.items() if key and value}

    def _up_to(self, state: TrainState) -> Iterator[Row]:
        with contextlib.suppress(KeyError, ValueError, csv.Error):  # a row that was cut short
            for row in self._read():
                if float(row["samples"]) > state.samples or float(row["seconds"]) > state.seconds:
                    return
                yield row

    def _rewrite(self, rows: Iterable[Row]) -> None:
        header = {name: name for name in self._columns}
        write_atomically(self._path, map(self._line, itertools.chain([header], rows)))

    def _line(self, row: Row) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, list(self._columns), lineterminator="\n").writerow(row)
        return text.getvalue().encode(errors="replace")
