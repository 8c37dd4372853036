"""What `batch` shows: progress and failures on stderr, and tables on stdout."""

import contextlib
import json
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from paddle2trt.pipeline.fleet.cache import FORMAT, Listed
from paddle2trt.pipeline.fleet.results import JUNIT, SUMMARY, BatchResult, JobResult, Listener, Update

from .terminal import print_table


@contextlib.contextmanager
def live(quiet: bool) -> Iterator[Listener]:
    """A line as each job ends. A terminal also shows what runs now; a log gets a line for each stage."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, quiet=quiet)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
    )
    running: dict[str, TaskID] = {}
    lock, done = threading.Lock(), 0

    def listen(update: Update) -> None:
        nonlocal done
        with lock:
            if update.result:
                done += 1
                console.print(f"[{done}/{update.total}] {update.job}: {_status(update.result)}")
            elif update.stage and not console.is_terminal:
                console.print(f"{update.job}: {update.stage} ...")
            elif update.stage:
                running[update.job] = bars.add_task(f"{update.job}: {update.stage}", total=None)
            elif update.job in running:
                bars.remove_task(running.pop(update.job))
            bars.update(
                whole, description=f"{done} of {update.total} jobs", completed=done, total=update.total
            )

    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        whole = bars.add_task("Planning", total=None)
        yield listen


def show_result(result: BatchResult, as_json: bool, dry_run: bool) -> None:
    jobs = result.jobs
    cached = sum(job.cached and job.status != "failed" for job in jobs)
    if as_json:
        print(json.dumps(result.model_dump(mode="json"), indent=1))
    elif dry_run:
        rows = [
            [x.name, x.target or "-", _precision(x), _stages(x, "cached"), _stages(x, "to run")] for x in jobs
        ]
        print_table([["Job", "Target", "Precision", "Cached", "To run"], *rows])
        print(f"\n{len(jobs)} jobs: {cached} cached, {len(jobs) - cached} to run.")
    else:
        agreement = {True: "agrees", False: "DIFFERS", None: "not checked"}
        rows = [
            [x.name, x.target or "-", _precision(x), _status(x), agreement[x.agrees], f"{x.seconds:.1f} s"]
            for x in jobs
        ]
        print_table([["Job", "Target", "Precision", "Status", "Check", "Time"], *rows])
        print()
        for note in dict.fromkeys(note for job in jobs for note in job.notes):
            print(f"{note} ({sum(note in job.notes for job in jobs)} of the jobs)")
        print(
            f"{len(jobs) - len(result.failed)} of {len(jobs)} jobs done, {cached} of them from the cache, "
            f"in {result.seconds:.1f} s. See {SUMMARY} and {JUNIT} in {result.folder}"
        )
    sys.stdout.flush()
    for job in result.failed:
        log = f"\n  Its log: {result.folder / job.log}" if job.log else ""
        print(f"error: {job.name}, {_status(job)}: {job.error}{log}", file=sys.stderr)


def show_cache(kept: Sequence[Listed], removed: Sequence[Listed] | None, listed: bool, as_json: bool) -> None:
    if as_json:
        parts = {"entries": kept, "removed": removed or []}
        print(
            json.dumps(
                {"format": FORMAT} | {k: [x.model_dump() for x in v] for k, v in parts.items()}, indent=1
            )
        )
        return
    if listed:
        rows = [
            [
                x.key[:12],
                x.stage,
                x.job or "DAMAGED",
                decimal(x.size),
                time.strftime("%Y-%m-%d %H:%M", time.localtime(x.last_used)),
            ]
            for x in kept
        ]
        print_table([["Key", "Stage", "Made for", "Size", "Last used"], *rows])
    for words, entries in (("Removed", removed), ("The cache holds", kept)):
        if entries is not None:
            print(f"{words} {len(entries)} entries, {decimal(sum(x.size for x in entries))}.")


def _status(job: JobResult) -> str:
    if job.status == "failed":
        stage = next((f" in {name}" for name, state in job.stages.items() if state == "failed"), "")
        return f"FAILED{stage} ({job.cause})"
    return "cached" if job.cached else "ok"


def _precision(job: JobResult) -> str:
    return job.options.get("precision", "fp32")


def _stages(job: JobResult, state: str) -> str:
    return ", ".join(name for name, found in job.stages.items() if found == state) or "-"
