"""The calls that run in the Paddle worker."""

import json
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import paddle

from .assembly import assemble
from .editing import apply_edits, without_dead_ops
from .edits import Edits
from .legacy import Legacy, read_legacy
from .legacy_editing import edited_message, runs_only_as_legacy
from .pir import read_document, read_pir
from .program import Operation, Program, flat, plain
from .stock import export_ops
from .summary import Subject, Summary, TensorInfo
from .vetting import vet_program
from .weights import read_weights, write_weights


@dataclass(frozen=True)
class _Loaded:
    program: Program
    weight_names: list[str]
    legacy: Legacy | None


_loaded: dict[Subject, _Loaded] = {}
_libraries: set[Path] = set()


def load(subject: Subject) -> Summary:
    """Read the program anew. The other calls use what this one read."""
    _loaded.clear()
    program = _load(subject).program
    body = program.body
    read = body.read()
    return Summary(
        [TensorInfo(x.name, x.dtype or "unknown", x.shape or []) for x in body.arguments],
        [
            TensorInfo(name, x.dtype or "unknown", x.shape or [])
            for name, x in zip(program.output_names, body.results)
        ],
        dict(Counter(op.type for op in body.walk())),
        [
            TensorInfo(x.name, x.dtype, x.shape or [])
            for op in body.operations
            for x in flat(op.results)
            if x.dtype and x in read
        ],
    )


def export(subject: Subject, whole: Collection[str], path: Path) -> None:
    loaded = _load(subject)
    program = loaded.program
    weights = read_weights(subject.source, loaded.weight_names, program.weights)
    stock = export_ops(_stock_ops(program, whole), program.body.read(), program.document["base_code"])
    path.write_bytes(assemble(program, stock, weights).SerializeToString())


def load_in_paddle(subject: Subject) -> None:
    """Raises if Paddle's own reader refuses the program."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.json").write_text(json.dumps(_load(subject).program.document))
        paddle.base.core.deserialize_pir_program(f"{folder}/model.json", paddle.static.Program())


def export_first(subject: Subject, whole: Collection[str], count: int) -> None:
    """For finding the op that the exporter aborts on."""
    program = _load(subject).program
    export_ops(_stock_ops(program, whole)[:count], program.body.read(), program.document["base_code"])


def describe_stock_ops(subject: Subject, whole: Collection[str]) -> list[str]:
    ops = _stock_ops(_load(subject).program, whole)
    return [
        f"{op.name} { {name: plain(value) for name, value in op.attributes.items()} }"[:300] for op in ops
    ]


def predict(subject: Subject, feeds: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """Paddle's own outputs, on the CPU and with no optimisation."""
    loaded = _load(subject)
    with tempfile.TemporaryDirectory() as folder:
        program, weights = _files_to_run(subject, loaded, Path(folder))
        config = paddle.inference.Config()
        config.set_prog_file(str(program))
        if weights.is_file() and weights.stat().st_size:
            config.set_params_file(str(weights))
        config.disable_gpu()
        config.disable_mkldnn()
        config.switch_ir_optim(False)
        config.delete_pass("inplace_pass")
        predictor = paddle.inference.create_predictor(config)
    names = predictor.get_input_names()
    if loaded.legacy and subject.edits != Edits():  # Paddle lists a feed that nothing reads, but drops it.
        read = {x.name for x in loaded.program.body.read()}
        names = [name for name in names if name in read]
    for name in names:
        handle = predictor.get_input_handle(name)
        handle.reshape(feeds[name].shape)
        handle.copy_from_cpu(np.array(feeds[name], order="C"))
    predictor.run()
    outputs = [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]
    first_nms = loaded.legacy and loaded.legacy.first_nms_outputs
    return [np.full((1, 1), -1, x.dtype) if first_nms and x.shape == (0, 6) else x for x in outputs]


def _files_to_run(subject: Subject, loaded: _Loaded, folder: Path) -> tuple[Path, Path]:
    """As close to the user's own files as the edits allow, so the reference owes little to our reader.

    Paddle gets only what was vetted, under plain names in a folder that it may write to.
    """
    source, program, legacy, edited = subject.source, loaded.program, loaded.legacy, subject.edits != Edits()
    weights, needed = read_weights(source, loaded.weight_names, program.weights), loaded.weight_names
    if legacy and (not edited or runs_only_as_legacy(legacy)):
        message = edited_message(legacy, subject.edits, program) if edited else legacy.message
        (program_file := folder / "model.pdmodel").write_bytes(message.SerializeToString())
    else:
        document = without_dead_ops(program) if edited else program.document
        (program_file := folder / "model.json").write_text(json.dumps(document))
        needed = [x.name for x in program.weights]
    weights_file = folder / "model.pdiparams"
    if source.file_per_weight or set(needed) != set(weights):
        write_weights(weights_file, {name: weights[name] for name in needed})
    elif needed:
        weights_file.symlink_to(source.weights)
    return program_file, weights_file


def _load(subject: Subject) -> _Loaded:
    if subject not in _loaded:
        for library in set(subject.op_libraries) - _libraries:
            paddle.utils.cpp_extension.extension_utils.load_op_meta_info_and_register_op(str(library))
            _libraries.add(library)
        path, edits = subject.source.program, subject.edits
        legacy = read_legacy(path, edits.outputs) if subject.source.legacy else None
        program = legacy.translate() if legacy else read_pir(read_document(path), path)
        names = legacy.weight_names if legacy else [weight.name for weight in program.weights]
        if edits != Edits():
            program = read_pir(apply_edits(program, edits), path)
        vet_program(path, program)
        _loaded[subject] = _Loaded(program, names, legacy)
    return _loaded[subject]


def _stock_ops(program: Program, whole: Collection[str]) -> list[Operation]:
    return [op for op in program.body.walk() if op.type not in whole]
