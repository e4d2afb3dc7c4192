"""`python -m tron_train._ppo.worker RANK SIZE STORE`: a rank that `spawned` starts."""

import contextlib
import os
import sys
import threading
import warnings
from pathlib import Path

from tron_env._util.errors import InputWarning
from tron_train._ppo.parallel import follow
from tron_train._ranks import RankLostError, Ranks


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    rank, size, store = sys.argv[1:]
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    warnings.simplefilter("ignore", InputWarning)  # Rank 0 has shown them.
    Path(store).with_name(f"ready-{rank}").touch()
    with contextlib.suppress(RankLostError):  # Rank 0 reports it.
        follow(Ranks(int(rank), int(size)), store)
