"""The CPU reference of every plugin, by its name. Each follows the plugin, also where Paddle differs."""

from collections.abc import Callable

import numpy as np

from . import batched_nms, efficient_nms

REFERENCES: dict[str, Callable[..., list[np.ndarray]]] = {
    batched_nms.DYNAMIC: batched_nms.dynamic_reference,
    batched_nms.STATIC: batched_nms.static_reference,
    efficient_nms.NAME: efficient_nms.reference,
}
