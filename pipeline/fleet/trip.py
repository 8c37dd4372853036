"""One job, from the plan to its folder: each step comes from the cache, or is run and put there."""

import contextlib
import hashlib
import shutil
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from .. import folder as files
from ..check import require_agreement
from ..errors import BadInputError, Paddle2TrtError
from ..report import Report
from ..scratch import sweep
from ..triton import write_repository
from .cache import FORMAT, Cache, Entry
from .course import Course, Outcome
from .jobs import Job
from .results import JobResult, Listener, Update
from .steps import Executor, Failure, Step, Stopped
from .waiting import holding, try_lock

_ATTEMPTS = 3


class _NotCached(Exception):
    """Where a dry run stops."""


class _Stale(Exception):
    """A file changed or was pruned while a step used it."""


@dataclass(frozen=True)
class Run:
    """What all jobs share."""

    jobs: Sequence[Job]
    output: Path
    cache: Cache
    executor: Executor
    stop: threading.Event
    dry_run: bool
    listener: Listener
    failures: dict[Any, Failure] = field(default_factory=dict)


class Trip:
    def __init__(self, run: Run, number: int) -> None:
        self._all, self._number = run, number
        self._job, self._cache = run.jobs[number], run.cache
        self._folder, self._log = run.output / self._job.name, run.output / f"{self._job.name}.log"
        self._entries: list[Entry] = []
        self._result = JobResult(
            name=self._job.name, model=str(self._job.model), options=to_jsonable_python(self._job.options)
        )

    def finish(self) -> JobResult:
        try:
            for attempt in range(1, _ATTEMPTS + 1):
                try:
                    self._attempt()
                    break
                except (_Stale, FileNotFoundError):
                    if attempt == _ATTEMPTS:
                        raise BadInputError("Its files kept changing while it ran. Run it again.") from None
        except _NotCached:
            pass
        except Stopped:
            raise
        except Failure as failure:
            self._fail(failure)
        except (Paddle2TrtError, OSError) as error:
            self._fail(Failure.of(error))
        except Exception as error:
            self._fail(Failure("crash", f"{type(error).__name__}: {error}", traceback.format_exc()))
        self._result.seconds = round(self._result.seconds, 3)
        return self._result

    def _attempt(self) -> None:
        result, self._entries = self._result, []
        files.check_writable(self._folder)
        course = Course(self._job, self._all.executor)
        result.target = course.target
        if self._all.dry_run:
            result.stages = dict.fromkeys(course.stages, "to run")
        try:
            outcome = course.follow(self._obtain)
        except BadInputError:
            if not all(entry.folder.exists() for entry in self._entries):
                raise _Stale from None
            raise
        report = outcome.report
        result.check, result.agrees = report.check, report.check.agrees if report.check else None
        result.notes = [
            f"No {what}: {why}"
            for what, why in (("engine", report.no_engine), ("check", report.no_check))
            if why
        ]
        if self._all.dry_run:
            return
        began = time.monotonic()
        with holding(self._cache.lock(hashlib.sha256(bytes(self._folder)).hexdigest()), self._all.stop):
            self._publish(outcome)
            result.folder = report.folder.name
            require_agreement(report)
            if repository := self._job["triton"]:
                write_repository(report, repository)
        self._log.unlink(missing_ok=True)
        result.status = "ok"
        result.seconds += time.monotonic() - began

    def _obtain(self, step: Step) -> Entry:
        key, stages = self._key(step), self._result.stages
        entry = self._cache.get(step.stage, key, touch=not self._all.dry_run)
        if entry is None and self._all.dry_run:
            raise _NotCached
        stages[step.stage] = "ran" if stages.get(step.stage) == "ran" else "cached"
        try:
            while entry is None:
                entry = self._make(step, key)
        except (Failure, OSError):
            stages[step.stage] = "failed"
            raise
        self._entries.append(entry)
        return entry

    def _make(self, step: Step, key: str) -> Entry | None:
        """None if someone else was at it, in this run or another. Nobody waits for a lock in a seat."""
        lock, limit = self._cache.lock(key), self._job["timeout"]
        step = replace(step, timeout=limit and limit - self._result.seconds, memory=self._job["memory"])
        with self._all.executor.seat(step.gpu, self._number) as seat:
            if try_lock(lock):
                try:
                    return self._cache.get(step.stage, key) or self._run(seat.run, step, key)
                finally:
                    lock.release()
        with holding(lock, self._all.stop):
            return self._cache.get(step.stage, key)

    def _run(self, run: Callable[[Step, Path], float], step: Step, key: str) -> Entry:
        if (same := (key, step.timeout, step.memory)) in self._all.failures:
            raise Failure(
                *self._all.failures[same].args
            )  # the variants of a model need not all wait out one hang
        began, total = time.monotonic(), len(self._all.jobs)
        self._all.listener(Update(self._job.name, total, step.stage))
        try:
            with self._cache.scratch() as scratch:
                try:
                    seconds = run(step, scratch)
                except Failure as failure:
                    self._result.seconds += time.monotonic() - began
                    self._require_unchanged(step, key)
                    self._all.failures[same] = Failure(*failure.args)
                    raise
                self._result.seconds += seconds
                self._require_unchanged(step, key)
                self._result.stages[step.stage] = "ran"
                return self._cache.put(scratch, step.stage, key, self._job.name, round(seconds, 3))
        finally:
            self._all.listener(Update(self._job.name, total))

    def _key(self, step: Step) -> str:
        return self._cache.digests.of_value([FORMAT, step.stage, step.arguments, step.machine])

    def _require_unchanged(self, step: Step, key: str) -> None:
        if self._key(step) != key:
            raise _Stale

    def _publish(self, outcome: Outcome) -> None:
        """A folder that already holds this result is left as it is."""
        report, folder = outcome.report, self._folder
        wanted = {name: entry.manifest.files[name] for name, entry in outcome.files.items()}
        report.folder = folder
        with contextlib.suppress(BadInputError):
            if Report.load(folder).model_dump() == report.model_dump() and self._cache.digests.match(
                folder, wanted
            ):
                sweep(folder)
                return
        files.check_writable(folder)
        with files.staging(folder) as scratch:
            for name, entry in outcome.files.items():
                shutil.copyfile(entry.folder / name, scratch / name)
            (scratch / files.LOG).write_text(self._logs(), encoding="utf-8")
            if not self._cache.digests.match(scratch, wanted):
                raise _Stale
            files.publish(scratch, folder, report)

    def _logs(self) -> str:
        logs = [entry.folder / files.LOG for entry in self._entries]
        return "".join(log.read_text("utf-8", "replace") for log in logs if log.exists())

    def _fail(self, failure: Failure) -> None:
        result = self._result
        result.status, result.cause, result.error = "failed", failure.cause, failure.message
        if not self._all.dry_run:
            with contextlib.suppress(OSError):  # the disk may be the cause
                self._log.write_text(
                    f"{self._logs()}{failure.log}\nerror: {failure.message}\n", "utf-8", "replace"
                )
                result.log = self._log.name
