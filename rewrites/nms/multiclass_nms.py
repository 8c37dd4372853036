"""multiclass_nms3, through a plugin or in standard ops. Export turns multiclass_nms and nms2 into this op.

Out [total, 6]    →    rows [B, K, 6] and counts [B]
"""

from ..core.builder import Builder
from ..core.rewrite import Declined, Rewrite
from ..core.value import Op, Value
from . import reference
from .native import native_nms
from .problem import Problem, no_detections, read_problem, results
from .with_plugin import PLUGINS, differences, plugin_nms


def lower(b: Builder, op: Op) -> list[Value]:
    p = read_problem(b, op)
    if p.per_image == 0:
        return results(b, op, p, *no_detections(b, p))
    plugin = _choose_plugin(b, op, p)
    return results(b, op, p, *(plugin_nms(b, op, p, plugin) if plugin else native_nms(b, op, p)))


def _choose_plugin(b: Builder, op: Op, p: Problem) -> str | None:
    mode, target = b.settings.nms, b.settings.target
    if mode == "native":
        b.note("native, as asked")
        return None
    plugin = PLUGINS["batched" if mode == "auto" else mode]
    if plugin not in target.plugins:
        if mode != "auto":
            raise Declined(f"{target.name} has no {plugin}. Use --nms auto or --nms native")
        b.note(f"native, because {target.name} has no {plugin}")
        return None
    if how := "; ".join(differences(op, p, plugin)):
        if mode == "auto":
            b.note(f"native, because {plugin} differs from Paddle here: {how}")
            return None
        b.warn(f"{plugin} differs from Paddle here: {how}")
    b.note(plugin)
    return plugin


MULTICLASS_NMS = Rewrite(
    "multiclass_nms",
    ("paddle::multiclass_nms3",),
    lower,
    "an NMS plugin, or standard ops",
    reference.multiclass_nms,
    decodes_boxes=True,
)
