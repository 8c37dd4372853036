"""flatten, full_batch_size_like, scale, gather, topk and pad."""

import itertools

import numpy as np
import pytest

from tests.support.programs import edited_program, paddle_module, randn

paddle = paddle_module()
F = paddle.nn.functional
CASES = [{"x": randn(2, 3, 4, 5)}, {"x": randn(3, 2, 6, 4)}]
OPEN = {"x": range(4)}


def test_flatten_every_range(harness):
    ranges = [*itertools.combinations_with_replacement(range(4), 2), (-4, -1)]
    harness.check(
        lambda x: [paddle.flatten(x + n, *pair) for n, pair in enumerate(ranges)], *CASES, dynamic=OPEN
    )


@pytest.mark.parametrize("kind", ["flatten", "flatten2"])
def test_legacy_flatten_every_axis(kind, harness):
    """Paddle 3 runs neither op. Both give [all before the axis, the rest], like Paddle 2.6's flatten2."""
    model = harness.save(
        lambda x: [paddle.scale(x, 1.0 + axis) for axis in range(5)], CASES[0], OPEN, legacy=True
    )
    with edited_program(model) as program:
        for axis, op in enumerate(op for op in program.blocks[0].ops if '"x"' in str(op.inputs)):
            op.type = kind
            del op.attrs[:]
            op.attrs.add(name="axis", type=paddle.base.proto.framework_pb2.INT, i=axis)
    expected = [
        [case["x"].reshape(int(np.prod(case["x"].shape[:axis])), -1) for axis in range(5)] for case in CASES
    ]
    harness.check_model(model, *CASES, expected=expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "bool"])
def test_full_batch_size_like(dtype, harness):
    def build(x):
        kind, place = paddle.pir.core.convert_np_dtype_to_dtype_(dtype), paddle.CPUPlace()
        pairs = [(0, 0), (2, 1), (3, 2)]
        return [
            paddle._C_ops.full_batch_size_like(
                x, [2, 3, 4], kind, 1.0 if dtype == "bool" else -3.0, *pair, place
            )
            for pair in pairs
        ]

    harness.check(build, *CASES, dynamic=OPEN)


def test_scale_keeps_large_integers(harness):
    def build(x, n, factor):
        return (
            paddle.scale(n, 3.0, 1.0),
            paddle.scale(n, -2.0, 3.0, False),
            paddle.scale(x, 0.3, -1.5, False),
            paddle.scale(x, factor, 2.0),
        )

    harness.check(build, {"x": randn(2, 3), "n": np.array([16777217, -5]), "factor": np.float32([1.5])})


def test_gather(harness):
    def build(x, index):
        return paddle.gather(x, index, 2), paddle.gather(x, index[:, None], 0), paddle.gather(x, index[0], -1)

    harness.check(build, *(case | {"index": np.array([1, 0, 1])} for case in CASES), dynamic=OPEN)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_topk(dtype, harness):
    def build(x, k):
        fixed = [*paddle.topk(x, 3), *paddle.topk(x, 2, axis=0, largest=False)]
        return [*fixed, *paddle.topk(x, k, axis=1), *paddle.topk(x, paddle.shape(x)[0], axis=1)]

    rng = np.random.default_rng(0)
    cases = [
        {"x": (rng.permutation(a * b).reshape(a, b) - 9).astype(dtype), "k": np.int32([k])}
        for a, b, k in ((3, 9, 4), (2, 6, 6))
    ]
    harness.check(build, *cases, dynamic={"x": [0, 1]})


def test_topk_past_tensorrts_limit(harness):
    harness.check(
        lambda x: paddle.topk(x, 4000),
        {"x": np.random.default_rng(0).permutation(5000).astype(np.float32)[None]},
    )


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
def test_pad(mode, harness):
    def build(x):
        padded = [F.pad(x, [1, 0, 0, 1], mode, 1.5, layout) for layout in ("NCHW", "NHWC")]
        return [
            *padded,
            F.pad(x[None], [2, 1, 0, 2, 1, 0], mode, -2.0, "NCDHW"),
            F.pad(x[0], [1, 3], mode, 0.0, "NCL"),
        ]

    harness.check(build, *CASES, dynamic=OPEN)


def test_pad_integers_and_amounts_from_a_shape(harness):
    def build(x):
        rest = (4 - paddle.shape(x)[3] % 4).astype("int32")
        amounts = paddle.stack([rest * 0, rest, rest * 0, rest * 0])
        return F.pad((x * 9).astype("int32"), [0, 1, 1, 0, 0, 0, 2, 1], value=7), F.pad(x, amounts, value=0.5)

    harness.check(build, *CASES, dynamic=OPEN)
