"""convert --keep-accuracy: the search of `compare --locate`, on a folder that is being made."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import read_arrays
from ..conversion import Conversion
from ..errors import BadInputError
from ..export.summary import TensorInfo
from ..folder import EXPECTED, INPUTS
from ..report import Report
from .engines import trial_engines
from .half import Half
from .precision import Remedy, Search
from .workbench import Case, Workbench


def keeping_accuracy(
    job: Conversion,
    folder: Path,
    report: Report,
    inputs: Sequence[TensorInfo],
    sample: Mapping[str, np.ndarray] | None,
    plugins: Sequence[Path],
    on_engine: bool,
) -> Report:
    """Write model.onnx anew with more ops in FP32, if that helps. Otherwise gives the same report."""
    remedy = _search(Workbench(folder, report, job.rewrites, plugins), on_engine)
    if remedy is None or not remedy.kept:
        return report
    kept = [*report.options.keep_fp32, *remedy.kept]
    job = replace(job, options=report.options.model_copy(update={"keep_fp32": kept}))
    mended = job.rewrite(folder, inputs, sample)
    mended.reference = report.reference
    mended.remarks.append(f"--keep-accuracy chose {remedy.option(report.options.keep_fp32)}")
    return mended


def _search(bench: Workbench, on_engine: bool) -> Remedy | None:
    """None if FP16 agrees as it is, or if FP32 would not agree either."""
    folder = bench.folder
    case = Case(INPUTS, read_arrays(folder / INPUTS), list(read_arrays(folder / EXPECTED).values()))
    half = Half.of(bench.lower_again("fp32"), bench.report.fp32_nodes)
    if plugin := half.walker.without_reference():
        raise BadInputError(f"--keep-accuracy cannot run the plugin {plugin} on the CPU. Use --keep-fp32.")
    if (not on_engine and bench.agrees(case, half.run)) or not bench.agrees(case, half.walker.run):
        return None
    search = Search(bench, half, case)
    if not on_engine:
        return search.on_cpu()
    with trial_engines(bench) as engines:
        return search.on_engine([], partial(engines.agrees_keeping, half, case))
