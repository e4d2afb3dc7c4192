"""The shards that distillation learns from: a stored dataset, or a window of its own latest."""

import contextlib
import io
import json
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tron_agents._storage import archive
from tron_agents._storage.formats import Format
from tron_env import InputError
from tron_env._util.errors import error_context
from tron_env._util.files import write_atomically
from tron_env._util.memory import check_memory
from tron_train._distil.examples import Examples, Minibatch, minibatches

WINDOW = Format("replay window")


class ReplayBuffer:
    """Each shard is a file, which is `read` whenever it is drawn, or is held in memory.

    Those in memory are written to `window/` with each checkpoint, for a resumed run.
    """

    def __init__(self, run: Path, capacity: int, read: Callable[[Path], Examples]) -> None:
        self._folder = run / "window"
        self._capacity = capacity
        self._read = read
        self._shards: deque[Path | Examples] = deque(maxlen=capacity)
        self._made = 0  # the shards that the run has labelled
        self._saved = 0  # the same, at the last checkpoint

    def begin(self, made: int, stored: Sequence[Path]) -> None:
        """After `made` shards, with the `stored` ones or else those of the last checkpoint."""
        self._made = self._saved = made
        self._shards.extend(stored)
        for path in map(self._path, () if stored else range(made)[-self._capacity :]):
            if path.exists():
                with error_context(path):
                    columns = archive.read(WINDOW, path)[1]
                    if columns.keys() != set(Examples._fields):
                        raise InputError("it is damaged; delete it, and resume without it")
                self._shards.append(Examples(**columns))

    def extend(self, shards: Sequence[Path | Examples]) -> None:
        for shard in shards:
            if isinstance(shard, Examples):
                size = self._capacity * sum(column.nbytes for column in shard)
                check_memory("the replay window", size, "lower the window, or set imitation.store")
        self._shards.extend(shards)
        self._made += len(shards)

    def minibatches(
        self, size: int, rng: np.random.Generator, episodes: bool
    ) -> Iterator[Minibatch]:
        return minibatches(self._shards, self._load, size, rng, episodes)

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        """The files of the last checkpoint's window go only once the next has been written."""
        held = dict(enumerate(self._shards, self._made - len(self._shards)))
        for index, shard in held.items():
            if isinstance(shard, Examples) and index >= self._saved:
                self._folder.mkdir(parents=True, exist_ok=True)
                data = io.BytesIO()  # Compressing would take longer than labelling.
                np.savez(data, header=json.dumps(WINDOW.header), **shard._asdict())
                write_atomically(self._path(index), data.getvalue())
        yield
        self._saved = self._made
        for path in set(self._folder.glob("[0-9]" * 7 + ".npz")) - set(map(self._path, held)):
            path.unlink()

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:07}.npz"

    def _load(self, shard: Path | Examples) -> Examples:
        return shard if isinstance(shard, Examples) else self._read(shard)
