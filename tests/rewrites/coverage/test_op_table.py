"""The op table is current, and claims nothing that is not tested."""

import pytest

from docs import make_op_table
from paddle2trt.pipeline.export.edits import Edits
from paddle2trt.pipeline.export.paddle_model import PaddleModel
from paddle2trt.pipeline.export.stock_ops import STOCK_OPS
from paddle2trt.pipeline.export.summary import Subject
from paddle2trt.pipeline.lowering import kept_whole
from paddle2trt.pipeline.source import find_source
from paddle2trt.rewrites.order import REWRITES
from tests.support.programs import paddle_module

from .cases import CASES
from .converter_ops import CONVERTER_OPS

WHOLE = kept_whole(REWRITES)
WITH_TESTS_OF_THEIR_OWN = """
affine_channel anchor_generator bilinear_interp deformable_conv flatten full_batch_size_like gather gelu
group_norm instance_norm layer_norm linear_interp multiclass_nms3 nearest_interp pad pad3d pool2d pool3d prelu
roi_align scale set_value set_value_ set_value_with_tensor set_value_with_tensor_ share_data share_data_
shuffle_channel slice strided_slice temporal_shift topk yolo_box
"""


def test_the_page_is_current():
    assert make_op_table.PAGE.read_text(encoding="utf-8") == make_op_table.page(), "run docs/make_op_table.py"


def test_no_op_is_both_stock_and_lowered():
    assert not STOCK_OPS & WHOLE


def test_every_op_occurs_in_a_case(harness):
    models = (PaddleModel(Subject(find_source(case.save(harness)), Edits())) for case in CASES.values())
    tested = {op for model in models for op in model.summary.ops}
    elsewhere = set(WITH_TESTS_OF_THEIR_OWN.split())
    assert elsewhere <= WHOLE
    assert (CONVERTER_OPS | STOCK_OPS) - tested - elsewhere == set(make_op_table.NO_CPU_KERNEL)


@pytest.mark.parametrize("op", make_op_table.NO_CPU_KERNEL)
def test_a_refused_op_has_no_cpu_kernel(op):
    kernels = paddle_module().base.core._get_registered_phi_kernels("all")
    assert "CPU" in str(kernels["conv2d"]).upper()
    assert "CPU" not in str(kernels.get(op)).upper()
