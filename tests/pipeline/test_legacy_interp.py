"""Paddle 3 lacks the first interpolation ops. The expected rows are what Paddle 2.6.2's own ops give."""

import numpy as np
import pytest

from tests.support.harness import assert_same, paddle_outputs
from tests.support.programs import edited_program, legacy_op, paddle_module

paddle = paddle_module()
pb = paddle.base.proto.framework_pb2
ROWS = {
    "bilinear": {1.5: [0, 7.5, 25, 40], 1.9: [0, 6, 16, 34, 40], 2.0: [0, 5, 10, 25, 40, 40]},
    "nearest": {1.5: [0, 0, 10, 40], 1.9: [0, 0, 10, 10, 40], 2.0: [0, 0, 10, 10, 40, 40]},
    "bicubic": {
        1.5: [-0.71777, 3.10059, 21.90919, 42.15334],
        1.9: [-0.96, 1.72, 10, 29.08002, 42.88004],
        2.0: [-1.05469, 1.21094, 4.57031, 17.85156, 33.55469, 43.16406],
    },
}
ROWS |= {"linear": ROWS["bilinear"], "trilinear": ROWS["bilinear"]}


@pytest.mark.parametrize("method", ROWS)
def test_the_first_ops_sample_at_in_over_out(method, harness):
    others = {"linear": 0, "trilinear": 2}.get(method, 1)  # the resized axes before the last
    feeds = {"x": np.tile(np.float32([0, 10, 40]), (1, 1, *[2] * others, 1))}

    def build(x):
        def resize(inputs, **attrs):
            attrs |= {"interp_method": method, "align_corners": False, "align_mode": 1}
            return legacy_op(f"{method}_interp_v2", {"X": x, **inputs}, {"Out": "float32"}, **attrs)[0]

        return [
            *(resize({}, scale=[scale] * (others + 1)) for scale in ROWS[method]),
            resize({}, out_d=3, out_h=3, out_w=4),
            resize({"Scale": paddle.full([1], 1.9)}),
            resize({"OutSize": paddle.assign(np.int32([3] * others + [4]))}, scale=[2.0] * (others + 1)),
        ]

    model = harness.save(build, feeds, dynamic={"x": [2, 3, 4]}, legacy=True)
    with edited_program(model) as program:
        for op in (op for op in program.blocks[0].ops if op.type.endswith("_interp_v2")):
            op.type = op.type.removesuffix("_v2")
            for scale in (a for a in op.attrs if a.name == "scale"):
                scale.type, scale.f = pb.FLOAT, max(scale.floats, default=0)
                scale.ClearField("floats")
    expected = [
        np.tile(np.float32(ROWS[method][scale]), (1, 1, *[int(2 * scale)] * others, 1))
        for scale in (1.5, 1.9, 2.0, 1.5, 1.9, 1.5)
    ]
    assert_same(paddle_outputs(model, feeds), expected)
    harness.check_model(model, feeds, expected=[expected])
