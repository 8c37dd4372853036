"""From the first stage that differs to the tensor, the node, the rewrite and the Paddle op."""

from ..errors import BadInputError
from ..folder import EXPORTED, MODEL
from .blame import edits
from .inquiry import Inquiry
from .locate_engine import in_engine
from .locate_fp16 import in_fp16
from .results import Culprit, Stage
from .tracing import NOISE, Reference, Trace

_NOISE_OF_FP16 = 3e-3
_NOISE_OF_INT8 = 0.03
_NOISE_OF_SAME_GRAPH = 1e-5
_LEAST_EDIT = 1e-7


def find_culprit(inquiry: Inquiry, stage: Stage) -> Culprit:
    if stage == "export":
        culprit = _in_export(inquiry)
    elif stage == "engine":
        culprit = in_fp16(inquiry, stage) or in_engine(inquiry)
    else:
        culprit = in_fp16(inquiry, "fp16") or _in_model(inquiry, stage)
    culprit.inputs = inquiry.case.label
    return culprit


def _in_export(inquiry: Inquiry) -> Culprit:
    """Where Paddle gives no tensors, a model.onnx that agrees does."""
    bench, feeds, model_is_right = inquiry.bench, inquiry.case.feeds, inquiry.stages["rewrite"].agrees
    found, tensor, obstacle = None, None, "Paddle is not installed."
    if bench.original:
        try:
            found, tensor = inquiry.trace(
                bench.exported, bench.original.reference(feeds, bench.exported), NOISE
            )
        except BadInputError as error:
            obstacle = str(error).splitlines()[0]
    if found is None and model_is_right:
        found, tensor = inquiry.trace(bench.exported, Reference.of(MODEL, bench.model, feeds), NOISE)
    if found is None:
        return Culprit(stage="export", reason=f"The tensors of {EXPORTED} have no reference: {obstacle}")
    if tensor is None:
        return inquiry.at_output("export", bench.exported)
    culprit = inquiry.culprit("export", found, tensor)
    if not model_is_right and tensor not in bench.model.makers:
        _, in_model = inquiry.trace(bench.model, found.reference, _noise(inquiry))
        if in_model:
            culprit.tensor, culprit.node = in_model, bench.model.makers[in_model].name
    return culprit


def _in_model(inquiry: Inquiry, stage: Stage) -> Culprit:
    """Against ever more distant references: a new lowering, then exported.onnx or Paddle."""
    bench, feeds = inquiry.bench, inquiry.case.feeds
    if (found := inquiry.against_pristine) and (tensor := _first_edited(inquiry, found)):
        return inquiry.culprit("rewrite", found, tensor)
    if inquiry.stages["export"].agrees:
        reference = Reference.of(EXPORTED, bench.exported, feeds)
    elif bench.original:
        reference = bench.original.reference(feeds, inquiry.exported)
    else:
        return inquiry.at_output(stage, bench.model)
    found, tensor = inquiry.trace(bench.model, reference, _noise(inquiry))
    if tensor:
        return inquiry.culprit("rewrite", found, tensor)
    result = inquiry.result(stage)
    if result.problems:
        return Culprit(stage=stage, reason=" ".join(result.problems))
    padded = any(
        not verdict and (x.counts or x.sizes) for verdict, x in zip(result.outputs, bench.report.outputs)
    )
    if padded or not any(found.errors.values()):
        return inquiry.at_output(stage, bench.model)
    culprit = inquiry.culprit("rewrite", found, max(found.errors, key=found.errors.__getitem__))
    culprit.reason += " No op is far off by itself; this one adds the most."
    return culprit


def _first_edited(inquiry: Inquiry, found: Trace) -> str | None:
    """The first tensor that clearly diverges, or else the first slight edit, which later ops amplify."""
    in_fp32 = inquiry.bench.report.options.precision == "fp32"
    if tensor := found.first_divergence(_NOISE_OF_SAME_GRAPH if in_fp32 else _noise(inquiry)):
        return tensor
    changed = (name for name, error in found.errors.items() if error > _LEAST_EDIT)
    return next((x for x in changed if inquiry.pristine and edits(found.walker, inquiry.pristine, x)), None)


def _noise(inquiry: Inquiry) -> float:
    report = inquiry.bench.report
    if report.activation_ranges:
        return _NOISE_OF_INT8
    return NOISE if report.options.precision == "fp32" else _NOISE_OF_FP16
