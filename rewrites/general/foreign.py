"""Standard ops that a target would refuse, in a file from the stock exporter. Each takes our lowering.

TopK with a run-time K, or a K past the limit    →    topk
InstanceNormalization, which needs cuDNN         →    instance_norm
LayerNormalization, where the target lacks it    →    layer_norm
"""

from ..core.builder import Builder
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from ..padding.markers import is_padded


def lower(b: Builder, op: Op) -> list[Value] | None:
    target, attrs = b.settings.target, op.attrs
    if op.type == "TopK":
        x, k = op.inputs
        if (
            k.const is not None
            and k.const.item() <= target.max_top_k
            and x.dtype.kind == "f"
            and not is_padded(x)
        ):
            return None
        kind, attrs = "topk", {"axis": attrs.get("axis", -1), "largest": attrs.get("largest", 1), "sorted": 1}
    elif op.type == "InstanceNormalization":
        kind, attrs = "instance_norm", {"epsilon": attrs.get("epsilon", 1e-5)}
    elif op.type in target.missing_ops:
        kind, attrs = (
            "layer_norm",
            {"epsilon": attrs.get("epsilon", 1e-5), "begin_norm_axis": attrs.get("axis", -1)},
        )
    else:
        return None
    inputs = op.inputs if kind == "topk" else [*op.inputs, None][:3]
    return b.emit(Op(f"paddle::{kind}", inputs, attrs, op.results))[: len(op.results)]


FOREIGN_OPS = Rewrite(
    "foreign_ops", ("InstanceNormalization", "LayerNormalization", "TopK"), lower, "our own lowering"
)
