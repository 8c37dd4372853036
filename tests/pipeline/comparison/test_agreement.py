import numpy as np
import pytest

from paddle2trt.pipeline import BadInputError
from paddle2trt.pipeline.agreement import FP16, FP32, judge_outputs, remarks_on
from paddle2trt.pipeline.comparison.tolerances import per_output
from paddle2trt.pipeline.report import CutOffs

CUT_OFFS = CutOffs(score_threshold=0.3, keep_top_k=100)


def rows(count, seed=0):
    rng = np.random.default_rng(seed)
    corners = rng.uniform(0, 500, (count, 2))
    return np.float32(np.c_[rng.integers(0, 4, count), rng.uniform(0.4, 1, count), corners, corners + 40])


def judge(want, got, tolerance=FP32):
    expected, actual = ([np.vstack(images), np.int32([*map(len, images)])] for images in (want, got))
    return judge_outputs(expected, actual, [tolerance] * 2, CUT_OFFS)[0]


def test_the_order_of_rows_does_not_matter():
    first, second = rows(20), rows(30, 1)
    verdict = judge([first, second], [first[::-1], np.roll(second, 7, axis=0)])
    assert verdict.agrees
    assert [image.matched for image in verdict.images] == [20, 30]


def test_rows_match_only_within_their_image():
    assert not judge([rows(20), rows(20, 1)], [rows(20, 1), rows(20)])


def test_missing_and_extra_rows_and_the_worst_errors():
    want = rows(20)
    got = np.vstack([want[3:], rows(2, 5)])
    got[0, 1:3] += [5e-4, 0.05]
    (image,) = (verdict := judge([want], [got])).images
    assert (verdict.agrees, image.matched, image.missing, image.extra) == (False, 17, [0, 1, 2], [17, 18])
    assert (image.box_error, image.score_error) == pytest.approx((0.05, 5e-4), rel=0.01)


@pytest.mark.parametrize(("tolerance", "score"), [(FP32, 0.3002), (FP16, 0.31)])
def test_rows_at_the_cut_off_are_no_fault(tolerance, score):
    want = rows(20)
    want[:3, 1] = score
    (image,) = judge([want], [want[3:]], tolerance).images
    assert (image.agrees, image.at_cut_off, image.missing) == (True, 3, [])


def test_low_scores_do_not_excuse_wrong_boxes():
    want = rows(20)
    want[:, 1] = 0.3002
    assert not judge([want], [want + np.float32([0, 0, 9, 9, 9, 9])])


def test_a_nan_in_one_row_is_a_fault():
    got = rows(20)
    got[4, 3] = np.nan
    assert not judge([rows(20)], [got])


def test_measures_of_a_tensor():
    want, got = np.float32([[4, 0], [0, 3]]), np.float32([[4, 0], [3, 0]])
    (verdict,) = judge_outputs([want], [got], [FP32])
    assert not verdict
    assert (verdict.absolute_error, verdict.relative_error, verdict.top1) == (3, 0.75, 0.5)
    assert verdict.cosine == pytest.approx(16 / 25)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_values_never_pass_unnoticed(bad):
    good, spoiled = np.float32([1, 2]), np.float32([1, bad])
    assert not judge_outputs([good], [spoiled], [FP32])[0]
    assert not judge_outputs([spoiled], [good], [FP32])[0]
    assert "NaN or infinity" in remarks_on(judge_outputs([spoiled], [spoiled], [FP32]))[0]


def test_the_more_exact_tolerance_wins():
    first, second = per_output(FP32, 2, {"out1.box": 3, "out1": 0.5, "error": 0.1, "box": 1})
    assert (first.error, first.detections.box, second.error, second.detections.box) == (0.1, 1, 0.5, 3)


@pytest.mark.parametrize("changes", [{"out2": 1}, {"out0.size": 1}, {"out0": -1}, {"box": float("nan")}])
def test_a_bad_tolerance(changes):
    with pytest.raises(BadInputError, match="--tolerance"):
        per_output(FP32, 2, changes)
