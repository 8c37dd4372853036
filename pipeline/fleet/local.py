"""One machine: CPU steps side by side, and one step at a time on each GPU."""

import contextlib
import itertools
import os
import platform
import re
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..engine import machine
from ..errors import BadInputError
from ..scratch import scratch_in
from ..worker import Crash, Worker
from . import machines
from .cache import Cache
from .machines import Builder
from .runner import VISIBLE, Runner
from .steps import Failure, Seat
from .waiting import Seats, holding


def find_gpus() -> dict[str, str]:
    """The name of each GPU that this process may use, by its word in CUDA_VISIBLE_DEVICES."""
    found: dict[str, str] = {}
    if machine.gpu():
        for device in (
            os.environ[VISIBLE].split(",") if VISIBLE in os.environ else map(str, itertools.count())
        ):
            if not (card := _ask(device, "engine.machine:gpu")):
                break
            found[device] = card.name
    return found


class LocalExecutor:
    def __init__(self, workers: int | None, cache: Cache, stop: threading.Event) -> None:
        self._cache, self._stop, self._gpus = cache, stop, find_gpus()
        self._exits, self._builders, self._asking = (
            contextlib.ExitStack(),
            dict[Any, Builder](),
            threading.Lock(),
        )
        self._temporary = self._exits.enter_context(scratch_in(Path(tempfile.gettempdir())))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.width = (workers or cores) + len(self._gpus)
        # CPU steps see no GPU, so that none of them disturbs the timing of a build.
        kinds: dict[str | None, list[str]] = {None: [""] * (workers or cores)}
        for device, name in self._gpus.items():
            kinds.setdefault(name, []).append(device)
        self._seats = {kind: Seats(map(self._runner, devices), stop) for kind, devices in kinds.items()}

    def software(self) -> Mapping[str, str | None]:
        return machines.software()

    def builder(self, target: str | None, refittable: bool, gpu: str | None) -> tuple[Builder, str | None]:
        fitting = [device for device, name in self._gpus.items() if gpu is None or _is_kind(name, gpu)]
        if gpu and not fitting:
            here = ", ".join(dict.fromkeys(self._gpus.values())) or "none"
            raise Failure("bad-input", f"It asks for the GPU {gpu}, and this machine has {here}. Use --ray.")
        device = next(iter(fitting), "")
        with self._asking:
            if (target, refittable, device) not in self._builders:
                self._builders[target, refittable, device] = (
                    _ask(device, "fleet.machines:describe", target, refittable)
                    if device
                    else machines.describe(target, refittable)
                )
        return self._builders[target, refittable, device], self._gpus.get(device)

    @contextlib.contextmanager
    def seat(self, gpu: str | None, priority: int) -> Iterator[Seat]:
        with self._seats[gpu].take(priority) as (device, runner), contextlib.ExitStack() as stack:
            if gpu:  # runs that share the cache take turns too
                name = re.sub(r"\W", "_", f"gpu {platform.node()} {device}")
                stack.enter_context(holding(self._cache.lock(name), self._stop))
            yield runner

    def close(self) -> None:
        self._exits.close()

    def _runner(self, device: str) -> tuple[str, Runner]:
        runner = Runner(self._stop, {VISIBLE: device, "TMPDIR": str(self._temporary)})
        self._exits.callback(runner.close)
        return device, runner


def _is_kind(name: str, kind: str) -> bool:
    """By whole words, so that A10 is not an "NVIDIA A100-SXM4-40GB"."""
    words, wanted = (" ".join(["", *re.findall(r"[a-z0-9]+", text.lower()), ""]) for text in (name, kind))
    return wanted in words


def _ask(device: str, function: str, *args: Any) -> Any:
    worker = Worker({VISIBLE: device})
    try:
        return worker.call(function, *args)
    except Crash as crash:
        raise BadInputError(f"GPU {device} does not answer: {crash}. Hide it with {VISIBLE}.") from None
    finally:
        worker.stop()
