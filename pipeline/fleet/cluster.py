"""Many machines, on Ray. A step's files travel with it and back, so only the driver needs the cache."""

import contextlib
import functools
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

from paddle2trt.plugins.targets import TARGETS

from ..errors import BadInputError
from . import remote
from .content import map_files
from .machines import Builder
from .steps import Failure, Seat, Step, Stopped
from .waiting import Seats

_ATTEMPTS, _TICK = 4, 0.5
_KIND, _ANY_GPU = "accelerator_type:", "any"


class RayExecutor:
    def __init__(self, address: str, workers: int | None, patience: float, stop: threading.Event) -> None:
        self._patience, self._stop, self._owns_session = patience, stop, not ray.is_initialized()
        if self._owns_session:
            _connect(address)
        self._answers: dict[Any, Any] = {}
        self._asking: dict[Any, threading.Lock] = {}
        resources = ray.cluster_resources()
        cpus, gpus = (workers or max(int(resources.get(name, 0)), 1) for name in ("CPU", "GPU"))
        self.width = cpus + gpus
        self._cpu_seats = Seats(range(cpus), stop)

    def software(self) -> Mapping[str, str | None]:
        return self._ask(remote.software, None)

    def builder(self, target: str | None, refittable: bool, gpu: str | None) -> tuple[Builder, str | None]:
        if gpu is None and (target is None or refittable or not TARGETS[target].builds_without_gpu):
            gpu = self._once("some GPU", _some_gpu)
        return self._ask(remote.describe, gpu, target, refittable), gpu

    @contextlib.contextmanager
    def seat(self, gpu: str | None, priority: int) -> Iterator[Seat]:
        """Ray itself gives each GPU to one step at a time."""
        with contextlib.nullcontext() if gpu else self._cpu_seats.take(priority):
            yield self

    def run(self, step: Step, folder: Path) -> float:
        parcels = replace(step, arguments=map_files(step.arguments, remote.Parcel.of))
        files, seconds = self._call(remote.run, step.gpu, parcels)
        for name, data in files.items():
            (folder / Path(name).name).write_bytes(data)
        return seconds

    def close(self) -> None:
        if self._owns_session:
            ray.shutdown()

    def _ask(self, function: Callable[..., Any], gpu: str | None, *args: Any) -> Any:
        return self._once((function, gpu, *args), lambda: self._call(function, gpu, *args))

    def _once(self, question: Any, find: Callable[[], Any]) -> Any:
        with self._asking.setdefault(question, threading.Lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = find()
                except Failure as failure:
                    self._answers[question] = failure
        if isinstance(answer := self._answers[question], Failure):
            raise Failure(*answer.args)
        return answer

    def _call(self, function: Callable[..., Any], gpu: str | None, *args: Any) -> Any:
        """A lost worker's step starts again elsewhere. A step's own failure comes back as a value."""
        for _ in range(_ATTEMPTS):
            place = _Place.now(gpu)
            task = _as_task(function).options(max_retries=0, **place.options).remote(*args)
            try:
                answer = self._wait(task, place)
            except ray.exceptions.RayTaskError as error:
                raise Failure("crash", f"It failed on a Ray worker: {error.cause!r}", str(error)) from None
            except ray.exceptions.RayError as error:
                last = error
                continue
            if isinstance(answer, Failure):
                raise answer
            return answer
        raise Failure(
            "memory" if isinstance(last, ray.exceptions.OutOfMemoryError) else "lost",
            f"Ray lost its worker {_ATTEMPTS} times: {str(last).strip().splitlines()[0]}",
            str(last),
        )

    def _wait(self, task: Any, place: "_Place") -> Any:
        seen = time.monotonic()
        while not ray.wait([task], timeout=_TICK)[0]:
            if served := any(map(place.fits, _nodes())):
                seen = time.monotonic()
            stopped, outdated = self._stop.is_set(), not served and place.outdated()
            if not (stopped or outdated) and (served or time.monotonic() - seen < self._patience):
                continue
            ray.cancel(task, force=True)
            if stopped:
                raise Stopped
            if outdated:
                raise ray.exceptions.NodeDiedError("the last node without a GPU is gone")
            kinds = ", ".join(sorted(_gpu_kinds())) or "none"
            wanted = f"the GPU {place.gpu}" if place.gpu else "a CPU"
            raise Failure(
                "lost",
                f"No Ray node had {wanted} for {self._patience:g} s. "
                f"The cluster's GPUs: {kinds}. Add a node, or wait longer with --node-wait.",
            )
        return ray.get(task)


@dataclass(frozen=True)
class _Place:
    gpu: str | None
    avoid: frozenset[str] = frozenset()
    """CPU steps keep off the nodes with a GPU, which often have no Paddle, unless there are no others."""

    @classmethod
    def now(cls, gpu: str | None) -> "_Place":
        nodes = _nodes()
        apart = cls(None, frozenset(node["NodeID"] for node in nodes if node["Resources"].get("GPU")))
        return apart if gpu is None and any(map(apart.fits, nodes)) else cls(gpu)

    @property
    def options(self) -> dict[str, Any]:
        if self.gpu:
            return {
                "num_cpus": 0,
                "num_gpus": 1,
                "accelerator_type": None if self.gpu == _ANY_GPU else self.gpu,
            }
        selector = {"ray.io/node-id": f"!in({','.join(sorted(self.avoid))})"} if self.avoid else None
        return {"num_cpus": 1, "label_selector": selector}

    def fits(self, node: Mapping[str, Any]) -> bool:
        needs = ["CPU"] if self.gpu is None else ["GPU"] + [_KIND + self.gpu] * (self.gpu != _ANY_GPU)
        return node["NodeID"] not in self.avoid and all(node["Resources"].get(name) for name in needs)

    def outdated(self) -> bool:
        return bool(self.avoid) and not _Place.now(None).avoid and any(map(_Place(None).fits, _nodes()))


@functools.cache
def _as_task(function: Callable[..., Any]) -> Any:
    return ray.remote(function)


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _gpu_kinds() -> set[str]:
    return {
        name.removeprefix(_KIND) for node in _nodes() for name in node["Resources"] if name.startswith(_KIND)
    }


def _some_gpu() -> str | None:
    """One kind for all jobs that name none, so that the cache knows what an engine is for."""
    return min(_gpu_kinds(), default=_ANY_GPU if any(map(_Place(_ANY_GPU).fits, _nodes())) else None)


def _connect(address: str) -> None:
    """Only ever joins a cluster. Ray would retry a wrong address for minutes, so knock first."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        if address != "auto":
            place = urlsplit(address if "://" in address else f"//{address}")
            if not place.hostname or not place.port:
                raise ValueError("it lacks a host or a port")
            socket.create_connection((place.hostname, place.port), timeout=10).close()
        _join(address)
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        raise BadInputError(
            f"Cannot join Ray at {address}: {error}. Give HOST:PORT or auto on a node of the cluster, "
            "or ray://HOST:PORT from outside it."
        ) from None


def _join(address: str) -> None:
    """The head forks a server for each ray:// client, and now and then gRPC's threads kill it in the fork."""
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            return
        except ConnectionAbortedError:
            ray.shutdown()
            if attempt == _ATTEMPTS:
                raise
