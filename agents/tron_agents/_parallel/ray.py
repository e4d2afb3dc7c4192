"""The map over jobs on Ray."""

import contextlib
import itertools
import json
import logging
import os
import site
import tempfile
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path
from typing import Any

import platformdirs

from tron_agents._parallel import payload
from tron_agents._parallel.variables import environment
from tron_env import InputError
from tron_env._util.errors import requires_extra

LOCAL = "local"
_STAY_LOCAL = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_worker_niceness": "0",  # Else any other work on the machine starves the games.
}
_USER_VALUES = "TRON_ENV_USER_VALUES"  # JSON: the user's own values of the variables set for Ray
_JOBS_AHEAD = 4  # for each core


def _user_environment() -> contextlib.AbstractContextManager[None]:
    """Undo `on_loopback` for the user's code, here or in a worker."""
    return environment(json.loads(os.environ.get(_USER_VALUES, "{}")))


@contextlib.contextmanager
def on_loopback() -> Iterator[None]:
    """An environment in which a new cluster stays on this machine.

    Ray would listen on the machine's address and send a report, and without a bootstrap file in
    the home folder it would probe the clouds' metadata addresses, even with its statistics off.
    """
    with requires_extra("ray"):
        from ray._private import ray_constants
    with tempfile.TemporaryDirectory(prefix="tron-env-", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        values = {
            **_STAY_LOCAL,
            "HOME": home,
            "USERPROFILE": home,  # the same on Windows
            # Workers must still find these, which are under the real home folder by default.
            "NUMBA_CACHE_DIR": os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(),
            "PYTHONUSERBASE": site.getuserbase(),
            "PYTHONBREAKPOINT": os.environ.get("PYTHONBREAKPOINT"),  # Ray sets it and leaves it.
        }
        own = {name: os.environ.get(name) for name in [*values, _USER_VALUES]}
        was_enabled = ray_constants.ENABLE_RAY_CLUSTER  # Ray read its variable on import.
        ray_constants.ENABLE_RAY_CLUSTER = False
        _forget_token()
        try:
            with environment({**values, _USER_VALUES: json.dumps(own)}):
                yield
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = was_enabled
            _forget_token()


def _forget_token() -> None:
    """Newer versions cache the token in the home folder, which a cluster under another lacks."""
    with contextlib.suppress(ImportError):
        from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

        AuthenticationTokenLoader.instance().reset_cache()


@contextlib.contextmanager
def connected(address: str, workers: int) -> Iterator[Any]:
    with requires_extra("ray"):
        import ray
    if ray.is_initialized():  # The caller's own connection stays as it is.
        yield ray
        return
    with on_loopback() if address == LOCAL else contextlib.nullcontext():
        own = {"num_cpus": workers, "include_dashboard": False} if address == LOCAL else {}
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(
                f"--ray {address}: {error}; check the address, or use 'local'"
            ) from None
        try:
            with _user_environment():
                yield ray
        finally:
            ray.shutdown()


def _run(packed: bytes, job: Any) -> Any:
    with _user_environment():
        return payload.run(packed, job)


def map_on_ray(
    packed: bytes, jobs: Sequence[Any], address: str, workers: int
) -> Generator[tuple[int, Any], None, None]:
    with connected(address, workers) as ray:
        task = ray.remote(num_cpus=1, max_retries=3)(_run)
        shared = ray.put(packed)
        waiting = enumerate(jobs)
        running: dict[Any, int] = {}
        try:
            while True:
                cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
                room = _JOBS_AHEAD * cores - len(running)
                for index, job in itertools.islice(waiting, max(0, room)):
                    running[task.remote(shared, job)] = index
                if not running:
                    return
                (ready,), _ = ray.wait(list(running))
                try:
                    result = ray.get(ready)
                except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError):
                    result = payload.FATAL
                yield running.pop(ready), result
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        finally:
            for reference in running:
                ray.cancel(reference)
