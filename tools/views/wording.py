"""A comparison in words, for the terminal and for HTML alike."""

from dataclasses import dataclass

from paddle2trt.pipeline.agreement import Verdict
from paddle2trt.pipeline.comparison.results import SUBJECTS, Comparison, Culprit, StageResult

COLUMNS = ("Stage", "Output", "Verdict", "Abs. error", "Rel. error", "Cosine", "Top-1", "Detail")
_MOST_LISTED = 8

Findings = list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Row:
    cells: tuple[str, ...]
    mood: str
    """good, bad or muted."""


def table(result: Comparison) -> list[Row]:
    """With several sets of inputs, each stage shows its worst."""
    rows = [_text_row(result.reference.removeprefix("the "), "reference", "", "muted")]
    for stage in result.stages:
        if stage.not_run:
            rows.append(_text_row(stage.subject, "not run", stage.not_run, "muted"))
            continue
        differs = "in doubt" if stage.doubt else "DIFFERS"
        rows += [_row(stage, verdict, differs) for verdict in stage.worst.outputs]
        rows += [_text_row(stage.subject, differs, problem, "bad") for problem in stage.worst.problems]
    return rows


def headline(result: Comparison) -> str:
    if first := next((stage for stage in result.stages if stage.alarms), None):
        return f"{first.subject} is the first stage that differs from {result.reference}."
    agreeing = [stage.subject for stage in result.stages if stage.agrees]
    return f"{', '.join(agreeing)} agree{'s' * (len(agreeing) == 1)} with {result.reference}."


def findings(result: Comparison) -> Findings:
    ran = [stage for stage in result.stages if stage.cases]
    labels = [case.inputs for case in ran[0].cases]
    wrong = dict.fromkeys(case.inputs for stage in ran for case in stage.cases if not case.agrees)
    inputs = [labels[0] if len(labels) == 1 else f"{len(labels)} sets; the table shows each stage's worst"]
    if wrong and len(labels) > 1:
        inputs.append(f"{len(wrong)} differ: {', '.join(_capped(list(wrong)))}")
    found = [("Result", [headline(result)]), ("Inputs", inputs), ("Note", result.remarks)]
    if result.culprit:
        return found + about(result.culprit)
    return [*found, ("Next", ["Locate the op at fault with --locate."] * (not result.agrees))]


def about(culprit: Culprit) -> Findings:
    op = [f"{culprit.op} (type {culprit.op_type}, output {culprit.op_output})"] if culprit.op else []
    op += [", ".join(f"{name}={value}" for name, value in culprit.attributes.items())] * bool(
        culprit.attributes
    )
    op += [f"merged with {', '.join(culprit.merged_ops)}"] * bool(culprit.merged_ops)
    suspects = [f"{x.node}: {x.problem}, largest magnitude {x.largest:.3g}" for x in culprit.suspects]
    return [
        ("Stage", [f"{culprit.stage} ({SUBJECTS[culprit.stage]})"]),
        ("Why", [culprit.reason]),
        ("Tensor", [f"{culprit.tensor}, from the node {culprit.node}"] * bool(culprit.tensor)),
        ("Edited", culprit.edits),
        ("Rewrite", [culprit.rewrite] if culprit.rewrite else []),
        ("Paddle op", op),
        ("FP16", _capped(suspects)),
        ("Fix", [f"convert with {culprit.option}"] * bool(culprit.option)),
        ("Reproducer", [str(culprit.reproducer)] * bool(culprit.reproducer)),
    ]


def _row(stage: StageResult, verdict: Verdict, differs: str) -> Row:
    numbers = (
        _number(verdict.absolute_error, ".2e"),
        _number(verdict.relative_error, ".2e"),
        _number(verdict.cosine, ".6f"),
        _number(verdict.top1, ".1%"),
    )
    detail = verdict.detail + f"; {verdict.non_finite} NaN or infinite" * bool(verdict.non_finite)
    cells = (stage.subject, verdict.name, "agrees" if verdict else differs, *numbers, detail)
    return Row(cells, "good" if verdict else "bad")


def _text_row(subject: str, verdict: str, text: str, mood: str) -> Row:
    return Row((subject, "", verdict, "", "", "", "", " ".join(text.split())), mood)


def _number(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)


def _capped(lines: list[str]) -> list[str]:
    return lines[:_MOST_LISTED] + [f"and {len(lines) - _MOST_LISTED} more"] * (len(lines) > _MOST_LISTED)
