"""An FP16 engine with a planted overflow is located, and mended. The model is ONNX, so it needs no Paddle."""

import json
import shlex

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from paddle2trt.pipeline import Report
from paddle2trt.tools.cli import main

# A weakly typed builder takes FP16 only where that is faster, which for convolutions this wide it always is.
SHAPE = (4, 128, 64, 64)
GAINS = {"stem": 100, "grow": 1e4, "shrink": 1e-4, "head": 1e-2}
OVERFLOWING = ["Conv.2", "Relu.3", "Conv.4"]
"""The conversion's names for "grow", its Relu, and "shrink"."""


def save_overflowing_model(folder):
    """Between "grow" and "shrink" the values are near a million. Every weight fits FP16."""
    rng, channels = np.random.default_rng(0), SHAPE[1]
    nodes, weights, x = [], [], "x"
    for name, gain in GAINS.items():
        kernel = rng.standard_normal((channels, channels, 3, 3)) * gain / np.sqrt(channels * 9 / 2)
        weights.append(numpy_helper.from_array(kernel.astype(np.float32), f"{name}_weight"))
        nodes.append(helper.make_node("Conv", [x, f"{name}_weight"], [f"{name}_out"], name, pads=[1] * 4))
        nodes.append(helper.make_node("Relu", [f"{name}_out"], [x := f"{name}_relu_out"], f"{name}_relu"))
    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE)] for name in ("x", x)]
    graph = helper.make_graph(nodes, "overflow", *ends, weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, folder / "overflow.onnx")
    return str(folder / "overflow.onnx")


@pytest.fixture
def model(tmp_path):
    return save_overflowing_model(tmp_path)


@pytest.fixture
def convert(model, tactics):
    fixed = ["--precision", "fp16", *(["--tactic-sources", ",".join(tactics)] if tactics else [])]
    return lambda folder, *options: main(["convert", model, "-o", str(folder), *fixed, *options])


def compare(capsys, model, folder, *options):
    earlier = capsys.readouterr()
    status = main(["compare", model, str(folder), "--json", *options])
    printed = capsys.readouterr()
    print(*earlier, *printed)
    result = json.loads(printed.out)
    return status, {stage["stage"]: stage["agrees"] for stage in result["stages"]}, result["culprit"]


def test_the_printed_option_mends_an_overflowing_engine(model, convert, tmp_path, capsys):
    assert convert(tmp_path / "broken") == 1
    status, stages, culprit = compare(capsys, model, tmp_path / "broken", "--locate")
    assert (status, stages["export"], stages["engine"]) == (1, True, False)
    assert (culprit["op_output"], culprit["suspects"][0]["problem"]) == ("grow_out", "overflow")
    assert "a trial engine agrees" in culprit["reason"]

    assert convert(tmp_path / "mended", *shlex.split(culprit["option"])) == 0
    assert Report.load(tmp_path / "mended").check.backend == "tensorrt"
    status, stages, _ = compare(capsys, model, tmp_path / "mended")
    assert (status, stages["engine"]) == (0, True)
    assert culprit["keep_fp32"] == OVERFLOWING


def test_keep_accuracy_mends_it_in_one_go(convert, tmp_path):
    assert convert(tmp_path / "out", "--keep-accuracy") == 0
    report = Report.load(tmp_path / "out")
    assert (report.check.backend, report.check.agrees) == ("tensorrt", True)
    assert report.options.keep_fp32 == OVERFLOWING
