import pytest

from paddle2trt.pipeline.engine.pins import ends_in

PINNED = {"nms.0/Where~9", "decode.0/Mul"}


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("{ForeignNode[constant~9 + (Unnamed Layer* 1) [Shuffle]...nms.0/Where~9]}", True),
        ("{ForeignNode[flatten.0/Reshape + decode.0/Mul...softmax.2/Softmax]}", True),
        ("{ForeignNode[decode.0/Mul]}", True),
        ("{ForeignNode[constant~9...nms.0/Where~91]}", False),
        ("conv2d.0/Conv + decode.0/Mul", False),
    ],
)
def test_a_region_is_known_by_its_first_and_last_layers(layer, expected):
    assert ends_in(layer, PINNED) is expected
