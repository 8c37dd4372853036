"""Interpolation, pooling and normalization."""

import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional
SIZES = {1: [(7,), (10,)], 2: [(7, 9), (10, 6)], 3: [(5, 7, 6), (6, 5, 8)]}
LAYOUTS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def images(rank, dynamic, last=False):
    arrays = [randn(2 - n, 3, *size) for n, size in enumerate(SIZES[rank][: 1 + dynamic])]
    open_axes = [0, *range(2 - last, rank + 2 - last)]
    return [{"x": np.moveaxis(x, 1, -1) if last else x} for x in arrays], {"x": open_axes}


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    ("mode", "rank"),
    [("nearest", 2), ("nearest", 3), ("linear", 1), ("bilinear", 2), ("bicubic", 2), ("trilinear", 3)],
)
def test_interpolate(mode, rank, dynamic, harness):
    last = rank == 2 and dynamic and mode != "bicubic"
    cases, open_axes = images(rank, dynamic, last)
    sizings = [{"scale_factor": s} for s in (2, 3, 0.5, [1.7, 0.6, 1.3][:rank])] + [
        {"size": s[:rank]} for s in ([4, 13, 3], [1, 6, 1])
    ]
    rules = (
        [{}]
        if mode == "nearest"
        else [{}, {"align_corners": True}] + [{"align_mode": 1}] * (mode != "bicubic")
    )

    def build(x):
        return [
            F.interpolate(x, mode=mode, data_format=LAYOUTS[rank][last], **size, **rule)
            for size in sizings
            for rule in rules
        ]

    harness.check(build, *cases, dynamic=open_axes)


@pytest.mark.parametrize("kind", ["pir", "legacy", "tensor", "fixed", "fixed legacy"])
def test_a_fractional_scale_rounds_as_in_paddle(kind, harness):
    def build(x):
        scales = [[2, s] for s in (0.3, 1 / 3, 0.58, 0.7, 1.1, 1.7, 2.3, 0.999)]
        scales = [paddle.assign(np.float32(s)) for s in scales] if kind == "tensor" else scales
        return [F.interpolate(x, scale_factor=s, mode=m) for s in scales for m in ("nearest", "bilinear")]

    widths, dynamic = (
        ([100], None) if "fixed" in kind else ([4, 9, 10, 31, 50, 90, 100, 170, 200], {"x": [3]})
    )
    cases = [{"x": randn(1, 1, 2, n)} for n in widths]
    harness.check(build, *cases, dynamic=dynamic, legacy="legacy" in kind)


def test_interpolate_to_another_tensors_size(harness):
    def build(x, like):
        size = paddle.shape(like)[2:]
        return [
            F.interpolate(x, s, mode=mode) for mode in ("nearest", "bilinear") for s in (size, [size[0], 5])
        ]

    cases = [
        {"x": randn(1, 2, *a), "like": randn(1, 1, *b)} for a, b in (((4, 5), (8, 11)), ((6, 3), (7, 9)))
    ]
    harness.check(build, *cases, dynamic={"x": [2, 3], "like": [2, 3]})


def test_plain_upsampling_is_one_resize(harness):
    report = harness.check(lambda x: F.interpolate(x, scale_factor=2), {"x": randn(1, 2, 4, 4)})
    assert node_types(report.folder) == {"Resize": 1}


@pytest.mark.parametrize("seed", range(8))
def test_pooling_drawn(seed, harness):
    rng, rank, dynamic, last = np.random.default_rng(seed), 2 + (seed >= 6), seed % 2, seed in (2, 3)
    cases, open_axes = images(rank, dynamic, last)

    def pool(x):
        kernel, stride = rng.integers(2, 5, rank), rng.integers(1, 4, rank)
        padding = [
            rng.integers(0, kernel // 2 + 1).tolist(),
            "VALID",
            rng.integers(0, 2, 2 * rank).tolist(),
            "SAME",
        ][rng.integers(4 - dynamic)]
        options = {
            "ceil_mode": bool(padding != "VALID" and rng.integers(2)),
            "data_format": LAYOUTS[rank][last],
        }
        stride = np.minimum(stride, kernel - 1) if options["ceil_mode"] else stride
        kind = rng.choice(["max", "avg", "avg"])
        options |= {"exclusive": bool(rng.integers(2))} if kind == "avg" else {}
        return getattr(F, f"{kind}_pool{rank}d")(x, kernel.tolist(), stride.tolist(), padding, **options)

    harness.check(lambda x: [pool(x) for _ in range(8)], *cases, dynamic=open_axes)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("rank", [2, 3])
def test_adaptive_pooling_and_indices(rank, dynamic, harness):
    cases, open_axes = images(rank, dynamic)
    average, largest = (getattr(F, f"adaptive_{kind}_pool{rank}d") for kind in ("avg", "max"))

    def build(x):
        sizes = [1, [7, 3, 2][:rank], [3, 4, 5][:rank], [11, 2, 1][:rank]]
        sliding = getattr(F, f"max_pool{rank}d")(x, 3, 2, 1, return_mask=True)
        return [
            *(pool(x, size) for pool in (average, largest) for size in sizes),
            *largest(x, 3, return_mask=True),
            *sliding,
        ]

    harness.check(build, *cases, dynamic=open_axes)


def test_normalization(harness):
    def build(x):
        return [
            F.layer_norm(x / 30, [6], weight(randn(6)), weight(randn(6, seed=1)), 9e-4),
            F.layer_norm(x[:, :, :2], [2, 6]),
            F.group_norm(x, 2, 1e-2, weight(randn(4)), weight(randn(4, seed=1))),
            F.group_norm(x, 3, 1e-3, weight(randn(6)), None, "NHWC"),
            F.instance_norm(x, weight=weight(randn(4)), bias=weight(randn(4, seed=1)), eps=1e-2),
            F.instance_norm(x[..., 0]),
            F.gelu(x),
            F.gelu(x, approximate=True),
        ]

    harness.check(build, {"x": randn(2, 4, 5, 6)}, {"x": randn(1, 4, 3, 6)}, dynamic={"x": [0, 2]})


@pytest.mark.parametrize(("target", "fused"), [("trt8.5", 0), ("trt8.6", 1), ("rtx", 1)])
def test_layer_norm_takes_the_form_that_the_target_has(target, fused, harness):
    model = harness.save(lambda x: F.layer_norm(x, [6]), {"x": randn(2, 6)})
    report = pipeline.convert(model, harness.folder(), target=target, engine=False)
    assert node_types(report.folder)["LayerNormalization"] == fused
