"""set_value, slice and strided_slice."""

import numpy as np
import pytest

from tests.support.harness import node_types
from tests.support.programs import edited_program, legacy_op, paddle_module, randn

paddle = paddle_module()
setitem = paddle.static.setitem
OPEN = {"x": [0, 1, 2]}
FAR = 2**31 - 1


def draw_bounds(rng, shapes, axes):
    """A start, end and step for each axis that leave something to take at every shape."""
    bounds = []
    for axis in axes:
        while True:
            start, end = (int(rng.choice([*range(-9, 10), FAR, -FAR])) for _ in range(2))
            step = int(rng.choice([1, 1, 2, 3, -1, -2]))
            if all(range(shape[axis])[start:end:step] for shape in shapes):
                bounds.append((start, end, step))
                break
    return [list(column) for column in zip(*bounds)]


def draw_case(seed):
    rng = np.random.default_rng(seed)
    shapes = [(4, 6, 7), (2, 8, 5)][: 1 + seed % 2]
    return rng, shapes, [{"x": randn(*shape)} for shape in shapes]


@pytest.mark.parametrize("seed", range(6))
def test_strided_slice_drawn(seed, harness):
    rng, shapes, cases = draw_case(seed)
    choices = [sorted(rng.choice(3, rng.integers(1, 4), replace=False).tolist()) for _ in range(6)]
    cuts = [(axes, *draw_bounds(rng, shapes, axes)) for axes in choices]
    harness.check(lambda x: [paddle.strided_slice(x, *cut) for cut in cuts], *cases, dynamic=OPEN)


@pytest.mark.parametrize("seed", range(8))
def test_set_value_drawn(seed, harness):
    rng, shapes, cases = draw_case(seed)

    def write(x):
        axes = sorted(rng.choice(3, rng.integers(1, 4), replace=False).tolist())
        starts, ends, steps = draw_bounds(rng, shapes, axes)
        if rng.random() < 0.3:
            return paddle._C_ops.set_value(x, starts, ends, steps, axes, [], [], [1], [2.5])
        index = tuple(slice(*bounds) for bounds in zip(starts, ends, steps))
        regions = [
            [len(range(n)[dict(zip(axes, index)).get(a, slice(None))]) for a, n in enumerate(s)]
            for s in shapes
        ]
        shape = [sizes[0] if len(set(sizes)) == 1 and rng.random() < 0.8 else 1 for sizes in zip(*regions)]
        value = paddle.assign(randn(*shape[rng.integers(2) :], seed=seed))
        return paddle._C_ops.set_value_with_tensor(x, value, starts, ends, steps, axes, [], [])

    harness.check(lambda x: [write(x) for _ in range(5)], *cases, dynamic=OPEN)


def test_a_value_for_each_sample_fixes_the_batch(harness):
    def build(x):
        value = paddle.assign(randn(4, 3))
        return paddle._C_ops.set_value_with_tensor(x, value, [0], [6], [2], [1], [], [])

    (x,) = harness.check(build, {"x": randn(4, 6)}, dynamic={"x": [0]}).inputs
    assert x.min == x.max == (4, 6)


def test_set_value_with_unit_steps_is_slices_and_concats(harness):
    def build(x, v):
        return setitem(setitem(x * 2, np.s_[:, 1:3, -2:], v), np.s_[1, :, 0], -1.0)

    report = harness.check(build, {"x": randn(3, 5, 6), "v": randn(2, 2)})
    assert node_types(report.folder).keys() <= {"Mul", "Slice", "Concat", "Expand", "Unsqueeze", "Identity"}


def test_indexing_with_new_and_dropped_axes(harness):
    def build(x, v):
        first = setitem(x + 1, np.s_[None, :, 2, ::2], v[None])
        second = setitem(x + 2, np.s_[-1, ..., None], 4.0)
        return first, second, x[-1, None, 1:], x[:, -2, 3], x[0, 0, 0], x[::-1, :, -1]

    cases = [{"x": randn(n, 5, 6), "v": randn(n, 3)} for n in (3, 2)]
    harness.check(build, *cases, dynamic={"x": [0], "v": [0]})


def test_later_readers_see_a_write_under_every_name(harness):
    def build(x):
        y = x * 2
        before = y + 1
        alias = paddle._C_ops.share_data_(y)
        paddle._C_ops.set_value_(alias, [1], [3], [1], [1], [], [], [1], [9.0])
        return before, y + 1, alias * 3

    harness.check(build, {"x": randn(2, 5)})


def test_bounds_from_inputs_vary_from_run_to_run(harness):
    def build(x, start, end, step):
        y = x * 2
        taken = paddle.strided_slice(x, [1, 2], start, end, step)
        written = paddle._C_ops.set_value(y, start, end, step, [1, 2], [], [], [1], [7.0])
        return taken, written, taken.sum(axis=[1, 2]), x[:, start[0]], x[:, : end[0]]

    bounds = [([1, 6], [6, 1], [2, -2]), ([-1, 0], [-FAR, 99], [-1, 3]), ([0, -3], [7, FAR], [1, 1])]
    cases = [{"x": randn(2, 7, 8), **dict(zip(("start", "end", "step"), np.array(each)))} for each in bounds]
    harness.check(build, *cases)


def test_a_value_whose_length_comes_from_inputs(harness):
    def build(x, source, n):
        return setitem(x * 2, np.s_[:, 1 : n + 1], source[:, :n])

    harness.check(build, *({"x": randn(2, 7), "source": randn(2, 5), "n": np.array(n)} for n in (2, 5)))


def test_legacy_reversed_slices_mean_what_paddle_2_computed(harness):
    """The expected values are Paddle 2.6's: an end of -1 reaches element 0, and one below -size does not."""

    def build(x, ends):
        def cut(**more):
            attrs = {
                "axes": [1],
                "starts": [FAR],
                "strides": [-1],
                "infer_flags": [1],
                "ends": more.pop("ends", []),
            }
            return legacy_op("strided_slice", {"Input": x, **more}, {"Out": "float32"}, **attrs)[0]

        return cut(ends=[-1]), cut(ends=[-20]), cut(EndsTensor=ends)

    cases = [{"x": randn(2, n), "ends": np.int32([end])} for n, end in ((5, -1), (7, -30))]
    model = harness.save(build, cases[0], {"x": [1]}, legacy=True)
    with edited_program(model) as program:
        program.version.version = 2_006_002
    (a, _), (b, _) = (case.values() for case in cases)
    expected = [[a[:, ::-1], a[:, :0:-1], a[:, ::-1]], [b[:, ::-1], b[:, :0:-1], b[:, :0:-1]]]
    harness.check_model(model, *cases, expected=expected)
