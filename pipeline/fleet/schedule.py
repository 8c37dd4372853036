"""Many jobs at once. A thread follows each job that is under way, and children do the work."""

from concurrent.futures import ThreadPoolExecutor

from .results import JobResult, Update
from .trip import Run, Trip

_JOBS_PER_SEAT = 8
"""Jobs wait for a GPU or for each other's export, so more of them are under way than can run."""


def run_jobs(run: Run) -> list[JobResult]:
    results: dict[int, JobResult] = {}
    numbers = iter(range(len(run.jobs)))

    def follow() -> None:
        while not run.stop.is_set() and (n := next(numbers, None)) is not None:
            results[n] = Trip(run, n).finish()
            run.listener(Update(run.jobs[n].name, len(run.jobs), result=results[n]))

    count = min(len(run.jobs), _JOBS_PER_SEAT * run.executor.width)
    with ThreadPoolExecutor(count) as threads:
        try:
            for future in [threads.submit(follow) for _ in range(count)]:
                future.result()
        except BaseException:
            run.stop.set()
            raise
    return [results[n] for n in sorted(results)]
