from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.harness import Harness  # noqa: E402


def pytest_addoption(parser):
    parser.addoption(
        "--save-folders",
        type=Path,
        metavar="DIR",
        help="keep each converted trt8.5 case there, for tests/gpu on a machine without Paddle",
    )
    parser.addoption("--folders", type=Path, metavar="DIR", help="the converted folders that tests/gpu builds and runs")


@pytest.fixture
def harness(tmp_path, request):
    return Harness(tmp_path, request.node.nodeid, request.config.getoption("--save-folders"))
