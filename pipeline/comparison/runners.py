"""Ordinary Polygraphy pieces: a runner for Paddle, and a comparison that takes detections as sets."""

import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from polygraphy.backend.base import BaseRunner
from polygraphy.common import TensorMetadata

from .. import agreement
from ..errors import BadInputError
from ..report import CutOffs
from .original import Original
from .tolerances import per_output

__all__ = ["DetectionCompareFunc", "PaddleRunner"]

_DEFAULTS = {"fp32": agreement.FP32, "fp16": agreement.FP16, "int8": agreement.QUANTIZED}


class FunctionRunner(BaseRunner):
    """Any stage as a runner. Engines need this one: Polygraphy's own binds one TensorRT for good."""

    def __init__(
        self,
        name: str,
        inputs: Mapping[str, tuple[str, Sequence[int]]],
        function: Callable[[dict[str, np.ndarray]], Mapping[str, np.ndarray]],
    ) -> None:
        super().__init__(name=name)
        self._inputs, self._function = inputs, function

    def get_input_metadata_impl(self) -> TensorMetadata:
        metadata = TensorMetadata()
        for name, (dtype, shape) in self._inputs.items():
            metadata.add(name, np.dtype(dtype), list(shape))
        return metadata

    def infer_impl(self, feed_dict: Mapping[str, np.ndarray]) -> OrderedDict[str, np.ndarray]:
        began = time.perf_counter()
        outputs = OrderedDict(self._function(dict(feed_dict)))
        self.inference_time = time.perf_counter() - began
        return outputs


class PaddleRunner(FunctionRunner):
    """Runs a Paddle inference model on the CPU, in a child process. Outputs have the names of its fetches."""

    def __init__(
        self, model: str | Path, name: str = "paddle", op_libraries: Sequence[str | Path] = ()
    ) -> None:
        original = Original(model, op_libraries=op_libraries)
        summary, names = original.model.summary, list[str]()
        for n, x in enumerate(summary.outputs):
            names.append(f"{x.name}.{n}" if x.name in names else x.name)
        inputs = {x.name: (x.dtype, x.shape) for x in summary.inputs}
        super().__init__(name, inputs, lambda feeds: dict(zip(names, original.predict(feeds))))


class OutputsCompareFunc:
    """A `compare_func` for Polygraphy's Comparator. The first runner's outputs are the reference."""

    def __init__(
        self, tolerances: Callable[[int], Sequence[agreement.Tolerance]], cut_offs: CutOffs | None
    ) -> None:
        self._tolerances, self._cut_offs = tolerances, cut_offs
        self.verdicts: list[list[agreement.Verdict]] = []
        """Of each call so far."""

    def __call__(self, first: Any, second: Any) -> OrderedDict[str, agreement.Verdict]:
        names = list(first.keys())
        others = names if set(names) <= set(second.keys()) else list(second.keys())
        if len(others) != len(names):
            raise BadInputError(f"Cannot pair the outputs {', '.join(names)} with {', '.join(others)}.")
        expected, actual = [np.asarray(first[x]) for x in names], [np.asarray(second[x]) for x in others]
        verdicts = agreement.judge_outputs(expected, actual, self._tolerances(len(names)), self._cut_offs)
        self.verdicts.append(verdicts)
        return OrderedDict(zip(names, verdicts))


class DetectionCompareFunc(OutputsCompareFunc):
    """Matches rows of (label, score, x1, y1, x2, y2) as sets, image by image. Other outputs are tensors.

    Outputs pair up by name, or else by place. `score_threshold` and `keep_top_k` are the NMS's.
    """

    def __init__(
        self,
        precision: str = "fp32",
        *,
        score_threshold: float = 0.0,
        keep_top_k: int = -1,
        tolerances: Mapping[str, float] | None = None,
    ) -> None:
        if precision not in _DEFAULTS:
            raise BadInputError(f"There is no precision {precision}. Choose from {', '.join(_DEFAULTS)}.")
        super().__init__(
            lambda count: per_output(_DEFAULTS[precision], count, tolerances or {}),
            CutOffs(score_threshold=score_threshold, keep_top_k=keep_top_k),
        )
