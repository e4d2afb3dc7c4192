import operator
import os
import threading
import time

import pytest
import torch

from tron_agents._parallel import payload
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


class OnAGpu(torch.nn.Parameter):
    """On a device that no worker has."""

    device = torch.device("cuda", 99)

    def __reduce_ex__(self, protocol):
        raise RuntimeError("a worker cannot open this")


def test_weights_reach_a_worker_that_lacks_their_device():
    module = torch.nn.Linear(2, 1, bias=False)
    module.weight = OnAGpu(torch.tensor([[2.0, 3.0]]))
    assert payload.run(payload.pack(operator.call, module), torch.ones(2)).item() == 5


def test_a_job_that_keeps_killing_its_worker_interrupts_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(payload, "loaded_sources", dict)  # Other tests' are slow to import.

    def work(folder, job):
        with (folder / job).open("a") as file:
            file.write(".")
        if job == "fatal":
            os._exit(1)
        while not (folder / "reported").exists():
            time.sleep(0.01)
        return job

    def report():
        (tmp_path / "reported").touch()

    results = map_jobs(work, tmp_path, ["fatal", "long"], workers=2, if_fatal=report)
    assert dict(results) == {0: None, 1: "long"}
    assert [(tmp_path / job).read_text() for job in ("fatal", "long")] == ["...", "."]
