"""temporal_shift, affine_channel, prelu, shuffle_channel, and folding into convolutions."""

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from tests.support.harness import node_types
from tests.support.programs import legacy_op, paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional


@pytest.mark.parametrize("seed", range(8))
def test_temporal_shift_drawn(seed, harness):
    rng = np.random.default_rng(seed)
    frames, channels, ratio = (
        int(rng.integers(1, 5)),
        int(rng.integers(1, 21)),
        float(rng.choice([0.1, 0.125, 0.3, 0.35, 0.49])),
    )
    layout = ["NCHW", "NHWC"][seed % 2]
    shapes = [(2 * frames, channels, 3, 2), (frames, channels + 7 * (seed > 5), 2, 4)]
    cases = [{"x": randn(*shape).transpose((0, 2, 3, 1) if seed % 2 else (0, 1, 2, 3))} for shape in shapes]
    harness.check(
        lambda x: F.temporal_shift(x, frames, ratio, data_format=layout), *cases, dynamic={"x": range(4)}
    )


def test_the_smallest_batch_is_one_clip(harness):
    feeds = {"x": randn(8, 4, 2, 2)}
    model = harness.save(lambda x: F.temporal_shift(x, 4), feeds, {"x": [0]})
    sampled = pipeline.convert(model, harness.folder(), target="rtx", inputs=feeds)
    assert (sampled.inputs[0].min[0], sampled.inputs[0].max[0]) == (4, 8)
    assert pipeline.convert(model, harness.folder(), target="rtx", engine=False).inputs[0].max[0] == 4
    with pytest.raises(pipeline.BadInputError, match="does not take x=3x4x2x2"):
        pipeline.convert(model, harness.folder(), target="rtx", shapes={"x": "3x4x2x2"})


@pytest.mark.parametrize(
    ("shape", "layout"), [((2, 3, 4, 5), "NCHW"), ((2, 4, 5, 3), "NHWC"), ((4, 3), "NCHW"), ((4, 3), "NHWC")]
)
def test_affine_channel(shape, layout, harness):
    def build(x, scale, bias):
        return [
            paddle._C_ops.affine_channel(x, *pair, layout)
            for pair in ((scale, bias), (weight(randn(3)), bias))
        ]

    cases = [{"x": randn(n, *shape[1:]), "scale": randn(3, seed=1), "bias": randn(3, seed=2)} for n in (2, 1)]
    harness.check(build, *cases, dynamic={"x": [0]})


def affine(x, channels):
    return paddle._C_ops.affine_channel(
        x, weight(randn(channels, seed=1)), weight(randn(channels, seed=2)), "NCHW"
    )


@pytest.mark.parametrize("transposed", [False, True])
def test_scales_fold_into_the_convolution(transposed, harness):
    def build(x):
        conv, shape = (F.conv2d_transpose, (4, 3, 3, 3)) if transposed else (F.conv2d, (6, 2, 3, 3))
        y = conv(x, weight(randn(*shape), "filter"), weight(randn(6)), groups=2)
        mean, variance, gamma, beta = (weight(abs(randn(6, seed=n)) + 0.1) for n in range(4))
        return affine(F.batch_norm(y, mean, variance, gamma, beta, epsilon=0.01), 6)

    report = harness.check(
        build, {"x": randn(2, 4, 5, 5)}, {"x": randn(1, 4, 7, 6)}, dynamic={"x": [0, 2, 3]}
    )
    assert node_types(report.folder) == {"ConvTranspose" if transposed else "Conv": 1}
    assert "filter" in [x.name for x in onnx.load(report.folder / "model.onnx").graph.initializer]


def test_no_fold_when_the_convolution_has_another_reader(harness):
    def build(x):
        y = F.conv2d(x, weight(randn(6, 4, 1, 1)))
        return affine(y, 6), F.relu(y)

    assert node_types(harness.check(build, {"x": randn(1, 4, 3, 3)}).folder) == {
        "Conv": 1,
        "Mul": 1,
        "Add": 1,
        "Relu": 1,
    }


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4), (2, 3, 4, 5), (2, 3, 2, 4, 5)], ids=str)
def test_prelu(shape, harness):
    def build(x):
        slopes = [("NCHW", "all", [1]), ("NCHW", "channel", shape[1:2]), ("NHWC", "channel", shape[-1:])]
        slopes.append(("NCHW", "element", (1, *shape[1:])))
        return [paddle._C_ops.prelu(x, weight(randn(*size)), layout, mode) for layout, mode, size in slopes]

    harness.check(build, {"x": randn(*shape)}, {"x": randn(1, *shape[1:])}, dynamic={"x": [0]})


def test_shuffle_channel(harness):
    def build(x):
        return [legacy_op("shuffle_channel", {"X": x}, {"Out": "float32"}, group=n)[0] for n in (1, 2, 3, 6)]

    harness.check(
        build, {"x": randn(2, 6, 3, 2)}, {"x": randn(1, 12, 2, 5)}, dynamic={"x": range(4)}, legacy=True
    )


@pytest.mark.parametrize(("padding", "groups", "left"), [(0, 1, 0), (0, 2, 0), (1, 1, 2)])
def test_scales_and_shifts_fold_into_the_convolutions_beside_them(padding, groups, left, harness):
    def build(x):
        x = F.relu(weight(randn(1)) * F.conv2d(x, weight(randn(4, 3, 3, 3))) + weight(randn(4, 1, 1)))
        x = x * weight(randn(1, 4, 1, 1)) + weight(randn(1, seed=1))
        return F.conv2d(x, weight(randn(6, 4 // groups, 3, 3)), padding=padding, groups=groups)

    found = node_types(harness.check(build, {"x": randn(2, 3, 7, 7)}).folder)
    assert found["Mul"] + found["Add"] == left
