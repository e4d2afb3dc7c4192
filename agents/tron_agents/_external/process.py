"""A child process that is asked questions on pipes, and that may misbehave in any way."""

import contextlib
import os
import selectors
import signal
import subprocess
import time
import weakref
from collections.abc import Sequence

from tron_agents._parallel.processes import kill_descendants

_MAX_ANSWER_BYTES = 4096
_KEPT_STDERR_BYTES = 200
_GRACE_SECONDS = 0.05


class BotError(Exception):
    """The program broke the protocol."""


def _end(child: subprocess.Popen[bytes], selector: selectors.BaseSelector) -> None:
    with child, selector:
        kill_descendants(child.pid)
        assert child.stdin
        child.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)


class Process:
    """The child ends at the latest when this object is collected."""

    def __init__(self, command: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        except OSError as error:
            raise BotError(f"could not be started: {error.strerror}") from None
        assert child.stdin and child.stdout and child.stderr
        self._in, self._out, self._err = (
            stream.fileno() for stream in (child.stdin, child.stdout, child.stderr)
        )
        self._selector = selectors.DefaultSelector()
        self._stderr = b""
        self._finalizer = weakref.finalize(self, _end, child, self._selector)
        for descriptor in (self._in, self._out, self._err):
            os.set_blocking(descriptor, False)
        self._selector.register(self._out, selectors.EVENT_READ)
        self._selector.register(self._err, selectors.EVENT_READ)

    def ask(self, question: str, ms: float) -> str:
        """The one line that it answers within `ms`."""
        deadline = time.perf_counter() + ms / 1000
        unsent = question.encode()
        answer = b""
        self._selector.register(self._in, selectors.EVENT_WRITE)
        while b"\n" not in answer:
            left = deadline - time.perf_counter()
            ready = {key.fd for key, _ in self._selector.select(max(0, left))}
            if self._err in ready:
                self._drain_stderr()
            if self._out in ready:
                answer = (answer + self._read()).lstrip()
                if len(answer) > _MAX_ANSWER_BYTES or (answer and unsent == question.encode()):
                    raise self._fault("flooded its output")
            if self._in in ready:
                unsent = self._write(unsent)
            if left < 0 and b"\n" not in answer:
                raise self._fault(f"did not answer within {ms:g} ms")
        line, _, more = answer.partition(b"\n")
        if more.strip() or unsent:
            raise self._fault("flooded its output")
        return line.decode(errors="replace").strip()

    def end(self) -> None:
        """Give it a moment to leave at the end of its input, then end it and all its children."""
        self._finalizer()

    def _read(self) -> bytes:
        data = os.read(self._out, 2 * _MAX_ANSWER_BYTES)
        if not data:
            raise self._fault("exited")
        return data

    def _write(self, data: bytes) -> bytes:
        try:
            data = data[os.write(self._in, data) :]
        except BrokenPipeError:
            raise self._fault("exited") from None
        if not data:
            self._selector.unregister(self._in)
        return data

    def _drain_stderr(self) -> None:
        data = os.read(self._err, 1 << 16)
        self._stderr = (self._stderr + data)[-_KEPT_STDERR_BYTES:]
        if not data:
            self._selector.unregister(self._err)

    def _fault(self, what: str) -> BotError:
        last = self._stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return BotError(f"{what}; its last line on stderr: {last!r}" if last else what)
