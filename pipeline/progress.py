"""Timing the stages, and telling a listener which one runs."""

import contextlib
import time
from collections.abc import Callable, Iterator

Progress = Callable[[str], None]
"""Called with a few words as each stage starts."""


class Stages:
    def __init__(self, progress: Progress | None) -> None:
        self.seconds: dict[str, float] = {}
        self._progress = progress

    @contextlib.contextmanager
    def __call__(self, name: str, words: str) -> Iterator[None]:
        if self._progress:
            self._progress(words)
        began = time.perf_counter()
        yield
        self.seconds[name] = round(self.seconds.get(name, 0) + time.perf_counter() - began, 3)
