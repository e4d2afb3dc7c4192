import operator
import threading
import time

import pytest
from loky.backend.queues import Queue

from tron_agents._parallel.pool import map_jobs


def test_no_thread_outlives_a_failed_job(monkeypatch):
    feed = Queue._feed

    def slow_to_end(*args):
        feed(*args)
        time.sleep(0.3)

    monkeypatch.setattr(Queue, "_feed", staticmethod(slow_to_end))
    before = set(threading.enumerate())
    with pytest.raises(ZeroDivisionError):
        list(map_jobs(operator.truediv, 1, [0, 0, 0], workers=2))
    assert set(threading.enumerate()) <= before
