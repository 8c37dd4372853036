"""Users' own ops, rewrites and plugin libraries."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.rewrites import Declined, Rewrite
from tests.support.harness import assert_same, node_types
from tests.support.programs import paddle_module, randn

paddle = paddle_module()
FEEDS = {"x": randn(2, 3)}
SOURCE = """
from paddle2trt.rewrites import Rewrite

KRON = Rewrite(
    "kron",
    ("paddle::kron",),
    lambda b, op: (op.inputs[0][:, None, :, None] * op.inputs[1][:, None]).reshape(4, 9),
    "Mul",
)
"""


@pytest.fixture
def kron(harness):
    return harness.save(lambda x: paddle.kron(x, x + 1), FEEDS)


@pytest.fixture
def custom(harness):
    """A program with an op that this Paddle has no kernel for."""
    model = harness.save(lambda x: paddle.nn.functional.leaky_relu(x + 1, 0.25), FEEDS)
    program = json.loads((model / "model.json").read_text())
    next(op for op in program["program"]["regions"][0]["blocks"][0]["ops"] if op["#"] == "1.leaky_relu")[
        "#"
    ] = "custom_op.times"
    (model / "model.json").write_text(json.dumps(program))
    return model


def test_a_rewrite_from_a_file(kron, harness, tmp_path):
    with pytest.raises(pipeline.NotConvertibleError, match="kron"):
        pipeline.convert(kron, harness.folder(), target="rtx")
    (tmp_path / "mine.py").write_text(SOURCE)
    assert pipeline.convert(
        kron, harness.folder(), target="rtx", rewrites=[f"{tmp_path}/mine.py:KRON"]
    ).check.agrees


def test_a_rewrite_from_an_entry_point(kron, harness, tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "their_ops-1.dist-info").mkdir(parents=True)
    (site / "their_ops.py").write_text(SOURCE)
    (site / "their_ops-1.dist-info/METADATA").write_text("Name: their-ops\nVersion: 1\n")
    (site / "their_ops-1.dist-info/entry_points.txt").write_text(
        "[paddle2trt.rewrites]\nkron = their_ops:KRON\n"
    )
    monkeypatch.syspath_prepend(site)
    assert pipeline.convert(kron, harness.folder(), target="rtx").check.agrees


def test_a_rewrite_for_a_custom_op(custom, harness):
    times = Rewrite(
        "times", ("paddle::times",), lambda b, op: op.inputs[0] * op.attrs["negative_slope"], "Mul"
    )
    report = pipeline.convert(custom, harness.folder(), target="rtx", rewrites=[times], check=False)
    assert_same(pipeline.run(report.folder, FEEDS).outputs, [(FEEDS["x"] + 1) / np.float32(4)])


def test_a_users_rewrite_comes_before_ours_and_may_decline(harness):
    def decline(b, op):
        raise Declined("only on Tuesdays")

    model = harness.save(lambda x: paddle.flatten(x), FEEDS)
    report = pipeline.convert(
        model, harness.folder(), target="rtx", rewrites=[Rewrite("mine", ("paddle::flatten",), decline, "")]
    )
    assert [(e.kind, e.rewrite, e.text) for e in report.rewrites] == [
        ("declined", "mine", "only on Tuesdays"),
        ("applied", "flatten", ""),
    ]


def test_a_kept_op_becomes_a_plugin_node(kron, custom, harness):
    report = pipeline.convert(kron, harness.folder(), target="trt8.5", keep_ops=["kron"], engine=False)
    assert node_types(report.folder)["kron"] == 1
    assert "runs only in an engine" in report.no_check
    report = pipeline.convert(
        custom, harness.folder(), target="trt8.5", keep_ops=["times"], engine=False, check=False
    )
    node = onnx.load(report.folder / "model.onnx").graph.node[-1]
    assert (node.op_type, node.attribute[0].name, node.attribute[0].f) == ("times", "negative_slope", 0.25)
    with pytest.raises(pipeline.NotConvertibleError, match="cannot parse"):
        pipeline.convert(kron, harness.folder(), target="rtx", keep_ops=["kron"])


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_plugin_library_is_loaded_where_the_engine_is_built(harness, tmp_path):
    source = (
        "#include <stdio.h>\n"
        f'__attribute__((constructor)) void hello(void) {{ fclose(fopen("{tmp_path}/loaded", "w")); }}'
    )
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", tmp_path / "libmine.so", "-"],
        input=source,
        text=True,
        check=True,
    )
    model = harness.save(lambda x: x * 2, FEEDS)
    assert pipeline.convert(
        model, harness.folder(), target="rtx", plugin_libraries=[tmp_path / "libmine.so"]
    ).engine
    assert (tmp_path / "loaded").exists()
    with pytest.raises(pipeline.BadInputError, match="Cannot load the plugin library"):
        pipeline.convert(model, harness.folder(), target="rtx", plugin_libraries=[model / "model.json"])


KERNEL = """
#include "paddle/extension.h"
std::vector<paddle::Tensor> Triple(const paddle::Tensor& x) {
  auto out = paddle::empty_like(x);
  for (int64_t i = 0; i < x.numel(); ++i) out.data<float>()[i] = 3 * x.data<float>()[i];
  return {out};
}
PD_BUILD_OP(triple).Inputs({"X"}).Outputs({"Out"}).SetKernelFn(PD_KERNEL(Triple));
"""
SAVE = """
import paddle
from paddle.utils.cpp_extension import load
ops = load("triple_op", ["triple.cc"], build_directory="build")
spec = [paddle.static.InputSpec([2, 3], name="x")]
def forward(x):
    return paddle.tanh(ops.triple(x))
paddle.jit.save(paddle.jit.to_static(forward, spec, full_graph=True), "m/model")
"""


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_a_real_custom_op_is_checked_through_its_library(harness, tmp_path):
    (tmp_path / "triple.cc").write_text(KERNEL)
    (tmp_path / "save.py").write_text(SAVE)
    (tmp_path / "build").mkdir()
    subprocess.run([sys.executable, "save.py"], cwd=tmp_path, check=True, timeout=900)
    library = next((tmp_path / "build").rglob("*.so"))
    triple = Rewrite("triple", ("paddle::triple",), lambda b, op: op.inputs[0] * 3, "Mul")
    options = {"target": "rtx", "rewrites": [triple], "op_libraries": [library]}
    assert pipeline.convert(tmp_path / "m", harness.folder(), **options).check.agrees
