"""These tests need a GPU that runs engines, and no Paddle. docs/development.md says how to run them."""

import os

import pytest

from paddle2trt.pipeline.engine import machine


@pytest.fixture(autouse=True)
def target():
    found = machine.default_target()
    if obstacle := machine.why_cannot_run(found):
        pytest.skip(obstacle)
    return found


@pytest.fixture
def tactics():
    """For a machine that lacks cuDNN: PADDLE2TRT_TEST_TACTICS=edge_mask_convolutions."""
    return (
        os.environ["PADDLE2TRT_TEST_TACTICS"].split(",") if "PADDLE2TRT_TEST_TACTICS" in os.environ else None
    )
