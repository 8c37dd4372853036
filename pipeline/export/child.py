"""The calls that run in the Paddle worker."""

import tempfile
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import paddle

from ..source import Source
from .assembly import assemble
from .legacy import read_legacy
from .pir import read_pir
from .program import Operation, Program, plain
from .stock import export_ops
from .summary import Summary, TensorInfo
from .weights import read_weights

_loaded: dict[Source, tuple[Program, list[str]]] = {}


def load(source: Source) -> Summary:
    """Read the program anew. The other calls use what this one read."""
    _loaded.clear()
    program, _ = _load(source)
    body = program.body
    return Summary(
        [TensorInfo(x.name, x.dtype or "unknown", x.shape or []) for x in body.arguments],
        [
            TensorInfo(name, x.dtype or "unknown", x.shape or [])
            for name, x in zip(program.output_names, body.results)
        ],
        dict(Counter(op.type for op in body.walk())),
    )


def export(source: Source, whole: Collection[str], path: Path) -> None:
    program, weight_names = _load(source)
    weights = read_weights(source.weights, weight_names, program.weights)
    stock = export_ops(_stock_ops(program, whole), program.body.read(), program.header)
    path.write_bytes(assemble(program, stock, weights).SerializeToString())


def export_first(source: Source, whole: Collection[str], count: int) -> None:
    """For finding the op that the exporter aborts on."""
    program, _ = _load(source)
    export_ops(_stock_ops(program, whole)[:count], program.body.read(), program.header)


def describe_stock_ops(source: Source, whole: Collection[str]) -> list[str]:
    ops = _stock_ops(_load(source)[0], whole)
    return [
        f"{op.name} { ({name: plain(value) for name, value in op.attributes.items()}) }"[:300] for op in ops
    ]


def predict(source: Source, feeds: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Paddle's own outputs, on the CPU and with no optimisation."""
    with tempfile.TemporaryDirectory() as folder:
        program, first_nms = source.program, False
        if source.legacy:
            legacy, program = read_legacy(source.program), Path(folder, "model.pdmodel")
            program.write_bytes(legacy.message.SerializeToString())
            first_nms = bool(legacy.first_nms_outputs)
        config = paddle.inference.Config()
        config.set_prog_file(str(program))
        if source.weights.is_file():
            config.set_params_file(str(source.weights))
        config.disable_gpu()
        config.disable_mkldnn()
        config.switch_ir_optim(False)
        config.delete_pass("inplace_pass")
        predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        handle = predictor.get_input_handle(name)
        handle.reshape(feeds[name].shape)
        handle.copy_from_cpu(np.array(feeds[name], order="C"))
    predictor.run()
    outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
    return [np.full((1, 1), -1, x.dtype) if first_nms and x.shape == (0, 6) else x for x in outputs]


def _load(source: Source) -> tuple[Program, list[str]]:
    if source not in _loaded:
        if source.legacy:
            legacy = read_legacy(source.program)
            _loaded[source] = legacy.translate(), legacy.weight_names
        else:
            program = read_pir(source.program.read_bytes(), source.program)
            _loaded[source] = program, [weight.name for weight in program.weights]
    return _loaded[source]


def _stock_ops(program: Program, whole: Collection[str]) -> list[Operation]:
    return [op for op in program.body.walk() if op.type not in whole]
