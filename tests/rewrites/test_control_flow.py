import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.programs import legacy_op, paddle_module, randn

paddle = paddle_module()
nn = paddle.static.nn


def total_of(x):
    """paddle.sum no longer builds legacy programs."""
    if isinstance(x, paddle.pir.Value):
        return paddle.sum(x)
    return legacy_op("reduce_sum", {"X": x}, {"Out": "float32"}, reduce_all=True)[0]


def per_image(x):
    """As two-stage detectors do: a loop over the batch that appends to a tensor array."""
    rows, count = paddle.tensor.create_array("float32"), paddle.shape(x)[0].astype("int64")

    def body(i, total):
        paddle.tensor.array_write(x[i] * (i.astype("float32") + 1), paddle.tensor.array_length(rows), rows)
        return i + 1, total + total_of(x[i])

    _, total = nn.while_loop(lambda i, total: i < count, body, [paddle.zeros([], "int64"), paddle.zeros([])])
    return paddle.tensor.manipulation.tensor_array_to_tensor(rows, axis=0)[0], total


@pytest.mark.parametrize("legacy", [False, True])
def test_a_loop_over_the_batch_is_unrolled_for_one_size(legacy, harness):
    report = harness.check(per_image, {"x": randn(3, 2, 4)}, dynamic={"x": [0]}, legacy=legacy)
    assert report.inputs[0].min == report.inputs[0].max == (3, 2, 4)
    assert "one batch size" in report.remarks[0]


def test_a_range_of_batches_for_such_a_loop_is_refused(harness):
    model = harness.save(per_image, {"x": randn(3, 2, 4)}, {"x": [0]})
    with pytest.raises(pipeline.NotConvertibleError, match=r"while\.0: .*one size in --shape"):
        pipeline.convert(model, harness.folder(), target="rtx", shapes={"x": "1x2x4:2x2x4:3x2x4"})


def test_a_loop_that_depends_on_values_is_named(harness):
    model = harness.save(
        lambda x: nn.while_loop(lambda y: y.sum() < 100, lambda y: [y * y + 2], [x * 1]), {"x": randn(3)}
    )
    with pytest.raises(pipeline.NotConvertibleError, match=r"while\.0: .*inputs' elements"):
        pipeline.convert(model, harness.folder(), target="rtx")


def test_branches_on_values_and_on_shapes(harness):
    def build(x):
        return [
            nn.cond(total_of(x) > 0, lambda: x * 2, lambda: paddle.exp(x)),
            nn.cond(total_of(x) > 0, lambda: x[:2] + 1, lambda: paddle.concat([x, x])),
            nn.cond(paddle.shape(x)[1] > 2, lambda: x + 1, lambda: x - 1),
        ]

    harness.check(build, {"x": abs(randn(3, 4))}, {"x": -abs(randn(3, 4))}, dynamic={"x": [0]})


def test_a_write_inside_a_branch_reaches_later_readers(harness):
    def build(x, flag):
        y = x * 2

        def write():
            paddle._C_ops.set_value_(y, [0], [1], [1], [0], [], [], [1], [9.0])
            return x + 1

        return nn.cond(flag > 0, write, lambda: x - 1), y + 1

    harness.check(build, *({"x": randn(3, 2), "flag": np.float32([n])} for n in (1, -1)))


def written_at(places, x):
    array = paddle.tensor.create_array("float32")
    for n in places:
        array = paddle.tensor.array_write(x * (n + 1), paddle.full([1], n, "int64"), array)
    return array


def test_a_tensor_array_may_be_filled_in_any_order(harness):
    def build(x):
        array, joined = written_at([2, 0, 1], x), paddle.tensor.manipulation.tensor_array_to_tensor
        first = paddle.tensor.array_read(array, paddle.full([1], 0, "int64"))
        return first, *joined(array, 1, use_stack=True), *joined(array, 1)

    harness.check(build, {"x": randn(2, 4)})


def test_reading_an_empty_place_of_a_tensor_array_is_named(harness):
    def build(x):
        return paddle.tensor.array_read(written_at([2], x), paddle.full([1], 1, "int64"))

    with pytest.raises(pipeline.NotConvertibleError, match="nothing was written at place 1"):
        pipeline.convert(harness.save(build, {"x": randn(2, 4)}), harness.folder(), target="rtx")


def test_nested_loops_share_one_limit(harness, monkeypatch):
    def repeat(x, step):
        start = [paddle.zeros([], "int64"), x * 1]
        return nn.while_loop(lambda i, y: i < 6, lambda i, y: [i + 1, step(y)], start)[1]

    model = harness.save(lambda x: repeat(x, lambda y: repeat(y, paddle.sin)), {"x": randn(3)})
    harness.check_model(model, {"x": randn(3)}, engine=False)
    monkeypatch.setattr("paddle2trt.rewrites.control.loops.MAX_TURNS_IN_ALL", 30)
    with pytest.raises(pipeline.NotConvertibleError, match="over 30 times in all"):
        pipeline.convert(model, harness.folder(), target="rtx")


def test_folded_constants_have_a_limit(harness, monkeypatch):
    model = harness.save(lambda x: x + paddle.arange(5000, dtype="float32").sin(), {"x": randn(1)})
    monkeypatch.setattr("paddle2trt.rewrites.core.emitter.MAX_FOLDED_BYTES", 10_000)
    with pytest.raises(pipeline.BadInputError, match="its constants pass"):
        pipeline.convert(model, harness.folder(), target="rtx")
