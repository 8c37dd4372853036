import pytest

from tests.support.harness import node_types
from tests.support.programs import paddle_module, randn, weight

F = paddle_module().nn.functional


def embedding(channels=3, window=(8, 9), bias=True, **settings):
    settings.setdefault("stride", window)
    return lambda x: F.conv2d(
        x, weight(randn(5, channels, *window)), weight(randn(5)) if bias else None, **settings
    )


@pytest.mark.parametrize(("size", "bias"), [((16, 27), True), ((19, 20), False)])
def test_patches_become_a_product(size, bias, harness):
    cases = [{"x": randn(batch, 3, *size)} for batch in (2, 1)]
    report = harness.check(embedding(bias=bias), *cases, dynamic={"x": [0]})
    assert "Conv" not in node_types(report.folder)


@pytest.mark.parametrize(
    "changes", [{"stride": 2}, {"padding": 1}, {"dilation": 2}, {"channels": 8}, {"window": (4, 4)}]
)
def test_other_convolutions_stay(changes, harness):
    feeds = {"x": randn(1, changes.get("channels", 3), 20, 20)}
    assert "Conv" in node_types(harness.check(embedding(**changes), feeds).folder)


def test_a_dynamic_image_keeps_its_convolution(harness):
    cases = [{"x": randn(1, 3, 8, width)} for width in (18, 27)]
    report = harness.check(embedding(), *cases, dynamic={"x": [3]})
    assert "Conv" in node_types(report.folder)


def test_the_convolution_stays_on_request(harness):
    report = harness.check(embedding(), {"x": randn(1, 3, 8, 18)}, forms={"patch_embedding": "convolution"})
    assert "Conv" in node_types(report.folder)
