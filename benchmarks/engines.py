"""Our engines against their baselines, on this GPU. It writes the tables of docs/performance.md.

    python -m benchmarks.engines WORK [--models FOLDER] [--only ROW...] [--stage STAGE...]

`prepare` needs Paddle and the corpus, and `build` and `time` need the GPU. WORK can move between them, and a
stage skips what an earlier run finished. `time` takes the engines that are built, and wants a quiet machine.
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from paddle2trt import pipeline
from paddle2trt.pipeline import folder as files
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.pipeline.engine import machine
from paddle2trt.pipeline.engine.stage import time_engines
from paddle2trt.tools.arguments import comma_separated

from .calls import time_calls
from .tables import CORPUS, write_rows
from .variants import ROWS, Row, name_of, variants_in

STAGES = ("prepare", "build", "time")
_MODES = [(False, False), (False, True)]
"""No copies, without and with a CUDA graph."""


def prepare(home: Path, models: Path, target: str) -> None:
    if not home.exists():
        shutil.rmtree(unfinished := home.with_suffix(".part"), ignore_errors=True)
        ROWS[home.name].fill(Row(unfinished, models, target))
        unfinished.rename(home)


def build(home: Path, **settings: object) -> None:
    """One process builds a row's variants in turn, since each reuses the kernel timings of those before."""
    for folder in variants_in(home):
        began = time.perf_counter()
        try:
            if not (folder / files.ENGINE).exists():
                _build_in_place(folder, **settings)
            outcome = _verdict(pipeline.Report.load(folder))
        except pipeline.Paddle2TrtError as error:
            outcome = str(error)
        print(f"{home.name}, {name_of(folder)}: {time.perf_counter() - began:.0f} s. {outcome}", flush=True)


def _build_in_place(folder: Path, **settings: object) -> None:
    """An engine that differs from Paddle is timed too, and the table says so."""
    try:
        pipeline.build(folder, **settings)
    except pipeline.MismatchError as error:
        if error.report.folder != folder.resolve():
            shutil.rmtree(folder)
            error.report.folder.rename(folder)


def time_row(home: Path, runs: int) -> list[list[str]]:
    folders = _built(home)
    reports = [pipeline.Report.load(folder) for folder in folders]
    cases = [(folder, read_arrays(folder / files.INPUTS)) for folder in folders]
    times = time_engines(cases, reports[0], _MODES, runs)
    medians = [list(map(statistics.median, modes)) for modes in times]
    baseline = medians[0] if folders[0] == variants_in(home)[0] else [float("nan")] * len(_MODES)
    return [
        [
            name_of(folder),
            *(f"{ms:.3f} ({ms / theirs:.2f})" for ms, theirs in zip(own, baseline)),
            _verdict(report),
        ]
        for folder, report, own in zip(folders, reports, medians)
    ]


def time_row_from_python(home: Path, runs: int) -> list[list[str]]:
    rows = []
    for folder in _built(home):
        theirs, ours = time_calls(folder, runs)
        rows.append([name_of(folder), f"{theirs:.3f}", f"{ours:.3f} ({ours / theirs:.2f})"])
    return rows


def _built(home: Path) -> list[Path]:
    return [folder for folder in variants_in(home) if (folder / files.ENGINE).exists()]


def _verdict(report: pipeline.Report) -> str:
    if report.check is None or report.check.backend != "tensorrt":
        return "Not checked"
    shown = min(report.check.outputs, key=lambda output: output.agrees)
    details = "; ".join([shown.detail, *report.check.passed_limits])
    return f"{'Agrees' if report.check.agrees else '**Differs**'}: {details}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", type=Path, default=CORPUS)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--stage", nargs="+", choices=STAGES, default=STAGES)
    parser.add_argument("--target", help="the default is this machine's")
    parser.add_argument("--jobs", type=int, default=3, help="rows to build at once; they slow each other")
    parser.add_argument("--tactic-sources", type=comma_separated)
    parser.add_argument("--workspace-mib", type=int, default=4096)
    parser.add_argument("--runs", type=int, default=300)
    args = parser.parse_args()
    homes, target = [args.work / row for row in args.only], machine.find_target(args.target)
    if "time" in args.stage and (obstacle := machine.why_cannot_run(target)):
        parser.error(f"cannot time engines: {obstacle}. Leave that stage out, with --stage")
    if "prepare" in args.stage:
        for home in homes:
            prepare(home, args.models, target.name)
    if "build" in args.stage:
        builder = partial(build, tactic_sources=args.tactic_sources, workspace_mib=args.workspace_mib)
        with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
            list(pool.map(builder, homes))
    if "time" in args.stage:
        os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = str(int(target.module == "tensorrt_rtx"))
        card = f"{machine.gpu().name}, {machine.tensorrt_version(target.module)}"
        for table, measure in (("engines", time_row), ("calls", time_row_from_python)):
            for home in filter(_built, homes):
                if table == "engines" or ROWS[home.name].from_python:
                    write_rows(table, ROWS[home.name].title, [[*x, card] for x in measure(home, args.runs)])


if __name__ == "__main__":
    main()
