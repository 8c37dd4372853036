import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.boxes import chain, clustered_boxes, detections
from tests.support.harness import assert_same, node_types, paddle_outputs
from tests.support.programs import edited_program, legacy_op, paddle_module

paddle = paddle_module()
USUAL = {
    "score_threshold": 0.3,
    "nms_top_k": 20,
    "keep_top_k": 15,
    "nms_threshold": 0.45,
    "normalized": True,
    "nms_eta": 1.0,
    "background_label": -1,
}
BATCH = {"boxes": [0], "scores": [0]}


def nms(**changes):
    def build(boxes, scores, rois_num=None):
        return paddle._C_ops.multiclass_nms3(boxes, scores, rois_num, *(USUAL | changes).values())

    return build


def notes(report, kind):
    return " ".join(event.text for event in report.rewrites if event.kind == kind)


@pytest.mark.parametrize("seed", range(16))
def test_drawn_settings(seed, harness):
    rng = np.random.default_rng(seed)
    classes, count = int(rng.integers(1, 6)), int(rng.integers(2, 45))
    settings = {
        "score_threshold": float(rng.choice([-1, 0, 0.3, 0.8])),
        "nms_top_k": int(rng.choice([-1, 1, 7, 400])),
        "keep_top_k": int(rng.choice([-1, 1, 9, 300])),
        "nms_threshold": float(rng.choice([0, 0.3, 0.6, 0.9])),
        "normalized": bool(rng.random() < 0.7),
        "nms_eta": float(rng.choice([1, 1, 0.8])),
        "background_label": int(rng.integers(-1, classes + 1)),
    }
    cases = [detections(rng, 3, classes, count), detections(rng, 1, classes, count + seed % 2 * 5)]
    harness.check(nms(**settings), *cases, dynamic={"boxes": [0, 1], "scores": [0, 2]})


@pytest.mark.parametrize("changes", [{"keep_top_k": 0}, {"nms_top_k": 0}, {"score_threshold": 2.0}], ids=str)
def test_no_detections(changes, harness):
    harness.check(nms(**changes), detections(np.random.default_rng(0), 2, 3, 10), dynamic=BATCH)


@pytest.mark.parametrize("mode", ["auto", "native"])
def test_equal_scores_keep_paddles_order(mode, harness):
    feeds = detections(np.random.default_rng(1), 2, 3, 20)
    feeds["scores"] = (feeds["scores"] * 4).round() / 4
    harness.check(nms(), feeds, nms=mode)


def test_flat_and_inverted_boxes(harness):
    feeds = detections(np.random.default_rng(2), 1, 2, 20)
    feeds["boxes"][0, :6] = [5, 5, 5, 9]
    feeds["boxes"][0, 6:10] = feeds["boxes"][0, 6:10, ::-1]
    harness.check(nms(keep_top_k=-1), feeds, nms="native")


@pytest.mark.parametrize(
    "changes", [{}, {"nms_top_k": 3, "keep_top_k": 6}, {"nms_eta": 0.9, "nms_threshold": 0.8}], ids=str
)
@pytest.mark.parametrize("form", ["counted", "sorted"])
def test_more_pairs_than_candidates(changes, form, harness):
    feeds = detections(np.random.default_rng(3), 2, 60, 300)
    options = {"nms": "native", "nms_candidates": 128, "forms": {"native_nms": form}}
    report = harness.check(nms(**{"nms_top_k": 100} | changes), feeds, dynamic=BATCH, **options)
    assert (node_types(report.folder)["TopK"] == 0) == (form == "counted" and "nms_eta" not in changes)


