"""compare: every stage of a converted folder against Paddle, and where the first difference starts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from paddle2trt.rewrites import Rewrite

from ..agreement import remarks_on
from ..arrays import Arrays, read_arrays
from ..comparison import exchange
from ..comparison.inputs import Labelled, generated_inputs, read_inputs
from ..comparison.inquiry import Inquiry
from ..comparison.locate import find_culprit
from ..comparison.original import Original, can_run
from ..comparison.reproducer import check_free
from ..comparison.results import Comparison, LayerError, StageResult
from ..comparison.stages import compare_stages, on_cpu
from ..comparison.tracing import Reference, trace, twins
from ..comparison.workbench import Case, Workbench
from ..errors import BadInputError, install_hint
from ..extensions import gather_rewrites
from ..folder import EXPECTED, EXPORTED, INPUTS
from ..progress import Progress
from ..report import Report
from ..shapes import spell
from ..source import find_libraries

__all__ = ["Comparison", "compare"]


def compare(
    model: str | Path,
    folder: str | Path,
    *,
    inputs: Arrays | None = None,
    seed: int | None = None,
    tolerances: Mapping[str, float] | None = None,
    locate: bool = False,
    reproducer: str | Path | None = None,
    layers: bool = False,
    load_outputs: str | Path | None = None,
    save_inputs: str | Path | None = None,
    save_outputs: str | Path | None = None,
    rewrites: Sequence[Rewrite | str] = (),
    op_libraries: Sequence[str | Path] = (),
    plugin_libraries: Sequence[str | Path] = (),
    progress: Progress | None = None,
) -> Comparison:
    """Judge the folder's files as they are on disk. A difference is no exception: see `agrees` in the result.

    Each keyword is the option of the same name in docs/comparing.md. `layers` measures every tensor's error.
    """
    if inputs is not None and seed is not None:
        raise BadInputError("--seed generates the inputs. Leave out either it or --inputs.")
    report, announce = Report.load(folder), progress or (lambda words: None)
    bench = Workbench(
        report.folder,
        report,
        gather_rewrites(rewrites, report.options.keep_ops),
        find_libraries(plugin_libraries),
        Original(model, report.options.edits, op_libraries) if can_run(model) and not load_outputs else None,
        tolerances or {},
    )
    bench.tolerances("rewrite")  # A bad one is refused before anything runs.
    home = Path(reproducer).expanduser().absolute() if reproducer else report.folder / "reproducer"
    if locate:
        check_free(home)
    if inputs is None and seed is None and (report.folder / INPUTS).exists():
        inputs = report.folder / INPUTS
    if inputs is None:
        labelled = generated_inputs(report.inputs, seed or 0, bench.model)
    else:
        labelled = read_inputs(inputs, report.inputs, model)
    whose, expected = _expected(bench, labelled, load_outputs, announce)
    cases = [Case(label, feeds, outputs) for (label, feeds), outputs in zip(labelled, expected)]

    stages, sample = compare_stages(bench, cases, announce)
    result = Comparison(reference=whose, stages=stages, folder=report.folder, sample=sample)
    remarks = (remark for stage in stages for case in stage.cases for remark in remarks_on(case.outputs))
    result.remarks = list(dict.fromkeys([*remarks, *(stage.doubt for stage in stages if stage.doubt)]))
    if save_inputs:
        exchange.save_inputs(Path(save_inputs), [case.feeds for case in cases])
    if save_outputs:
        _save_outputs(bench, stages, cases, Path(save_outputs))

    differing = sorted(
        (stage for stage in stages if stage.agrees is False), key=lambda stage: not stage.alarms
    )
    case = next(x for x in cases if not differing or x.label == differing[0].worst.inputs)
    if locate and differing:
        inquiry = Inquiry(bench, case, {x.stage: x for x in stages}, home, announce)
        result.culprit = find_culprit(inquiry, differing[0].stage)
    if layers:
        announce("Measuring the error of each layer")
        try:
            result.layers = _layers(bench, case, stages)
        except BadInputError as error:
            result.remarks.append(f"The layers have no reference: {str(error).splitlines()[0]}")
    return result


def _expected(
    bench: Workbench, labelled: Labelled, saved: str | Path | None, announce: Progress
) -> tuple[str, list[list[np.ndarray]]]:
    """Whose outputs are the reference, and those outputs for each set of inputs."""
    report = bench.report
    if saved:
        if len(outputs := exchange.load_outputs(Path(saved), report)) != len(labelled):
            raise BadInputError(
                f"{saved} has results for {len(outputs)} sets of inputs, not for {len(labelled)}. "
                "Give the inputs that they came from with --inputs."
            )
        return f"the outputs in {Path(saved).name}", outputs
    if original := bench.original:
        announce("Running the original model")
        _require_same_model(original, report)
        return original.label, [original.predict(feeds) for _, feeds in labelled]
    if not all((report.folder / name).exists() for name in (INPUTS, EXPECTED)):
        raise BadInputError(
            f"Paddle is not installed, and {report.folder} keeps none of its outputs. Convert without "
            f"--no-check, or give --load-outputs. To install Paddle: {install_hint('paddle')}"
        )
    kept = read_arrays(report.folder / INPUTS)
    for label, feeds in labelled:
        if not all(np.array_equal(x, kept.get(name, ()), equal_nan=True) for name, x in feeds.items()):
            raise BadInputError(
                f"Paddle is not installed, and {report.folder} keeps no outputs for {label}. Leave out "
                f"--inputs and --seed, or give --load-outputs. To install Paddle: {install_hint('paddle')}"
            )
    source = report.reference.source if report.reference else "Paddle"
    return f"the saved outputs of {source}", [list(read_arrays(report.folder / EXPECTED).values())] * len(
        labelled
    )


def _require_same_model(original: Original, report: Report) -> None:
    summary, ranges = original.model.summary, {x.name: x.opt for x in report.inputs}
    same = {x.name for x in summary.inputs} == ranges.keys() and len(summary.outputs) == len(report.outputs)
    if not same or not all(
        len(x.shape) == len(ranges[x.name])
        and all(n in (-1, size) for n, size in zip(x.shape, ranges[x.name]))
        for x in summary.inputs
    ):
        listed = ", ".join(f"{name} {spell(shape)}" for name, shape in ranges.items())
        raise BadInputError(
            f"{report.folder} was not converted from {original.source.program}. It came from {report.model}, "
            f"which takes {listed} and has {len(report.outputs)} outputs."
        )


def _save_outputs(bench: Workbench, stages: Sequence[StageResult], cases: Sequence[Case], path: Path) -> None:
    run, results = on_cpu(bench.model), next(x for x in stages if x.stage == "rewrite").cases
    outputs = [
        exchange.in_models_form(
            case.expected,
            bench.report,
            None if isinstance(run, str) or not results[n].outputs else run(case.feeds),
        )
        for n, case in enumerate(cases)
    ]
    exchange.save_outputs(path, "paddle", outputs)


def _layers(bench: Workbench, case: Case, stages: Sequence[StageResult]) -> list[LayerError]:
    """Of model.onnx, or of exported.onnx if only that differs. A sound exported.onnx stands in for Paddle."""
    export, rewrite = stages[:2]
    graph = bench.exported if export.alarms and not rewrite.alarms else bench.model
    if export.agrees:
        reference = Reference.of(EXPORTED, bench.exported, case.feeds)
    elif bench.original and (bench.folder / EXPORTED).exists():
        reference = bench.original.reference(case.feeds, bench.exported)
    else:
        return []
    compute = None
    if graph is bench.model and bench.report.options.precision == "fp16":
        graph, compute = bench.half.walker, bench.half.compute()
    return trace(
        graph, case.feeds, reference, twins(graph, reference, bench.report.outputs), compute=compute
    ).layers()
