"""What runs on a Ray worker: unpack a step's files, run it as one machine would, and send the result back."""

import functools
import tempfile
import threading
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray

from ..errors import Paddle2TrtError
from ..scratch import scratch_in
from ..worker import Crash, Worker
from . import machines
from .content import Files
from .runner import VISIBLE, Runner
from .steps import Failure, Step


@dataclass(frozen=True)
class Parcel:
    files: Files
    contents: tuple[bytes, ...]

    @classmethod
    def of(cls, files: Files) -> "Parcel":
        return cls(files, tuple((files.folder / name).read_bytes() for name in files.names))


def software() -> Mapping[str, str | None]:
    return machines.software()


def describe(target: str | None, refittable: bool = False) -> machines.Builder | Failure:
    return _describe(_device(), target, refittable)


def run(step: Step) -> tuple[dict[str, bytes], float] | Failure:
    here = dict(machines.software())
    if "target" in step.machine:
        if isinstance(builder := describe(step.machine["target"]), Failure):
            return builder
        here |= builder.identity
    if odd := next((name for name, value in step.machine.items() if here.get(name) != value), None):
        return Failure(
            "bad-input",
            f"Ray's nodes differ in {odd}: {step.machine[odd]} on one, and {here.get(odd)} on another. "
            "Give nodes of one kind the same installation.",
        )
    homes: dict[Path, Path] = {}
    try:
        with scratch_in(Path(tempfile.gettempdir())) as scratch:
            arguments = _unpack(step.arguments, scratch, homes)
            (folder := scratch / "result").mkdir()
            seconds = _runner(_device()).run(replace(step, arguments=arguments), folder)
            return {path.name: path.read_bytes() for path in folder.iterdir()}, seconds
    except OSError as error:
        return Failure.of(OSError(f"On a Ray worker: {error}"))
    except Failure as failure:
        message = failure.message
        for here_folder, users_folder in homes.items():
            message = message.replace(str(here_folder), str(users_folder))
        return Failure(failure.cause, message, failure.log)


def _unpack(value: Any, scratch: Path, homes: dict[Path, Path]) -> Any:
    if isinstance(value, Parcel):
        folder = scratch / str(len(homes)) / value.files.folder.name
        homes[folder] = value.files.folder
        folder.mkdir(parents=True)
        for name, data in zip(value.files.names, value.contents):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
        return replace(value.files, folder=folder)
    if isinstance(value, Mapping):
        return {key: _unpack(item, scratch, homes) for key, item in value.items()}
    return [_unpack(item, scratch, homes) for item in value] if isinstance(value, list) else value


def _device() -> str:
    """The GPU that Ray gave this task. Other tasks see none, so that they cannot disturb a build's timing."""
    return ",".join(map(str, ray.get_gpu_ids()))


@functools.cache
def _describe(device: str, target: str | None, refittable: bool) -> machines.Builder | Failure:
    worker = Worker({VISIBLE: device})
    try:
        return worker.call("fleet.machines:describe", target, refittable)
    except (Paddle2TrtError, Crash) as error:
        return Failure.of(error)
    finally:
        worker.stop()


@functools.cache
def _runner(device: str) -> Runner:
    """Ray keeps a CPU worker from task to task, and so this child. It ends a GPU worker after each."""
    return Runner(threading.Event(), {VISIBLE: device})
