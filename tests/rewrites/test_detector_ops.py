import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.boxes import clustered_boxes, detections
from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn, weight

paddle = paddle_module()
ops = paddle.vision.ops


@pytest.mark.parametrize("seed", range(4))
def test_anchors_and_priors_drawn(seed, harness):
    rng = np.random.default_rng(seed)
    sizes, ratios = (
        rng.uniform(8, 90, rng.integers(1, 4)).tolist(),
        rng.choice([0.5, 1, 2, 3, 0.7], 3).tolist(),
    )
    stride, offset, flags = (
        rng.integers(4, 33, 2).astype(float).tolist(),
        rng.uniform(0, 1),
        rng.random(5) < 0.5,
    )

    def build(x, image):
        anchors = paddle._C_ops.anchor_generator(x, sizes, ratios, [0.1, 0.2, 0.3, 0.4], stride, offset)
        large, steps = [s * 2 for s in sizes] if flags[0] else None, stride if flags[1] else [0.0, 0.0]
        flip, clip, order = flags[2:].tolist()
        return [
            *anchors,
            *ops.prior_box(
                x, image, sizes, large, ratios, [0.1, 0.2, 0.3, 0.4], flip, clip, steps, offset, order
            ),
        ]

    cases = [
        {"x": randn(1, 2, h, w), "image": randn(1, 3, 9 * h, 11 * w)}
        for h, w in [(3, 4), (5, 2)][: 1 + seed % 2]
    ]
    report = harness.check(build, *cases, dynamic={"x": [2, 3], "image": [2, 3]})
    assert (node_types(report.folder).keys() == {"Identity"}) == (len(cases) == 1)


@pytest.mark.parametrize("normalized", [False, True])
def test_box_coder(normalized, harness):
    def build(priors, variances, targets, deltas):
        results = []
        for variance in (variances, [0.1, 0.2, 0.3, 0.4], None):
            spread = (variance, []) if not isinstance(variance, list) else (None, variance)
            for kind, boxes, axis in (
                ("encode", targets, 0),
                ("decode", deltas, 0),
                ("decode", deltas.transpose([1, 0, 2]), 1),
            ):
                results.append(
                    paddle._C_ops.box_coder(
                        priors, spread[0], boxes, f"{kind}_center_size", normalized, axis, spread[1]
                    )
                )
        return results

    rng = np.random.default_rng(0)
    cases = [
        {
            "priors": clustered_boxes(rng, 5),
            "variances": abs(randn(5, 4)) + 0.1,
            "targets": clustered_boxes(rng, n),
            "deltas": randn(n, 5, 4),
        }
        for n in (3, 2)
    ]
    harness.check(build, *cases, dynamic={"targets": [0], "deltas": [0]})


@pytest.mark.parametrize(("iou_aware", "clip", "stretch"), [(False, True, 1.0), (True, False, 1.2)])
def test_yolo_box(iou_aware, clip, stretch, harness):
    def build(x, size):
        return ops.yolo_box(x, size, [10, 13, 46, 30], 3, 0.4, 16, clip, None, stretch, iou_aware, 0.3)

    cases = [
        {"x": randn(n, 16 + 2 * iou_aware, h, 4), "size": np.int32([[50, 70], [90, 60]][:n])}
        for n, h in ((2, 3), (1, 5))
    ]
    harness.check(build, *cases, dynamic={"x": [0, 2, 3], "size": [0]})


