import threading

import numpy as np
import pytest

from tron_env._util.threads import run_chunks


@pytest.mark.parametrize(("count", "threads"), [(0, 2), (5, 1), (7, 3), (1000, 3)])
def test_chunks_cover_the_range_once_and_each_worker_is_one_thread(count, threads):
    visits, owners = np.zeros(count, int), set()

    def visit(start, stop, worker):
        visits[start:stop] += 1
        owners.add((worker, threading.get_ident()))

    run_chunks(visit, count, threads, 2)
    assert (visits == 1).all()
    assert len({worker for worker, _ in owners}) == len(owners) <= threads


def test_an_error_in_another_thread_reaches_the_caller():
    both = threading.Barrier(2, timeout=60)

    def fail(start, stop, worker):
        both.wait()
        if worker:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run_chunks(fail, 2, 2, 1)
