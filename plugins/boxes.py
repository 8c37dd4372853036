"""Box arithmetic that the NMS plugins' references share."""

import numpy as np


def upright(boxes: np.ndarray) -> np.ndarray:
    """Both plugins put a box's corners in order before they measure it."""
    low, high = boxes[..., :2], boxes[..., 2:]
    return np.concatenate([np.minimum(low, high), np.maximum(low, high)], axis=-1)


def area(boxes: np.ndarray, border: float = 0) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0] + border) * (boxes[..., 3] - boxes[..., 1] + border)


def intersect(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The corners of each intersection. They are out of order where two boxes are apart."""
    return np.concatenate([np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:])], axis=1)
