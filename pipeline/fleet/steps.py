"""One stage of one job, as it is handed to whoever runs it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from ..worker import Crash
from .machines import Builder

Cause = Literal["mismatch", "bad-input", "not-convertible", "crash", "timeout", "memory", "disk", "lost"]
_CAUSES: dict[int, Cause] = {1: "mismatch", 2: "bad-input", 3: "not-convertible"}


@dataclass(frozen=True)
class Step:
    stage: str
    arguments: Mapping[str, Any]
    """Plain data, with a Files for each path."""
    machine: Mapping[str, str | None]
    """What the result depends on in the machine that makes it."""
    gpu: str | None = None
    """The kind of GPU that it needs to itself."""
    aids: Mapping[str, str] = field(default_factory=dict)
    """More arguments, which only save time. They are no part of the key, and no file travels for them."""
    timeout: float | None = None
    memory: int | None = None


class Failure(Exception):
    def __init__(self, cause: Cause, message: str, log: str = "") -> None:
        super().__init__(cause, message, log)
        self.cause, self.message, self.log = cause, message, log

    @classmethod
    def of(cls, error: Exception, log: str = "") -> "Failure":
        """The stages word a child's death as an error of their own, so the text counts too."""
        text = f"The stage crashed: {error}" if isinstance(error, Crash) else str(error)
        if "No space left on device" in text or "Disk quota exceeded" in text:
            return cls("disk", text, log)
        if any(sign in text for sign in ("it died of SIGKILL", "MemoryError", "std::bad_alloc")):
            return cls("memory", text, log)
        if "it died of SIG" in text and getattr(error, "exit_status", 2) == 2:
            return cls("crash", text, log)
        if isinstance(error, OSError):
            return cls("bad-input", text, log)
        return cls(_CAUSES.get(getattr(error, "exit_status", 0), "crash"), text, log)


class Stopped(Exception):
    """The whole run is ending."""


class Seat(Protocol):
    def run(self, step: Step, folder: Path) -> float:
        """Fill the folder with the step's files and its log, or raise Failure. Gives the seconds of work."""


class Executor(Protocol):
    """This machine, or a Ray cluster."""

    width: int
    """How many steps can run at once."""

    def software(self) -> Mapping[str, str | None]: ...

    def builder(self, target: str | None, refittable: bool, gpu: str | None) -> tuple[Builder, str | None]:
        """Who builds for this target, and on which kind of GPU, if on one."""

    def seat(self, gpu: str | None, priority: int) -> contextlib.AbstractContextManager[Seat]:
        """Waits for room. The lowest number goes first, so that jobs finish in order."""

    def close(self) -> None: ...
