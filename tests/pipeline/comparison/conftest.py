import pytest

from paddle2trt import pipeline
from tests.pipeline.comparison.models import FEEDS, save_classifier


@pytest.fixture(scope="session")
def classifier(tmp_path_factory):
    return save_classifier(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="session")
def converted_classifier(classifier, tmp_path_factory):
    return pipeline.convert(
        classifier, tmp_path_factory.mktemp("out"), target="rtx", inputs=FEEDS, engine=False
    ).folder


@pytest.fixture(scope="session")
def converted_detector(detector, tmp_path_factory):
    folder, inputs = tmp_path_factory.mktemp("out"), detector / "inputs.npz"
    return pipeline.convert(detector, folder, target="rtx", inputs=inputs, engine=False).folder
