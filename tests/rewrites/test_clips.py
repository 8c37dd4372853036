"""Temporal shifts, folded into the convolutions after them."""

import numpy as np
import pytest

from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn, weight

paddle = paddle_module()
F = paddle.nn.functional


def conv(x, channels, size, seed, **attrs):
    filters = randn(channels, x.shape[1] // attrs.get("groups", 1), size, size, seed=seed) / 4
    return F.conv2d(x, weight(filters), weight(randn(channels, seed=seed)), padding=size // 2, **attrs)


@pytest.mark.parametrize("seed", range(4))
def test_residual_blocks_keep_one_layout(seed, harness):
    rng = np.random.default_rng(seed)
    frames, ratio, size = int(rng.integers(1, 5)), float(rng.choice([0.125, 0.3])), [1, 3][seed % 2]

    def build(x):
        inner = F.relu(conv(F.temporal_shift(x, frames, ratio), 4, size, 0))
        x = F.relu(conv(inner, 10, 3, 1, stride=2) + conv(x, 10, 1, 2, stride=2))
        x = F.avg_pool2d(F.max_pool2d(x, 3, 1, 1), 2, 1) * weight(randn(10, 1, 1))
        return F.hardswish(conv(F.temporal_shift(x, frames, ratio), 10, size, 3) + x)

    cases = [{"x": randn(2 * frames, 8, 6, 6)}, {"x": randn(frames, 8, 6 + seed // 2, 6)}]
    found = node_types(harness.check(build, *cases, dynamic={"x": [0, 2]}).folder)
    assert (found["Slice"], found["Transpose"], found["Conv"]) == (0, 2, 4)


def test_other_readers_get_frames(harness):
    def build(x):
        shifted = F.temporal_shift(x, 3)
        y = F.relu(conv(shifted, 4, 1, 0))
        gate = F.sigmoid(conv(F.adaptive_avg_pool2d(y, 1), 4, 1, 1))
        return shifted, y * gate, y + x[:1, :4], paddle.concat([y, F.relu(conv(y, 4, 3, 2, groups=4))], 1)

    harness.check(build, {"x": randn(6, 8, 4, 4)}, {"x": randn(3, 8, 4, 4)}, dynamic={"x": [0]})


@pytest.mark.parametrize(("groups", "form"), [(8, "convolution"), (1, "slices")])
def test_slices_stay_before_a_grouped_convolution_and_on_request(groups, form, harness):
    report = harness.check(
        lambda x: F.relu(conv(F.temporal_shift(x, 2), 8, 3, 0, groups=groups)),
        {"x": randn(4, 8, 4, 4)},
        forms={"temporal_shift": form},
    )
    assert node_types(report.folder)["Transpose"] == 0
