"""Save a small PP-YOLOE-style detector with random weights, and two inputs for it.

Usage: python examples/make_detector.py FOLDER [SEED]
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec

SIZE, STRIDE, CLASSES = 128, 8, 4


class Detector(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.backbone = nn.Sequential(*(block(a, b) for a, b in ((3, 16), (16, 32), (32, 32))))
        self.class_head = nn.Conv2D(32, CLASSES, 1, bias_attr=nn.initializer.Constant(-2))
        self.class_head.weight.set_value(self.class_head.weight / 2)  # or the best scores all lie near 1
        self.box_head = nn.Conv2D(32, 4, 1)

    def forward(
        self, image: paddle.Tensor, scale_factor: paddle.Tensor
    ) -> tuple[paddle.Tensor, paddle.Tensor]:
        features = self.backbone(image)
        scores = nn.functional.sigmoid(self.class_head(features)).flatten(2)
        reach = nn.functional.softplus(self.box_head(features)).flatten(2).transpose([0, 2, 1]) * 3 * STRIDE
        steps = (paddle.arange(SIZE // STRIDE, dtype="float32") + 0.5) * STRIDE
        centres = paddle.stack(paddle.meshgrid(steps, steps)[::-1], axis=-1).reshape([-1, 2])
        boxes = paddle.concat([centres - reach[..., :2], centres + reach[..., 2:]], axis=-1)
        boxes = boxes / paddle.tile(scale_factor.flip([1]), [1, 2]).unsqueeze(1)
        # score_threshold, nms_top_k, keep_top_k, nms_threshold, normalized, nms_eta, background_label
        rows, _, counts = paddle._C_ops.multiclass_nms3(boxes, scores, None, 0.3, 200, 50, 0.5, True, 1.0, -1)
        return rows, counts


def block(inputs: int, outputs: int) -> nn.Layer:
    return nn.Sequential(nn.Conv2D(inputs, outputs, 3, 2, 1), nn.BatchNorm2D(outputs), nn.Silu())


def save(folder: Path, seed: int = 0) -> None:
    paddle.seed(seed)
    detector = Detector()
    detector.eval()
    specs = [InputSpec([None, 3, SIZE, SIZE], name="image"), InputSpec([None, 2], name="scale_factor")]
    paddle.jit.save(paddle.jit.to_static(detector, specs, full_graph=True), str(folder / "model"))
    image = np.random.default_rng(0).standard_normal((2, 3, SIZE, SIZE), np.float32) * 2
    np.savez(folder / "inputs.npz", image=image, scale_factor=np.float32([[1, 1], [0.5, 0.25]]))


if __name__ == "__main__":
    save(Path(sys.argv[1]), *map(int, sys.argv[2:]))
