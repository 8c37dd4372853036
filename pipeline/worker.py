"""Child processes for native code that can abort: paddle2onnx, Paddle's predictor and TensorRT.

One child per library serves call after call, so each library is imported once. What it prints goes to a log.
"""

import atexit
import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Iterator
from contextvars import ContextVar
from importlib import import_module
from pathlib import Path
from typing import Any

from .errors import Paddle2TrtError

_TAIL_LINES = 8
_log: ContextVar[Path | None] = ContextVar("log", default=None)


class Crash(Exception):
    """The call aborted, or raised something that is not one of our errors."""


@contextlib.contextmanager
def logging_to(path: Path) -> Iterator[None]:
    token = _log.set(path)
    try:
        yield
    finally:
        _log.reset(token)


class Worker:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        atexit.register(self.stop)

    def call(self, function: str, *args: Any) -> Any:
        """Call "module:function" of this package in the child. The parent never imports that module."""
        with self._lock, tempfile.TemporaryDirectory() as folder:
            output = Path(folder, "output")
            output.touch()
            try:
                succeeded, result = self._exchange((function, args, output))
            except (EOFError, BrokenPipeError):
                succeeded, result = False, Crash("\n".join([self._cause_of_death(), *_tail(output)]))
            except BaseException:
                self.stop()
                raise
            if (log := _log.get()) is not None:
                with log.open("ab") as file:
                    file.write(output.read_bytes())
        if not succeeded:
            raise result
        return result

    def stop(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.communicate()

    def _exchange(self, request: tuple[str, tuple[Any, ...], Path]) -> tuple[bool, Any]:
        if self._process is None or self._process.poll() is not None:
            command = [
                sys.executable,
                "-c",
                f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as w; w.serve()",
            ]
            self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin and self._process.stdout
        pickle.dump(request, self._process.stdin, pickle.HIGHEST_PROTOCOL)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def _cause_of_death(self) -> str:
        assert self._process
        status = self._process.wait()
        self.stop()
        return (
            f"it died of {signal.Signals(-status).name}" if status < 0 else f"it exited with status {status}"
        )


_workers: dict[str, Worker] = {}


def worker_for(library: str) -> Worker:
    return _workers.get(library) or _workers.setdefault(library, Worker())


def serve() -> None:
    """The child's side. It ends when the parent closes the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    while sys.stdin.buffer.peek(1):
        function, args, output = pickle.load(sys.stdin.buffer)
        with output.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        module, name = function.split(":")
        try:
            reply = True, getattr(import_module(f"{__package__}.{module}"), name)(*args)
        except Paddle2TrtError as error:
            reply = False, error
        except Exception as error:
            traceback.print_exc()
            reply = False, Crash(f"{type(error).__name__}: {_gist(str(error))}")
        sys.stdout.flush()
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _tail(output: Path) -> list[str]:
    return [f"  {line}" for line in output.read_text(errors="replace").splitlines() if line.strip()][
        -_TAIL_LINES:
    ]


def _gist(message: str) -> str:
    """Paddle puts the Python stack of the model's author, with that machine's paths, before its message."""
    lines = [line.strip() for line in message.splitlines() if line.strip()]
    start = next((n for n, line in enumerate(lines) if "Error:" in line or line.startswith("(")), 0)
    return " ".join(lines[start : start + _TAIL_LINES])
