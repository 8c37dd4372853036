"""Running a step in a child process, within its limits of time and memory."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import psutil

from ..errors import Paddle2TrtError
from ..folder import LOG
from ..worker import Crash, Worker, logging_to
from .content import map_files
from .steps import Failure, Step, Stopped

VISIBLE = "CUDA_VISIBLE_DEVICES"
_TICK = 0.1
_LOADS_CODE = ("rewrites", "op_libraries", "plugin_libraries")
_LOG_TAIL = 2**20


class Runner:
    """Its child serves step after step, so that Paddle and TensorRT load once. A failure costs only that."""

    def __init__(self, stop: threading.Event, environment: Mapping[str, str]) -> None:
        self._stop, self._worker = stop, Worker({"PYTHONFAULTHANDLER": "1", **environment})
        self._verdict: Failure | None = None

    def run(self, step: Step, folder: Path) -> float:
        used = self._worker.pid is not None
        try:
            return self._attempt(step, folder)
        except Failure as failure:
            # What earlier steps left in memory must not count against this one.
            if not (used and failure.cause == "memory"):
                raise
        for path in folder.iterdir():
            if path.is_file():
                path.unlink()
        return self._attempt(step, folder)

    def close(self) -> None:
        self._kill()
        self._worker.stop()

    def _attempt(self, step: Step, folder: Path) -> float:
        arguments, began = map_files(step.arguments, lambda files: files.value), time.monotonic()
        try:
            with self._watching(step), logging_to(folder / LOG):
                self._worker.call("fleet.stages:perform", step.stage, {**arguments, **step.aids}, folder)
        except (Paddle2TrtError, Crash) as error:
            if self._stop.is_set():
                raise Stopped from None
            failure = self._verdict or Failure.of(error)
            if failure.cause not in ("bad-input", "not-convertible"):
                self.close()
            raise Failure(failure.cause, failure.message, _tail(folder / LOG)) from None
        finally:
            if self._verdict or any(name in arguments for name in _LOADS_CODE):
                self.close()  # one job's code must not serve, or harm, the next
        return time.monotonic() - began

    @contextlib.contextmanager
    def _watching(self, step: Step) -> Iterator[None]:
        done, began, self._verdict = threading.Event(), time.monotonic(), None

        def watch() -> None:
            first = None
            while not done.wait(_TICK):
                if first != (pid := self._worker.pid):
                    first = pid
                    with contextlib.suppress(
                        OSError
                    ):  # when memory runs out, Linux takes a job and not the run
                        Path(f"/proc/{pid}/oom_score_adj").write_text("1000")
                if step.timeout is not None and time.monotonic() - began > step.timeout:
                    self._verdict = Failure("timeout", "It passed its time limit. Raise it with --timeout.")
                elif step.memory is not None and (held := self._resident()) > step.memory:
                    self._verdict = Failure(
                        "memory",
                        f"It held {held / 1e6:.0f} MB, over its limit of {step.memory / 1e6:.0f} MB. "
                        "Raise it with --memory.",
                    )
                if self._verdict or self._stop.is_set():
                    self._kill()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()

    def _family(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            if (pid := self._worker.pid) is not None:
                child = psutil.Process(pid)
                return [child, *child.children(recursive=True)]
        return []

    def _resident(self) -> int:
        total = 0
        for process in self._family():
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total

    def _kill(self) -> None:
        for process in (family := self._family()):
            with contextlib.suppress(psutil.Error):
                process.kill()
        deadline = time.monotonic() + 5
        for process in family:
            with contextlib.suppress(psutil.Error):
                while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.01)


def _tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_TAIL))
        return file.read().decode(errors="replace")
