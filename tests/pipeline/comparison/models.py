"""A small classifier, and a wrong rewrite for it."""

from paddle2trt.rewrites import Rewrite
from tests.support.programs import paddle_module, randn, save_model, weight

FEEDS = {"image": randn(2, 3, 16, 16)}

WRONG_GELU = Rewrite(
    "quick_gelu", ("paddle::gelu",), lambda b, op: op.inputs[0] * b.op("Sigmoid", op.inputs[0]), "x·σ(x)"
)


def save_classifier(folder, gain=1.0):
    def build(image):
        functional = paddle_module().nn.functional
        x = functional.conv2d(image, weight(randn(8, 3, 3, 3) * gain / 4), weight(randn(8)), padding=1)
        x = functional.conv2d(functional.gelu(x), weight(randn(8, 8, 3, 3) / 8), padding=1)
        return functional.leaky_relu(x, 0.1).mean([2, 3]) @ weight(randn(8, 5))

    return save_model(folder, build, FEEDS, {"image": [0]})
