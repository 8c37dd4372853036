"""Inputs for the check, for users who give none."""

from collections.abc import Sequence

import numpy as np

from .report import InputRange


def generate_feeds(inputs: Sequence[InputRange], seed: int = 0, vocabulary: int = 2) -> dict[str, np.ndarray]:
    """Seeded values at each input's optimal shape. Inputs that describe the image get true values.

    Token ids stay below `vocabulary`.
    """
    rng = np.random.default_rng(seed)
    image = max((x.opt for x in inputs if len(x.opt) == 4), key=np.prod, default=(1, 3, 640, 640))
    size = image[1:3] if image[3] <= 4 < image[1] else image[2:]
    feeds = {}
    values: np.ndarray
    for x in inputs:
        if "scale_factor" in x.name or "mask" in x.name:
            values = np.ones(x.opt)
        elif x.name in ("im_shape", "im_size", "img_size", "im_info") and x.opt[-1:] in ((2,), (3,)):
            values = np.broadcast_to([*size, 1][: x.opt[-1]], x.opt)
        elif x.name in ("position_ids", "pos_ids") and x.opt:
            values = np.broadcast_to(np.arange(x.opt[-1]), x.opt)
        elif x.name in ("input_ids", "token_ids", "src_ids") and vocabulary > 2:
            values = rng.integers(1, vocabulary, x.opt)  # 0 is padding, and is masked out
        elif x.dtype == "uint8":
            values = rng.integers(0, 256, x.opt)
        elif np.dtype(x.dtype).kind in "bi":
            values = rng.integers(0, 2, x.opt)  # 0 and 1 are valid ids in every table
        else:
            values = rng.standard_normal(x.opt, np.float32)
        feeds[x.name] = np.array(values, x.dtype)
    return feeds
