import os
from pathlib import Path

import pytest

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # A test may load ONNX Runtime before the pipeline.
pytest.register_assert_rewrite("tests.support")

from tests.support.harness import Harness  # noqa: E402
from tests.support.programs import save_detector  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--save-folders",
        type=Path,
        metavar="DIR",
        help="keep each converted trt8.5 case there, for tests/gpu on a machine without Paddle",
    )
    parser.addoption(
        "--folders", type=Path, metavar="DIR", help="the converted folders that tests/gpu builds and runs"
    )


@pytest.fixture
def harness(tmp_path, request):
    return Harness(tmp_path, request.node.nodeid, request.config.getoption("--save-folders"))


@pytest.fixture(scope="session")
def detector(tmp_path_factory):
    """The README's example. Tests must not change the folder."""
    return save_detector(tmp_path_factory.mktemp("detector"))
