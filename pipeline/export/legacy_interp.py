"""The first interpolation ops, which Paddle 3 no longer has, as their _v2 successors.

They have one scale for all axes, which only sets the size: they sample at in/out, where _v2 takes 1/scale.
"""

from typing import Any

from paddle.base.proto import framework_pb2 as pb

from .legacy_block import BlockEditor, arguments, attribute, set_arguments, set_attribute

FIRST_INTERP_OPS = {
    "linear_interp": 1,
    "bicubic_interp": 2,
    "bilinear_interp": 2,
    "nearest_interp": 2,
    "trilinear_interp": 3,
}
"""How many axes each one resizes."""
_DEFAULTS = {
    "data_layout": "NCHW",
    "align_corners": True,
    "align_mode": 1,
    "out_d": 0,
    "out_h": 0,
    "out_w": 0,
}
_INT32, _FP32 = pb.VarType.INT32, pb.VarType.FP32


def mend_interp(block: BlockEditor, op: Any) -> None:
    scale, scale_tensor, scales = attribute(op, "scale", 0.0), arguments(op.inputs, "Scale"), []
    for name, default in (_DEFAULTS | {"interp_method": op.type.removesuffix("_interp")}).items():
        set_attribute(op, name, attribute(op, name, default))
    if not (arguments(op.inputs, "SizeTensor") or arguments(op.inputs, "OutSize")):
        if scale_tensor or (scale > 0 and not scale.is_integer()):
            set_arguments(op.inputs, "OutSize", [_scaled_size(block, op, scale, scale_tensor)])
        elif scale > 0:  # in/out is exactly 1/scale
            scales = [scale] * FIRST_INTERP_OPS[op.type]
    op.type += "_v2"
    set_arguments(op.inputs, "Scale", [])
    listed = next((a for a in op.attrs if a.name == "scale"), None) or op.attrs.add(name="scale")
    listed.ClearField("f")
    listed.type, listed.floats[:] = pb.FLOATS, scales
    block.ops.append(op)


def _scaled_size(block: BlockEditor, op: Any, scale: float, scale_tensor: list[str]) -> str:
    """The resized axes, multiplied in FP32 and rounded down."""
    (x,), first = arguments(op.inputs, "X"), 1 if attribute(op, "data_layout") == "NHWC" else 2
    count = FIRST_INTERP_OPS[op.type]

    def sizes(kind: str, dtype: int, inputs: dict[str, str], **attributes: Any) -> str:
        return block.add(kind, block.declare(dtype, [count]), inputs, **attributes)

    shape = block.add("shape", block.declare(_INT32, [count + 2]), {"Input": x})
    size = sizes(
        "slice", _INT32, {"Input": shape}, axes=[0], starts=[first], ends=[first + count], infer_flags=[1]
    )
    size = sizes("cast", _FP32, {"X": size}, in_dtype=_INT32, out_dtype=_FP32)
    if scale_tensor:
        size = sizes("elementwise_mul", _FP32, {"X": size, "Y": scale_tensor[0]}, axis=-1)
    else:
        size = sizes("scale", _FP32, {"X": size}, scale=scale, bias=0.0, bias_after_scale=True)
    return sizes("cast", _INT32, {"X": size}, in_dtype=_FP32, out_dtype=_INT32)
