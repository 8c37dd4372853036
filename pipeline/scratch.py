"""Scratch folders that a later run removes if their own run was killed.

Each has a lock file beside it, which its run holds. The system lets go of it when the run ends in any way.
"""

import contextlib
import shutil
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_PREFIX, _LOCK = ".paddle2trt-partial-", ".lock"


@contextlib.contextmanager
def scratch_in(parent: Path) -> Iterator[Path]:
    """A new folder, which is removed afterwards unless it has been moved."""
    parent.mkdir(parents=True, exist_ok=True)
    sweep(parent)
    while True:
        lock = parent / f"{_PREFIX}{uuid.uuid4().hex[:12]}{_LOCK}"
        try:
            with lock.open("wb") as file:
                if _take(file) and lock.exists():  # else a sweep came between the two
                    lock.with_suffix("").mkdir()
                    yield lock.with_suffix("")
                    return
        finally:
            _remove(lock)


def sweep(parent: Path) -> None:
    """Remove the scratch folders that no run holds."""
    for lock in parent.glob(f"{_PREFIX}*{_LOCK}") if sys.platform != "win32" else ():
        with contextlib.suppress(OSError), lock.open("r+b") as file:
            if _take(file):
                _remove(lock)


def _take(file: IO[bytes]) -> bool:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # On a file system without locks, the owner carries on, and nobody sweeps.
            return not isinstance(error, BlockingIOError) and file.mode == "wb"
    return True


def _remove(lock: Path) -> None:
    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
    with contextlib.suppress(OSError):
        lock.unlink()