@pytest.mark.parametrize("seed", range(8))
def test_counted_form_drawn(seed, harness):
    """Some scores are equal, and in half the cases more pass the threshold than the list holds."""
    rng = np.random.default_rng(seed)
    classes, count = int(rng.choice([2, 3, 11])), int(rng.integers(200, 400))
    settings = {
        "score_threshold": float(rng.choice([0, 0.05, 0.3])),
        "nms_top_k": int(rng.choice([-1, 110])),
        "keep_top_k": int(rng.choice([1, 12]) if seed % 2 else 150),
        "nms_threshold": float(rng.choice([0.3, 0.6])),
        "normalized": bool(rng.random() < 0.6),
        "background_label": int(rng.integers(-1, 2)),
    }
    cases = [detections(rng, 2, classes, count), detections(rng, 1, classes, count - seed // 4 * 31)]
    for case in cases:
        scores, passing = case["scores"], 500 if seed % 2 else 120
        case["scores"] = ((1 - (1 - scores) * classes * count / passing) * 100).round().clip(0) / 100
    dynamic = {"boxes": [0, 1], "scores": [0, 2]}
    report = harness.check(nms(**settings), *cases, dynamic=dynamic, nms="native", nms_candidates=200)
    assert node_types(report.folder)["TopK"] == 0


def test_counted_form_takes_scores_of_any_scale(harness):
    feeds = detections(np.random.default_rng(4), 1, 20, 500)
    even = feeds["scores"]
    outliers = np.where(even > 0.9997, even, 0.31 + even / 100)
    spreads = [0.5 + even / 100, even * 50 - 20, 1 - (1 - even) ** 1.5, outliers, np.sort(even, None)]
    cases = [feeds | {"scores": x.reshape(even.shape)} for x in spreads]
    report = harness.check(nms(nms_top_k=400), *cases, nms="native", nms_candidates=256)
    assert node_types(report.folder)["TopK"] == 0


def test_counted_form_with_a_limit_for_each_class_and_boxes_for_each(harness):
    rng = np.random.default_rng(9)
    scores = detections(rng, 1, 50, 30)["scores"][0] ** 20
    scores[:, 4] = rng.uniform(0.3, 1, 50)
    feeds = {"boxes": clustered_boxes(rng, 50, 30), "scores": scores, "rois_num": np.int32([35, 15])}
    report = harness.check(nms(nms_top_k=9, keep_top_k=40), feeds, nms="native", nms_candidates=150)
    assert node_types(report.folder)["TopK"] == 0


@pytest.mark.parametrize(
    ("length", "options", "option"),
    [
        (60, {}, None),
        (60, {"nms_rounds": 40}, "--nms-rounds"),
        (110, {}, "--nms-rounds"),
        (300, {}, "--nms-"),
    ],
)
def test_counted_form_settles_a_chain_or_flags_it(length, options, option, harness):
    feeds = chain(400)
    feeds["scores"][..., length:] = 0
    model = harness.save(nms(nms_top_k=-1, keep_top_k=100, nms_threshold=0.5), feeds)
    report = pipeline.convert(
        model, harness.folder(), target="rtx", engine=False, check=False, nms_candidates=128, **options
    )
    if option is None:
        assert_same(pipeline.run(report.folder, feeds).outputs, paddle_outputs(model, feeds))
    else:
        with pytest.raises(pipeline.LimitError, match=option):
            pipeline.run(report.folder, feeds)


def test_more_rows_than_one_top_k_takes(harness):
    feeds = detections(np.random.default_rng(4), 1, 80, 50)
    harness.check(
        nms(score_threshold=0.0, nms_top_k=-1, keep_top_k=-1, nms_threshold=0.95), feeds, nms_rounds=8
    )


@pytest.mark.parametrize("mode", ["auto", "native"])
def test_boxes_for_each_class_with_rois_num(mode, harness):
    rng = np.random.default_rng(5)

    def case(*counts):
        scores = detections(rng, 1, sum(counts), 4)["scores"][0]
        return {"boxes": clustered_boxes(rng, sum(counts), 4), "scores": scores, "rois_num": np.int32(counts)}

    dynamic = BATCH | {"rois_num": [0]}
    harness.check(nms(background_label=3, keep_top_k=10), case(12, 2, 9), case(14), dynamic=dynamic, nms=mode)


@pytest.mark.parametrize(
    ("kind", "threshold"), [("multiclass_nms", 0.3), ("multiclass_nms", 2.0), ("multiclass_nms2", 0.3)]
)
def test_older_ops(kind, threshold, harness):
    """Paddle 3 has no multiclass_nms2, so the program is saved with its successor.

    The first op gives [[-1]] for no rows.
    """

    def build(boxes, scores):
        outputs = {"Out": "float32", "Index": "int32", "NmsRoisNum": "int32"}
        attrs = USUAL | {"score_threshold": threshold}
        return legacy_op("multiclass_nms3", {"BBoxes": boxes, "Scores": scores}, outputs, **attrs)[:kept]

    kept, feeds = 1 + kind.endswith("2"), detections(np.random.default_rng(6), 2, 3, 20)
    model = harness.save(build, feeds, BATCH, legacy=True)
    expected = [x if len(x) else np.float32([[-1]]) for x in paddle_outputs(model, feeds)]
    with edited_program(model) as program:
        (op,) = (op for op in program.blocks[0].ops if op.type == "multiclass_nms3")
        op.type = kind
        for slot in [slot for slot in op.outputs if slot.parameter not in ("Out", "Index")[:kept]]:
            op.outputs.remove(slot)
    assert_same(paddle_outputs(model, feeds), expected)
    harness.check_model(model, feeds, expected=[expected])


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({}, None),
        ({"nms_top_k": -1, "keep_top_k": 40}, None),
        ({"nms_eta": 0.9}, None),
        ({"nms_eta": 0.9, "nms_threshold": 0.7}, "adaptive threshold"),
        ({"normalized": False}, "pixel boxes"),
        ({"nms_top_k": 5}, "cannot keep more rows"),
        ({"score_threshold": -1.0}, "below zero"),
    ],
)
def test_auto_takes_the_plugin_only_where_it_is_exact(changes, reason, harness):
    model = harness.save(nms(**changes), detections(np.random.default_rng(7), 1, 3, 24))
    report = pipeline.convert(model, harness.folder(), target="trt8.5", engine=False)
    assert node_types(report.folder)["BatchedNMSDynamic_TRT"] == (reason is None)
    assert (reason or "BatchedNMSDynamic_TRT") in notes(report, "note")


