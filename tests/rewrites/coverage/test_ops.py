"""Each case agrees with Paddle, and builds an engine."""

import numpy as np
import pytest

from paddle2trt.pipeline.onnx_files import read_graph
from tests.support.programs import paddle_module

from .cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_op(name, harness):
    harness.check_model(CASES[name].save(harness), *CASES[name].feeds)


def test_unsigned_integers_sort_downwards(harness):
    feeds = {"x": np.array([3, 0, 200, 7], np.uint8)}
    harness.check(lambda x: paddle_module().argsort(x, descending=True), feeds)


def test_an_image_of_bytes_is_moved_in_floats(harness):
    def build(image):
        planes = image.transpose([0, 3, 1, 2])[:, :, 1:]
        return [planes.astype("float32") / 255, planes, image.reshape([-1]).astype("int32")]

    report = harness.check(
        build, {"image": np.random.default_rng(0).integers(0, 256, (2, 4, 5, 3), np.uint8)}
    )
    graph = read_graph(report.folder / "model.onnx")
    inner = {name for name, x in graph.tensors().items() if x.dtype == np.uint8 and x.inputs and x.outputs}
    assert not inner


def test_extremes_of_integers_that_differ_in_their_low_bits(harness):
    near = np.array([0, 2**16, -(2**16), 2**24, 2**31 - 4, 4 - 2**31])[:, None] + [1, -3, 3, 0, -1]
    harness.check(lambda x: [x.max(1), x.min(1), x.max(), x.min(0, True)], {"x": near.astype(np.int32)})