@pytest.mark.parametrize("seed", range(5))
def test_deformable_conv_drawn(seed, harness):
    rng = np.random.default_rng(seed)
    kernel, stride, padding, dilation = (rng.integers(low, low + 2, 2) for low in (2, 1, 0, 1))
    groups, fields, masked, constant = 1 + seed % 2, 1 + seed // 2 % 2, seed != 1, seed != 3

    def case(batch, *size):
        out, taps = (
            (np.array(size) + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1,
            kernel.prod() * fields,
        )
        feeds = {"x": randn(batch, 4, *size), "offset": 2 * randn(batch, 2 * taps, *out)}
        return (
            feeds
            | ({"mask": randn(batch, taps, *out)} if masked else {})
            | ({} if constant else {"given": filters})
        )

    def build(x, offset, mask=None, given=None):
        geometry = stride.tolist(), padding.tolist(), dilation.tolist()
        return ops.deform_conv2d(
            x, offset, weight(filters) if constant else given, None, *geometry, fields, groups, mask
        )

    filters = randn(6, 4 // groups, *kernel)
    harness.check(
        build, case(2, 7, 8), case(1, 9, 6), dynamic=dict.fromkeys(["x", "offset", "mask"], (0, 2, 3))
    )


@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(aligned, harness):
    def build(x, boxes, counts):
        return [
            ops.roi_align(x, boxes, counts, size, scale, ratio, aligned)
            for size, scale, ratio in (((2, 3), 0.25, -1), (3, 0.5, 2), (1, 1.0, 0))
        ]

    rng = np.random.default_rng(0)
    boxes = np.concatenate(
        [clustered_boxes(rng, 5, size=40), np.float32([[-30, -9, 90, 70], [3, 3, 3.5, 4]])]
    )
    cases = [{"x": randn(3, 2, 12, 9), "boxes": boxes, "counts": np.int32([4, 0, 3])}]
    cases.append({"x": randn(1, 2, 8, 15), "boxes": boxes[3:], "counts": np.int32([4])})
    harness.check(build, *cases, dynamic={"x": [0, 2, 3], "boxes": [0], "counts": [0]})


@pytest.mark.parametrize("seed", range(6))
def test_matrix_nms_drawn(seed, harness):
    rng = np.random.default_rng(seed)
    limits = int(rng.choice([-1, 8, 100])), int(rng.choice([-1, 5, 100]))
    settings = (
        rng.uniform(0, 0.5),
        rng.uniform(0, 0.4),
        *limits,
        bool(seed % 2),
        1.5,
        int(rng.integers(-1, 2)),
        bool(seed // 2 % 2),
    )

    def build(boxes, scores):
        return ops.matrix_nms(boxes, scores, *settings, return_index=True)

    harness.check(
        build,
        detections(rng, 3, 4, 25),
        detections(rng, 1, 4, 31),
        dynamic={"boxes": [0, 1], "scores": [0, 2]},
    )


def test_matrix_nms_flags_an_input_that_needs_more_candidates(harness):
    feeds = detections(np.random.default_rng(0), 1, 2, 200)
    model = harness.save(lambda boxes, scores: ops.matrix_nms(boxes, scores, 0.05, 0.05, -1, 30)[:2], feeds)
    report = pipeline.convert(
        model, harness.folder(), target="rtx", nms_candidates=35, engine=False, check=False
    )
    with pytest.raises(pipeline.LimitError, match="--nms-candidates"):
        pipeline.run(report.folder, feeds)
    harness.check_model(model, feeds, nms_candidates=300)


@pytest.mark.parametrize(
    ("before", "after", "eta", "min_size", "pixel_offset"),
    [(40, 12, 1.0, 6.0, False), (-1, -1, 0.9, 0.0, True), (25, 100, 1.0, 500.0, True)],
)
def test_generate_proposals(before, after, eta, min_size, pixel_offset, harness):
    def build(scores, deltas, size, anchors):
        variances = paddle.full_like(anchors, 0.5)
        return ops.generate_proposals(
            scores, deltas, size, anchors, variances, before, after, 0.6, min_size, eta, pixel_offset, True
        )

    rng = np.random.default_rng(0)
    cases = [
        {
            "scores": randn(n, 3, h, 5),
            "deltas": randn(n, 12, h, 5),
            "size": np.float32([[80, 90], [70, 60]][:n]),
            "anchors": clustered_boxes(rng, h, 5, 3),
        }
        for n, h in ((2, 4), (1, 2))
    ]
    harness.check(build, *cases, dynamic={"scores": [0, 2], "deltas": [0, 2], "size": [0], "anchors": [0]})


@pytest.mark.parametrize("pixel_offset", [False, True])
def test_distribute_fpn_proposals(pixel_offset, harness):
    def build(rois, counts):
        levels, restore, level_counts = ops.distribute_fpn_proposals(rois, 2, 5, 4, 224, pixel_offset, counts)
        return [*levels, restore, *level_counts]

    rng = np.random.default_rng(0)
    rois = clustered_boxes(rng, 14) * np.geomspace(1, 40, 14, dtype=np.float32)[rng.permutation(14), None]
    rois[3] = [0, 0, 112, 112]
    cases = [{"rois": rois, "counts": np.int32([5, 0, 9])}, {"rois": rois[2:4], "counts": np.int32([2])}]
    harness.check(build, *cases, dynamic={"rois": [0], "counts": [0]})
