"""Seeded boxes and scores that overlap as a detector's do."""

import numpy as np


def clustered_boxes(rng, *shape, size=100.0):
    centres = rng.uniform(0.2, 0.8, (6, 2))[rng.integers(6, size=shape)] + rng.normal(0, 0.04, (*shape, 2))
    half = rng.uniform(0.05, 0.15, (*shape, 2))
    return (np.concatenate([centres - half, centres + half], axis=-1) * size).astype(np.float32)


def detections(rng, batch, classes, count, size=100.0):
    """No two scores are equal, so that their order is no matter of taste."""
    scores = rng.permutation(batch * classes * count).reshape(batch, classes, count) + 0.5
    return {
        "boxes": clustered_boxes(rng, batch, count, size=size),
        "scores": (scores / scores.size).astype(np.float32),
    }


def chain(count):
    """Each box suppresses the next one only."""
    left = np.arange(count, dtype=np.float32) * 3
    boxes = np.stack([left, left * 0, left + 10, left * 0 + 10], axis=-1)
    return {"boxes": boxes[None], "scores": np.linspace(0.9, 0.5, count, dtype=np.float32)[None, None]}
