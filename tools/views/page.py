"""A comparison with its pictures, for a notebook or as one page that needs no other file."""

from collections.abc import Iterator
from pathlib import Path

from paddle2trt.pipeline import BadInputError, Comparison, Report
from paddle2trt.pipeline.check import tolerance_for
from paddle2trt.pipeline.comparison.results import Culprit
from paddle2trt.pipeline.folder import EXPORTED, MODEL
from paddle2trt.pipeline.onnx_files import read_model

from . import wording
from .boxes import draw_boxes
from .changes import before_and_after, reasons
from .markup import Html, View, table, tag
from .plot import error_plot

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def verdicts(result: Comparison) -> Html:
    return table(wording.COLUMNS, ((row.cells, row.mood) for row in wording.table(result)))


def findings(found: wording.Findings) -> Html:
    return table((), (((heading, "\n".join(lines)), "") for heading, lines in found if lines))


def show(result: Comparison) -> View:
    """The table, the culprit's neighbourhood, the error by layer, the boxes, and the rewrites' remarks."""
    parts: list[str] = [verdicts(result), findings(wording.findings(result))]
    for heading, content in _sections(result):
        parts += [tag("h3", heading), content] if content else []
    return View(*parts)


def write_page(result: Comparison, path: str | Path) -> None:
    title = f"paddle2trt compare: {result.folder.name if result.folder else ''}"
    head = tag(
        "head",
        Html(f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'),
        tag("title", title),
    )
    body = tag("body", View(tag("h2", title), show(result).body).html)
    try:
        Path(path).expanduser().write_text(
            f"<!doctype html>\n{tag('html', head, body, lang='en')}\n", "utf-8"
        )
    except OSError as error:
        raise BadInputError(
            f"Cannot write {path}: {error.strerror}. Name another file with --html."
        ) from None


def _sections(result: Comparison) -> Iterator[tuple[str, Html | None]]:
    if result.folder is None:
        return
    report, culprit = Report.load(result.folder), result.culprit
    if culprit and culprit.op and (result.folder / EXPORTED).exists():
        yield f"Around {culprit.op}", _around(culprit, result.folder)
    if result.layers:
        yield (
            "Error by layer",
            error_plot(result.layers, tolerance_for(report).error, culprit.tensor if culprit else None),
        )
    yield "Detections", draw_boxes(result.sample) if result.sample else None
    yield "What the rewrites said", reasons(report.rewrites)


def _around(culprit: Culprit, folder: Path) -> Html:
    exported, model = (read_model(folder / name).graph for name in (EXPORTED, MODEL))
    ops = [*culprit.merged_ops, str(culprit.op)]
    if culprit.stage == "export":
        return before_and_after(model, exported, ops, (MODEL, EXPORTED), culprit.op_output)
    return before_and_after(exported, model, ops, (EXPORTED, MODEL), culprit.tensor)
