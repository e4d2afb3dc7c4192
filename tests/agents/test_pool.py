import threading
import time

import pytest

from tron_agents._parallel.pool import map_jobs


class SlowToSend:
    """It keeps the thread that feeds the workers busy until after the job before it has failed."""

    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        deadline = time.monotonic() + 60
        while not self.marker.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        time.sleep(0.5)
        return int, ()


def test_no_thread_outlives_a_failed_job(tmp_path):
    def fail(marker, job):
        marker.touch()
        raise KeyError

    marker = tmp_path / "failed"
    before = set(threading.enumerate())
    with pytest.raises(KeyError):
        list(map_jobs(fail, marker, [0, SlowToSend(marker)], workers=2))
    assert set(threading.enumerate()) <= before
