"""The one-op models of the corpus, against the outputs that Paddle gave when they were made."""

import numpy as np
import pytest

from tests.support.harness import shared_cases


@pytest.mark.parametrize("case", shared_cases("ops"))
def test_op_case(case, harness):
    feeds, expected = dict(np.load(case / "inputs.npz")), [list(np.load(case / "expected.npz").values())]
    harness.check_model(case, feeds, expected=expected)
    if case.name.startswith("multiclass_nms"):
        harness.check_model(case, feeds, expected=expected, nms="native", engine=False)