@pytest.mark.parametrize(
    ("mode", "plugin"),
    [
        ("batched", "BatchedNMSDynamic_TRT"),
        ("batched-static", "BatchedNMS_TRT"),
        ("efficient", "EfficientNMS_TRT"),
    ],
)
def test_forced_plugin(mode, plugin, harness):
    feeds = detections(np.random.default_rng(8), 3, 3, 24)
    model = harness.save(nms(nms_top_k=-1, background_label=1), feeds, BATCH)
    report = pipeline.convert(model, harness.folder(), target="trt8.5", inputs=feeds, nms=mode, engine=False)
    assert node_types(report.folder)[plugin] == 1
    assert not notes(report, "warning")
    cases = [feeds, {name: array[:1] for name, array in feeds.items()}]
    expected = [paddle_outputs(model, case) for case in cases]
    for case, wanted in zip(cases, expected):
        assert_same(pipeline.run(report.folder, case).outputs, wanted)
    harness.keep(report, cases, expected)

    model = harness.save(nms(normalized=False), feeds)
    report = pipeline.convert(model, harness.folder(), target="trt8.5", nms=mode, engine=False, check=False)
    assert "pixel boxes" in notes(report, "warning")
    with pytest.raises(pipeline.NotConvertibleError, match=f"rtx has no {plugin}"):
        pipeline.convert(model, harness.folder(), target="rtx", nms=mode)


@pytest.mark.parametrize(("option", "low"), [("nms_rounds", 10), ("nms_candidates", 50)])
def test_an_input_past_a_bound_is_flagged(option, low, harness):
    feeds = chain(120)
    model = harness.save(nms(nms_top_k=-1, keep_top_k=100, nms_threshold=0.5), feeds)
    roomy = {"nms_rounds": 120, "nms_candidates": 120}
    report = pipeline.convert(
        model, harness.folder(), target="rtx", engine=False, check=False, **roomy | {option: low}
    )
    with pytest.raises(pipeline.LimitError, match="--" + option.replace("_", "-")):
        pipeline.run(report.folder, feeds)
    harness.check_model(model, feeds, nms="native", engine=False, **roomy)


def test_polygons_are_declined(harness):
    feeds = {"boxes": np.zeros((1, 5, 8), np.float32), "scores": np.zeros((1, 2, 5), np.float32)}
    with pytest.raises(pipeline.NotConvertibleError, match=r"multiclass_nms3\.0: .*8 coordinates"):
        pipeline.convert(harness.save(nms(), feeds), harness.folder(), target="rtx")
