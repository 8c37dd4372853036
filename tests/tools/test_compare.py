import json

import numpy as np
import pytest

from paddle2trt import pipeline
from paddle2trt.tools.cli import main
from tests.pipeline.comparison.models import FEEDS, save_classifier
from tests.pipeline.comparison.planting import attribute, copy_of, plant, weight


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    model = save_classifier(tmp_path_factory.mktemp("model"))
    return model, pipeline.convert(model, tmp_path_factory.mktemp("out"), inputs=FEEDS, engine=False).folder


@pytest.fixture
def compare(converted, tmp_path, capsys):
    """Runs the command on a copy of the folder, in which a fault may be planted first."""
    model, folder = converted[0], copy_of(converted[1], tmp_path)

    def run(*options, fault=None, at="leaky_relu.0/*"):
        if fault:
            plant(folder / "model.onnx", at, fault)
        return main(["compare", str(model), str(folder), *map(str, options)]), capsys.readouterr().out

    return run


def test_one_table_for_every_stage(compare):
    status, text = compare()
    rows = [line.split()[:3] for line in text.splitlines()[1:5]]
    assert status == 0
    assert rows == [
        ["Paddle", "reference"],
        ["exported.onnx", "out0", "agrees"],
        ["model.onnx", "out0", "agrees"],
        ["model.engine", "not", "run"],
    ]


def test_a_difference_exits_with_1_and_is_located(compare):
    status, text = compare(fault=attribute(alpha=0.9))
    assert (status, "DIFFERS" in text, "--locate" in text) == (1, True, True)
    status, text = compare("--locate")
    assert (status, "alpha is 0.9, and should be 0.1" in text) == (1, True)
    status, text = compare("--locate", "--json")
    result = json.loads(text)
    assert (status, result["agrees"], result["culprit"]["tensor"]) == (1, False, "leaky_relu.0:0")


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_non_finite_outputs_still_give_valid_json(compare, bad):
    def spoil(x):
        return np.where(np.arange(x.size).reshape(x.shape) < 2, [bad, -bad, 0, 0, 0], x)

    status, text = compare("--json", "--locate", fault=weight(1, spoil), at="matmul.0/*")
    result = json.loads(text, parse_constant=pytest.fail)
    assert (status, result["stages"][1]["cases"][0]["outputs"][0]["non_finite"]) == (1, 4)
    assert result["culprit"]["op"] == "matmul.0"


def test_a_tolerance_for_one_output(compare):
    assert compare(fault=attribute(alpha=0.11))[0] == 1
    assert compare("--tolerance", "out0=0.1")[0] == 0
    assert compare("--tolerance", "0.1", "--tolerance", "out0=1e-5")[0] == 1


@pytest.mark.parametrize(
    "options",
    [
        ["--inputs", "missing.npz"],
        ["--inputs", "a.npz", "--seed", 1],
        ["--seed", -1],
        ["--tolerance", "out7=1"],
        ["--html", "missing/page.html"],
        ["--save-outputs", "missing/out.json"],
    ],
)
def test_bad_input_exits_with_2(compare, options):
    assert compare(*options)[0] == 2
