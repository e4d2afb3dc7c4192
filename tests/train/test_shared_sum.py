import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch

from tron_train._shared_sum import SharedSum


def test_three_ranks_get_the_sum_of_each_round(tmp_path):
    values = torch.randint(100, (3, 50, 1000), generator=torch.manual_seed(0)).float()
    wanted = values.sum(dim=0)

    def rank(index):
        all_reduce = SharedSum(tmp_path / "sum", index, [os.getpid()] * 3, 1000)
        for row in values[index]:
            all_reduce(row)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(rank, range(3)))
    assert (values == wanted).all()


def test_a_dead_rank_ends_the_wait(tmp_path):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        all_reduce = SharedSum(tmp_path / "sum", 0, [os.getpid(), other.pid], 4)
        other.kill()
        with pytest.raises(psutil.NoSuchProcess):
            all_reduce(torch.zeros(4))
