"""Keeping chosen nodes in FP32, where the builder has an FP16 flag. This runs in the TensorRT worker."""

import re
from collections.abc import Collection
from typing import Any

_REGION = re.compile(r"\{ForeignNode\[(.*)\]\}")


def keep_in_fp32(trt: Any, network: Any, results: Collection[str], all_tensors: Collection[str]) -> set[str]:
    """Pin the layers that make these results. Gives the names of the last ones, which are their nodes' too.

    The parser names only a node's last tensor, so follow each back through the layers that it added.
    """
    pending, names = set(results), set()
    for layer in reversed([network.get_layer(n) for n in range(network.num_layers)]):
        outputs = [layer.get_output(n) for n in range(layer.num_outputs)]
        if not any(tensor.name in pending for tensor in outputs):
            continue
        inputs = [x for n in range(layer.num_inputs) if (x := layer.get_input(n)) is not None]
        pending.update(x.name for x in inputs if x.name not in all_tensors)
        if any(tensor.name in results for tensor in outputs):
            names.add(layer.name)
        _pin(trt, layer, inputs, outputs)
    return names


def _pin(trt: Any, layer: Any, inputs: list[Any], outputs: list[Any]) -> None:
    """A layer that is given no precision can read its FP32 inputs as FP16, be it only to compare them."""
    kinds, types = trt.LayerType, [x.dtype for x in outputs]
    typed = [n for n, x in enumerate(outputs) if x.dtype == trt.float32 and not x.is_shape_tensor]
    operands = inputs[1:] if layer.type == kinds.SELECT else inputs
    if operands and operands[0].dtype == trt.float32 and not outputs[0].is_shape_tensor:
        if layer.type in (kinds.ELEMENTWISE, kinds.IDENTITY):  # also comparisons and casts
            typed = [0]
        # A precision holds for all of a layer's results, so a plugin or TopK, with its integers, gets none.
        if len(typed) == len(outputs):
            layer.precision = trt.float32
    for n in typed:
        layer.set_output_type(n, types[n])


def ends_in(region: str, layers: Collection[str]) -> bool:
    """Whether one of these layers is the first or the last of a fused region, which is named after both."""
    match = _REGION.fullmatch(region)
    return match is not None and any(name in layers for name in re.split(r"\.\.\.| \+ ", match[1]))


def region_selector(trt: Any, pinned: Collection[str]) -> Any:
    """Rules out FP16 at the borders of pinned regions.

    TensorRT 8.5 times each fused region with FP32 inputs and outputs, and again with FP16 ones, whatever is
    pinned. It keeps the faster, so boxes and scores would be rounded in some builds and not in others.
    """

    class Selector(trt.IAlgorithmSelector):
        def select_algorithms(self, context: Any, choices: list[Any]) -> list[int]:
            if not ends_in(context.name, pinned):
                return []  # leaves the choice to TensorRT
            borders = range(context.num_inputs + context.num_outputs)
            return [
                n
                for n, choice in enumerate(choices)
                if all(choice.get_algorithm_io_info(k).dtype != trt.float16 for k in borders)
            ]

        def report_algorithms(self, contexts: list[Any], choices: list[Any]) -> None:
            pass

    return Selector()
