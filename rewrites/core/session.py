"""A few standard nodes as an ONNX Runtime session."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper

from paddle2trt.plugins.targets import OPSET


def session_for(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, np.dtype],
    outputs: Iterable[str],
    weights: Sequence[onnx.TensorProto] = (),
    *,
    light: bool = False,
) -> Any:
    """It takes inputs of any shape. A `light` one keeps no threads and no memory, so hundreds can live."""
    import onnxruntime

    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), None)
        for name, dtype in inputs.items()
    ]
    results = [*map(helper.make_empty_tensor_value_info, outputs)]
    model = helper.make_model_gen_version(
        helper.make_graph(nodes, "part", declared, results, weights),
        opset_imports=[helper.make_opsetid("", OPSET)],
    )
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    # The nodes run as they are written, and not as another optimiser would have them.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if light:
        options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
