"""Waiting for a free seat or a lock, in a way that Ctrl-C can end."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

from filelock import BaseFileLock, Timeout

from .steps import Stopped

_TICK = 0.2
T = TypeVar("T")


class Seats(Generic[T]):
    def __init__(self, seats: Iterable[T], stop: threading.Event) -> None:
        self._free, self._stop = list(seats), stop
        self._waiting: list[int] = []
        self._change = threading.Condition()

    @contextlib.contextmanager
    def take(self, priority: int) -> Iterator[T]:
        """The lowest number goes first, and gets the seat that was used last, whose libraries are loaded."""
        with self._change:
            self._waiting.append(priority)
            while not self._stop.is_set() and not (self._free and priority == min(self._waiting)):
                self._change.wait(_TICK)
            self._waiting.remove(priority)
            if self._stop.is_set():
                raise Stopped
            seat = self._free.pop()
            self._change.notify_all()
        try:
            yield seat
        finally:
            with self._change:
                self._free.append(seat)
                self._change.notify_all()


@contextlib.contextmanager
def holding(lock: BaseFileLock, stop: threading.Event) -> Iterator[None]:
    while not try_lock(lock, _TICK):
        if stop.is_set():
            raise Stopped
    try:
        yield
    finally:
        lock.release()


def try_lock(lock: BaseFileLock, seconds: float = 0) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True
