"""Each case agrees with Paddle, and builds an engine."""

import pytest

from .cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_op(name, harness):
    harness.check_model(CASES[name].save(harness), *CASES[name].feeds)
