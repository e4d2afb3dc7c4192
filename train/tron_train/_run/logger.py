"""The logs of a run: TensorBoard's, and `metrics.csv`."""

import csv
import io
import itertools
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from tron_agents._networks.checkpoint import TrainState
from tron_env._util.errors import InputWarning
from tron_env._util.files import write_atomically, write_new

Row = Mapping[str, Any]


class Logger:
    """It continues from `state`, and drops whatever a killed run logged after that."""

    def __init__(self, folder: Path, state: TrainState) -> None:
        self._path = folder / "metrics.csv"
        rows = self._rows_up_to(state) if self._path.exists() else state.history
        self._columns = dict.fromkeys(["samples", "seconds", *itertools.chain(*rows)])  # in order
        self._rewrite(rows)
        self._tensorboard = SummaryWriter(str(folder / "tensorboard"), purge_step=state.samples + 1)

    def log(self, samples: int, seconds: float, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._tensorboard.add_scalar(name, value, samples)
        if metrics.keys() - self._columns.keys():
            self._columns |= dict.fromkeys(metrics)
            self._rewrite(list(_read(self._path.read_bytes())))
        with self._path.open("ab") as file:
            file.write(self._line({"samples": samples, "seconds": seconds, **metrics}))

    def close(self) -> None:
        self._tensorboard.close()

    def _rows_up_to(self, state: TrainState) -> list[Any]:
        """If the file has been saved in another form, it is kept, and the history stands in."""
        data = self._path.read_bytes()
        try:
            rows = [row for row in _read(data) if float(row["samples"]) <= state.samples]
            if rows and "seconds" not in rows[-1]:  # A kill cut it short.
                rows.pop()
            for row in rows:
                float(row["seconds"])
        except (KeyError, ValueError, csv.Error):
            edited = write_new(self._path.with_stem("metrics-edited"), data)
            message = f"{self._path} is no longer comma-separated numbers; it is kept as {edited}"
            warnings.warn(message, InputWarning, stacklevel=2)
            return state.history
        return rows if state.updates or state.history else []

    def _rewrite(self, rows: Iterable[Row]) -> None:
        header = {name: name for name in self._columns}
        write_atomically(self._path, map(self._line, itertools.chain([header], rows)))

    def _line(self, row: Row) -> bytes:
        text = io.StringIO()
        csv.DictWriter(text, list(self._columns), lineterminator="\n").writerow(row)
        return text.getvalue().encode(errors="replace")


def _read(data: bytes) -> Iterator[Row]:
    """The rows that are not blank, without their blank cells."""
    rows = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    return filter(None, ({k: v for k, v in row.items() if k and v} for row in rows))
