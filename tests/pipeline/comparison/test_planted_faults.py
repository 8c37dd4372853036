"""Faults in real models are caught, and traced with no hint."""

import functools
from dataclasses import replace

import numpy as np
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.rewrites import Op
from paddle2trt.rewrites.order import REWRITES
from tests.pipeline.comparison.planting import (
    attribute,
    constant,
    copy_of,
    op_type,
    overflow,
    plant,
    swapped_inputs,
    weight,
)
from tests.support.harness import SHARED

pytestmark = pytest.mark.skipif(not (SHARED / "models").is_dir(), reason=f"the corpus is not in {SHARED}")

YOLO, ERNIE, SHUFFLE = "ppyolo_tiny_pir", "ernie3_nano_legacy", "shufflenetv2_pir"
SEG, TSM, RESNET = "ppliteseg_pir", "pptsm_v2_pir", "resnet50_vd_legacy"

EDITS = {
    "wrong slope": (YOLO, "LeakyRelu", 4, attribute(alpha=0.2)),
    "wrong epsilon": (ERNIE, "LayerNormalization", 3, attribute(epsilon=0.1)),
    "wrong sampling": (SEG, "Resize", 3, attribute(coordinate_transformation_mode="asymmetric")),
    "wrong dilation": (RESNET, "Conv", 1, attribute(dilations=[2, 2], pads=[2] * 4)),
    "swapped axis": (ERNIE, "Softmax", 1, attribute(axis=2)),
    "swapped permutation": (SHUFFLE, "Transpose", 5, attribute(perm=[0, 2, 1, 4, 3])),
    "window off by one": (SHUFFLE, "MaxPool", 0, attribute(pads=[0, 0, 2, 2])),
    "slice off by one": (TSM, "temporal_shift/Slice", 0, constant(2, lambda x: x - 1)),
    "grid off by one": (YOLO, "yolo_box/Add", 0, constant(1, lambda x: x + 1)),
    "wrong constant": (ERNIE, "gelu/Div", 2, constant(1, lambda x: 2)),
    "wrong NMS threshold": (YOLO, "multiclass_nms/Greater", 11, constant(1, lambda x: 0.3)),
    "wrong op": (SEG, "Sigmoid", 1, op_type("Tanh")),
    "dropped activation": (SHUFFLE, "Relu", 20, op_type("Identity")),
    "swapped operands": (SEG, "Sub", 1, swapped_inputs()),
    "swapped parts": (SHUFFLE, "Concat", 2, swapped_inputs()),
    "scaled kernel": (SHUFFLE, "Conv", 30, weight(1, lambda x: x * 1.1)),
    "mirrored kernel": (RESNET, "Conv", 2, weight(1, lambda x: x[..., ::-1])),
    "NaN in a bias": (RESNET, "Conv", 9, weight(2, lambda x: x * np.nan)),
    "transposed weight": (ERNIE, "MatMul", 1, weight(1, lambda x: x.T)),
}


def first_sample(model):
    return {name: x[: len(x) // 2] for name, x in read_arrays(model / "inputs.npz").items()}


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    pytest.importorskip("paddle")

    @functools.cache
    def convert(name, **options):
        model = SHARED / "models" / name
        options = {"target": "rtx", "engine": False, "check": False} | options
        return model, pipeline.convert(
            model, tmp_path_factory.mktemp(name), inputs=first_sample(model), **options
        ).folder

    return convert


def locate(model, folder):
    result = pipeline.compare(model, folder, inputs=first_sample(model), locate=True)
    assert not result.agrees
    assert result.culprit.reproducer.exists()
    return result.culprit


@pytest.mark.parametrize("name", [YOLO, ERNIE, SHUFFLE, SEG, TSM, RESNET])
def test_no_alarm_without_a_fault(converted, name):
    model, folder = converted(name)
    result = pipeline.compare(model, folder, inputs=first_sample(model), locate=True)
    assert (result.agrees, result.culprit) == (True, None)


@pytest.mark.parametrize("kind", EDITS)
def test_hand_edit_of_model_onnx(converted, tmp_path, kind):
    name, kind_of_node, place, fault = EDITS[kind]
    model, folder = converted(name)
    node = plant((folder := copy_of(folder, tmp_path)) / "model.onnx", f"*/{kind_of_node}*", fault, place)
    culprit, (op, *rewrite, _) = locate(model, folder), node.name.split("/")
    assert (culprit.stage, culprit.tensor, culprit.op) == ("rewrite", node.output[0], op)
    assert culprit.rewrite == next(iter(rewrite), None)
    assert culprit.edits


@pytest.mark.parametrize(
    ("name", "op", "fault"),
    [(YOLO, "yolo_box.2", attribute(scale_x_y=1.2)), (ERNIE, "layer_norm.5", attribute(epsilon=0.1))],
)
def test_hand_edit_of_exported_onnx(converted, tmp_path, name, op, fault):
    model, folder = converted(name)
    node = plant((folder := copy_of(folder, tmp_path)) / "exported.onnx", op, fault)
    culprit = locate(model, folder)
    assert (culprit.stage, culprit.op, culprit.tensor) == ("export", op, node.output[0])


@pytest.mark.parametrize(
    ("name", "rewrite", "wrong", "op"),
    [
        (TSM, "temporal_shift", {"seg_num": 4}, "temporal_shift.0"),
        (ERNIE, "layer_norm", {"epsilon": 0.1}, "layer_norm.0"),
    ],
)
def test_wrong_rewrite_of_a_user(converted, name, rewrite, wrong, op):
    ours = next(x for x in REWRITES if x.name == rewrite)
    mine = replace(
        ours, name="mine", apply=lambda b, x: ours.apply(b, Op(x.type, x.inputs, x.attrs | wrong, x.results))
    )
    culprit = locate(*converted(name, rewrites=(mine,)))
    assert (culprit.stage, culprit.rewrite, culprit.op) == ("rewrite", "mine", op)


@pytest.mark.parametrize(("name", "target"), [(SHUFFLE, "trt8.5"), (RESNET, "rtx")])
def test_fp16_overflow(converted, tmp_path, name, target):
    model, folder = converted(name, precision="fp16", target=target)
    op = plant((folder := copy_of(folder, tmp_path)) / "model.onnx", "*/Conv", overflow, 4).name.split("/")[0]
    culprit = locate(model, folder)
    assert (culprit.stage, culprit.tensor, culprit.op) == ("fp16", f"{op}/large", op)
    assert "overflows" in culprit.reason
    assert op in culprit.keep_fp32
