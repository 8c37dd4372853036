"""The nodes that FP16 does not suit, and the option that mends them."""

from collections.abc import Iterator
from functools import partial

from .engines import STALE, trial_engines
from .half import LARGEST, Half
from .inquiry import Inquiry
from .precision import Remedy, Search
from .results import Culprit, Stage


def in_fp16(inquiry: Inquiry, stage: Stage) -> Culprit | None:
    """None unless the same graph agrees in FP32."""
    bench, case = inquiry.bench, inquiry.case
    if bench.report.options.precision != "fp16" or bench.model.without_reference():
        return None
    inquiry.announce("Looking for the nodes that FP16 does not suit")
    if (half := next((x for x in _in_fp32(inquiry) if bench.agrees(case, x.walker.run)), None)) is None:
        return None
    search = Search(bench, half, case)
    remedy, proof = search.on_cpu(), "the simulation"
    with trial_engines(bench) as engines:
        if inquiry.stages["engine"].alarms and not engines.obstacle:
            inquiry.announce("Building a trial engine")
            if not remedy.kept and bench.accepts(case, engines.run_showing(case)):
                return Culprit(stage="engine", reason=STALE)
            remedy = search.on_engine(remedy.kept, partial(engines.agrees_keeping, half, case))
            proof = "a trial engine"
    return _culprit(inquiry, stage, half, remedy, proof) if remedy.suspects else None


def _in_fp32(inquiry: Inquiry) -> Iterator[Half]:
    """model.onnx, and then, as FP16 may have spoiled its constants, a new lowering if it has no edits."""
    bench = inquiry.bench
    yield bench.half
    if (found := inquiry.against_pristine) and not found.failure and not any(found.errors.values()):
        yield Half.of(bench.lower_again("fp32"), bench.report.fp32_nodes)


def _culprit(inquiry: Inquiry, stage: Stage, half: Half, remedy: Remedy, proof: str) -> Culprit:
    model, earlier = inquiry.bench.model, inquiry.bench.report.options.keep_fp32
    first = min(remedy.suspects, key=lambda suspect: suspect.problem != "overflow")
    expected = dict(half.walker.values(inquiry.case.feeds, [first.tensor]))[first.tensor]
    for suspect in remedy.suspects:
        suspect.tensor += "/fp16" * (f"{suspect.tensor}/fp16" in model.makers)
    reason = f"{first.node} loses too much accuracy in FP16."
    if first.problem == "overflow":
        reason = f"{first.node} overflows: it reaches {first.largest:.3g}, and FP16 ends at {LARGEST:.0f}."
    outcome = (
        f"With the option, {proof} agrees." if remedy.works else f"Even with the option, {proof} differs."
    )
    return Culprit(
        stage=stage,
        reason=f"{reason} {outcome}",
        suspects=remedy.suspects,
        keep_fp32=[*earlier, *remedy.kept],
        option=remedy.option(earlier),
        reproducer=inquiry.reproduce(model, first.tensor, model.makers, expected),
        **inquiry.blame(model, first.tensor),
    )
