"""Child processes for native code that can abort: paddle2onnx, Paddle's predictor and TensorRT.

One child per library serves call after call, so each library is imported once. What it prints goes to a log.
A child never outlives its parent.
"""

import atexit
import contextlib
import ctypes
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import Paddle2TrtError

_TAIL_LINES = 8
_PR_SET_PDEATHSIG = 1
_log: ContextVar[tuple[Path | None, bool]] = ContextVar("log", default=(None, False))


class Crash(Exception):
    """The call aborted, or raised something that is not one of our errors."""


class Stall(Crash):
    """The call passed its time limit, and the child was ended."""


@contextlib.contextmanager
def logging_to(path: Path, insist: bool = False) -> Iterator[None]:
    """With `insist`, the calls inside cannot choose another log."""
    token = _log.set(outer if (outer := _log.get())[1] else (path, insist))
    try:
        yield
    finally:
        _log.reset(token)


class Worker:
    def __init__(self, environment: Mapping[str, str] | None = None) -> None:
        """`environment` is added to the child's."""
        self._environment = dict(environment or {})
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        _everyone.add(self)

    @property
    def pid(self) -> int | None:
        process = self._process
        return process.pid if process and process.returncode is None else None

    def call(self, function: str, *args: Any, seconds: float | None = None) -> Any:
        """Call "module:function" of this package in the child. The parent never imports that module.

        `seconds` is a time limit.
        """
        late = threading.Event()
        with self._lock, _output_file() as output:
            start = output.stat().st_size
            try:
                with _limited(process := self._running(), seconds, late):
                    succeeded, result = _exchange(process, (function, args, output))
                if late.is_set():  # The reply came just before the end.
                    self.stop()
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                kind, cause = Crash, self._cause_of_death()
                if late.is_set():
                    kind, cause = Stall, f"it was still running after {seconds:g} seconds, and was ended"
                succeeded, result = False, kind("\n".join([cause, *_tail(output, start)]))
            except BaseException:
                self.stop()
                raise
        if not succeeded:
            raise result
        return result

    def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.communicate()

    def _running(self) -> "subprocess.Popen[bytes]":
        if self._process is None or self.pid is None:
            self.stop()
            self._process = _start(os.environ | self._environment)
        return self._process

    def _cause_of_death(self) -> str:
        assert self._process
        status = self._process.wait()
        self.stop()
        if status >= 0:
            return f"it exited with status {status}"
        name = signal.Signals(-status).name
        return f"it died of {name}" + ", which the system sends when memory runs out" * (name == "SIGKILL")


_everyone: weakref.WeakSet[Worker] = weakref.WeakSet()
_workers: dict[str, Worker] = {}


def worker_for(library: str) -> Worker:
    return _workers.get(library) or _workers.setdefault(library, Worker())


@atexit.register
def _stop_everyone() -> None:
    for worker in list(_everyone):
        worker.stop()


def _start(environment: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    """Linux ties a child's life to the thread that started it, so each child gets one that waits for it."""
    code = (
        f"import sys; sys.path[:] = {sys.path!a}; "  # first, or the current folder could supply a module
        f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import {__name__} as w; w.serve()"
    )
    started: Future[subprocess.Popen[bytes]] = Future()

    def keep() -> None:
        try:
            process = subprocess.Popen(
                [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
            )
        except Exception as error:
            started.set_exception(error)
        else:
            started.set_result(process)
            process.wait()

    threading.Thread(target=keep, daemon=True).start()
    return started.result()


def _exchange(
    process: "subprocess.Popen[bytes]", request: tuple[str, tuple[Any, ...], Path]
) -> tuple[bool, Any]:
    assert process.stdin and process.stdout
    pickle.dump(request, process.stdin, pickle.HIGHEST_PROTOCOL)
    process.stdin.flush()
    return pickle.load(process.stdout)


@contextlib.contextmanager
def _limited(
    process: "subprocess.Popen[bytes]", seconds: float | None, late: threading.Event
) -> Iterator[None]:
    """Sets `late` and kills the child, if the block is still running after `seconds`."""
    if seconds is None:
        yield
        return

    def end() -> None:
        late.set()
        process.kill()

    timer = threading.Timer(seconds, end)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


@contextlib.contextmanager
def _output_file() -> Iterator[Path]:
    """The child writes straight to the log, so that its last words are there however the run ends."""
    with contextlib.ExitStack() as stack:
        path = _log.get()[0] or Path(stack.enter_context(tempfile.TemporaryDirectory()), "output")
        path.touch()
        yield path.absolute()


def serve() -> None:
    """The child's side. It ends when the parent closes the pipe or dies; on Linux, even in mid-call."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # A parent that died before that line has closed its pipe, though a request may still lie in it.
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        if hang_up.poll(0):
            return
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    while requests.peek(1):
        function, args, output = pickle.load(requests)
        with output.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        module, name = function.split(":")
        try:
            reply = True, getattr(import_module(f"{__package__}.{module}"), name)(*args)
        except Paddle2TrtError as error:
            reply = False, error
        except Exception as error:
            with contextlib.suppress(OSError):
                traceback.print_exc()
            reply = False, Crash(f"{type(error).__name__}: {_gist(str(error))}")
        with contextlib.suppress(OSError):  # a log on a full disk must not hide the reply
            sys.stdout.flush()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _tail(output: Path, start: int) -> list[str]:
    lines = output.read_bytes()[start:].decode(errors="replace").splitlines()
    return [f"  {line}" for line in lines if line.strip()][-_TAIL_LINES:]


def _gist(message: str) -> str:
    """Paddle puts the Python stack of the model's author, with that machine's paths, before its message."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    start = next((n for n, line in enumerate(lines) if "Error:" in line or line.startswith("(")), 0)
    return " ".join(lines[start : start + _TAIL_LINES])
