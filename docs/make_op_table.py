"""Writes ops.md from the list of rewrites and the list of stock ops."""

from pathlib import Path

from paddle2trt.pipeline.export.stock_ops import STOCK_OPS
from paddle2trt.rewrites.order import REWRITES

PAGE = Path(__file__).with_name("ops.md")
NO_CPU_KERNEL = {
    "fused_bias_dropout_residual_layer_norm": "Save the model with Add and LayerNorm in its place",
    "fused_conv2d_add_act": "Paddle's GPU optimiser makes it: convert the model as it was saved before that",
}
INTRO = """\
# Ops

`python docs/make_op_table.py` writes this page from the code. `paddle2trt inspect MODEL` gives the same
facts for one model, with whatever would block it.

Names are those of Paddle 3. A legacy program's ops go by their translated names: `reduce_sum`
is `sum`, and `lookup_table_v2` is `embedding`. An in-place op, such as `relu_`, goes with its plain twin.
"Standard ONNX" means that paddle2onnx exports the op. Every other op is exported whole, and then lowered.

## Limits

| Case | What happens |
|---|---|
| An axis that is computed from an input's elements | Refused |
| int64 on TensorRT 8.5 and 8.6 | Computed in 32 bits |
| `matmul`, `argmax`, `argmin` and `topk` on integers | Computed in FP32, which is exact up to 2²⁴ |
| A scatter that overwrites one place several times | Any of the writes may win, as on Paddle's GPU build |
| `put_along_axis` with a reduction other than `add` | Refused |
| `index_put` with a mask among several indices | Refused |
| A stable `argsort` of more than 4096 elements | Refused |
| A transposed convolution with `output_size` | Needs a fixed height and width |
| A transposed convolution whose filter is computed from the inputs | Refused on TensorRT 8.5 |

## All ops

| Paddle op | Lowers to |
|---|---|
"""


def lowerings() -> dict[str, str]:
    whole = {
        op.removeprefix("paddle::"): rewrite.lowers_to
        for rewrite in REWRITES[::-1]
        for op in rewrite.ops
        if op.startswith("paddle::")
    }
    found = dict.fromkeys(STOCK_OPS, "standard ONNX") | whole
    return {op: text for op, text in found.items() if not (op.endswith("_") and op[:-1] in found)}


def page() -> str:
    refused = {
        op: f"**Not converted.** Paddle has no CPU kernel for it, so nothing could check the result. {advice}"
        for op, advice in NO_CPU_KERNEL.items()
    }
    return INTRO + "".join(f"| `{op}` | {text} |\n" for op, text in sorted((lowerings() | refused).items()))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
