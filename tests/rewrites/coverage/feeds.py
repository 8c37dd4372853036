"""A case is a function from feeds to fetches. The names of its arguments choose its feeds from `_pool`."""

import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.support.programs import randn


def _integers(low, high, *shape, dtype=np.int64):
    return np.random.default_rng([high, *shape]).integers(low, high, shape).astype(dtype)


def _pool(n, h, w):
    special = randn(n, 4, w)
    special.flat[1:7] = np.nan, np.inf, -np.inf, 0, np.nan, 3e38
    return {
        "x": randn(n, 4, w) * 3,
        "y": randn(4, 1) * 2,
        "z": randn(n, w, 3),
        "v": randn(w),
        "matrix": randn(h, w),
        "s": np.array(0.7 * n - 3, np.float32),
        "unit": np.tanh(randn(n, 4, w)) * np.float32(0.99),
        "halves": _integers(-9, 10, n, 4, w, dtype=np.float32) / 2,
        "special": special,
        "long": randn(n, 200 * w),
        "i": _integers(-20, 21, n, 4, w, dtype=np.int32),
        "j": np.array([3, -3, 7, -1, 2, -5, 4, 9][:w], np.int32),
        "k": _integers(-9, 9, n, 4, w),
        "m": np.array([[2], [-3], [5], [-7]], np.int64),
        "big": _integers(-(2**30), 2**30, n, 4, w),
        "count": np.array(n, np.int64),
        "p": randn(n, 4, w, seed=1) > 0,
        "q": randn(4, w, seed=2) > -0.5,
        "rows": np.array([3, 0, 3, 1][: n + 1], np.int64),
        "distinct": np.array([2, -1, 0, 1][: n + 1], np.int64),
        "ids": _integers(0, 4, n, 4, w),
        "image": randn(n, 4, 2 * h, 2 * w),
        "odd": randn(n, 4, h + 2, w + 2),
        "last": randn(n, 2 * h, 2 * w, 4),
        "volume": randn(n, 4, 4, h, w),
        "grid": randn(n, 3, w, 2) * np.float32(0.8),
        "theta": randn(n, 2, 3),
        "steps": randn(n, w, 4),
    }


class Case(NamedTuple):
    build: Callable
    fixed: bool = False
    """One set of shapes. Otherwise one engine serves two, and each axis that differs is dynamic."""
    legacy: bool = False

    @property
    def feeds(self):
        pools = [_pool(2, 4, 5), _pool(3, 5, 8)][: 1 if self.fixed else 2]
        return [{name: pool[name] for name in inspect.signature(self.build).parameters} for pool in pools]

    def save(self, harness):
        first, last = self.feeds[0], self.feeds[-1]
        dynamic = {
            name: np.flatnonzero(np.subtract(x.shape, last[name].shape)).tolist() for name, x in first.items()
        }
        return harness.save(self.build, first, dynamic, self.legacy)
