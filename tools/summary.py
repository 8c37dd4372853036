"""The few lines with which a conversion or a build ends."""

import json
from collections import Counter

from paddle2trt.pipeline import Report
from paddle2trt.pipeline.shapes import spell
from paddle2trt.plugins.targets import TARGETS

from .terminal import print_rows


def show_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(json.dumps({**report.model_dump(mode="json"), "folder": str(report.folder)}, indent=1))
        return
    options, events = report.options, report.rewrites
    lowered = Counter(
        e.op.removeprefix("paddle::") for e in events if e.kind == "applied" and e.op.startswith("paddle::")
    )
    caveat = TARGETS[options.target].caveat if report.engine else ""
    if report.no_engine:
        caveat = f"No engine was built: {report.no_engine}. `paddle2trt build` makes it later."
    print_rows(
        [
            ("Target", [f"{options.target}, {options.precision}"]),
            (
                "Inputs",
                [
                    f"{x.name} {spell(x.min)}" + f" to {spell(x.max)}" * (x.min != x.max)
                    for x in report.inputs
                ],
            ),
            ("Lowered", [", ".join(f"{op} ×{n}" for op, n in lowered.items()) or "nothing"]),
            ("", dict.fromkeys(f"{e.node}: {e.text}" for e in events if e.kind == "note")),
            ("Warning", dict.fromkeys(f"{e.node}: {e.text}" for e in events if e.kind == "warning")),
            ("Check", _check_lines(report)),
            ("Tuning", [f"{name}: {_timed(result)}" for name, result in report.tuning.items()]),
            ("Note", [*report.remarks, *filter(None, [caveat])]),
            ("Files", [f"{report.folder} ({'model.engine, ' * bool(report.engine)}model.onnx, report.json)"]),
        ]
    )


def _timed(result: float | str) -> str:
    return f"left out: {result}" if isinstance(result, str) else f"{result:.3f} ms"


def _check_lines(report: Report) -> list[str]:
    if (check := report.check) is None or (reference := report.reference) is None:
        return [f"not run: {report.no_check}" if report.no_check else "not run"]
    subject = "the engine on TensorRT" if check.backend == "tensorrt" else "model.onnx on ONNX Runtime"
    verdict = f"{'agrees with' if check.agrees else 'DIFFERS from'} {reference.source}"
    outputs = [f"{output.name}: {output.detail}" for output in check.outputs]
    return [
        f"{subject} {verdict} on the {reference.inputs} inputs",
        *outputs,
        *check.passed_limits,
        *check.remarks,
    ]
