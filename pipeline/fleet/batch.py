"""batch: many conversions, with a cache, on this machine or on Ray."""

import contextlib
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import BadInputError, require
from ..scratch import sweep
from .cache import Cache
from .jobfile import read_jobs
from .jobs import Job, search_folder
from .local import LocalExecutor
from .options import OPTIONS, nearest, read_option
from .results import JUNIT, SUMMARY, BatchResult, Listener
from .schedule import run_jobs
from .steps import Executor
from .trip import Run

__all__ = ["BatchResult", "batch", "find_cache"]


def batch(
    source: str | Path,
    output: str | Path,
    *,
    jobs: int | None = None,
    ray: str | None = None,
    node_wait: float = 300,
    cache: str | Path | None = None,
    dry_run: bool = False,
    progress: Listener | None = None,
    **options: Any,
) -> BatchResult:
    """Convert the jobs of a YAML file, or the models under a folder, each into its own folder in `output`.

    `jobs` CPU stages run at once. `options` are those of docs/batch.md, and override the file's.
    A failed job raises nothing: see the result's `failed`. `progress` is called from several threads.
    """
    began, folder, stop = time.monotonic(), Path(output).expanduser().resolve(), threading.Event()
    if jobs is not None and jobs < 1:
        raise BadInputError(f"--jobs cannot be {jobs}. Give 1 or more.")
    if folder.exists() and not folder.is_dir():
        raise BadInputError(f"{folder} is a file. Name a folder with -o.")
    if folder == Path(source).expanduser().resolve():
        raise BadInputError(f"{folder} holds the models. Name another folder for the results with -o.")
    store = find_cache(folder, cache)
    planned = _plan(Path(source).expanduser().absolute(), options, [folder, store.root])
    try:
        with contextlib.closing(_executor(ray, jobs, node_wait, store, stop)) as executor:
            if not dry_run:
                _prepare(folder)
                store.create()
            done = run_jobs(
                Run(planned, folder, store, executor, stop, dry_run, progress or (lambda _: None))
            )
        result = BatchResult(
            status="planned", seconds=round(time.monotonic() - began, 3), jobs=done, folder=folder
        )
        result.status = "failed" if result.failed else "planned" if dry_run else "ok"
        if not dry_run:
            result.save()
    except OSError as error:
        raise BadInputError(
            f"Cannot write {folder}: {error}. Free some space, and run again to go on from here."
        ) from None
    return result


def find_cache(output: str | Path, cache: str | Path | None = None) -> Cache:
    return Cache((Path(output, ".cache") if cache is None else Path(cache)).expanduser().resolve())


def _plan(source: Path, options: Mapping[str, Any], ours: list[Path]) -> list[Job]:
    if unknown := [name for name in options if name not in OPTIONS]:
        raise BadInputError(f"A job has no option {unknown[0]}. {nearest(unknown[0], OPTIONS)}")
    overrides = {name: read_option(name, x, Path.cwd()) for name, x in options.items() if x is not None}
    planned = search_folder(source, overrides, ours) if source.is_dir() else read_jobs(source, overrides)
    taken = dict.fromkeys([SUMMARY, JUNIT], "batch's own files")
    for job in planned:
        for name in (job.name, f"{job.name}.log", f"{job.name}.failed"):
            if name.casefold() in taken:
                raise BadInputError(
                    f"The name {name} is needed for {taken[name.casefold()]} and for the job of {job.model}. "
                    "Give one of them another name in a job file."
                )
            taken[name.casefold()] = f"the job of {job.model}"
    return planned


def _executor(
    address: str | None, jobs: int | None, node_wait: float, cache: Cache, stop: threading.Event
) -> Executor:
    if address is None:
        return LocalExecutor(jobs, cache, stop)
    require("ray", "--ray")
    from .cluster import RayExecutor

    return RayExecutor(address, jobs, node_wait, stop)


def _prepare(folder: Path) -> None:
    """An earlier run's summary must not pass for this one's."""
    folder.mkdir(parents=True, exist_ok=True)
    sweep(folder)
    for name in (SUMMARY, JUNIT):
        (folder / name).unlink(missing_ok=True)
