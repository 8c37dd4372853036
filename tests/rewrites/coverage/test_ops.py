"""Each case agrees with Paddle, and builds an engine."""

import numpy as np
import pytest

from tests.support.programs import paddle_module

from .cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_op(name, harness):
    harness.check_model(CASES[name].save(harness), *CASES[name].feeds)


def test_unsigned_integers_sort_downwards(harness):
    feeds = {"x": np.array([3, 0, 200, 7], np.uint8)}
    harness.check(lambda x: paddle_module().argsort(x, descending=True), feeds, engine=False)
