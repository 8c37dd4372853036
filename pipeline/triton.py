"""A converted folder as one model of a Triton model repository."""

import filecmp
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import onnx
import onnx_graphsurgeon as gs

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites.core.rewrite import Settings
from paddle2trt.rewrites.runner import run_rewrites

from .errors import BadInputError, NotConvertibleError
from .folder import ENGINE, MODEL, staging
from .onnx_files import read_model
from .report import FILE as REPORT
from .report import Report
from .shapes import spell

_CONFIG, _PLAN = "config.pbtxt", "1/model.plan"
_HEADER = "# Written by paddle2trt, which replaces this file at the next conversion."
_TYPES = {"float32": "FP32", "float16": "FP16", "float64": "FP32"}
"""TensorRT has no FP64. Triton spells the other types as NumPy does."""


@dataclass(frozen=True)
class _Binding:
    name: str
    type: str
    dims: list[int]


def write_repository(report: Report, repository: Path) -> Path:
    """Write REPOSITORY/<the folder's name>, and give that path. Other models and versions are kept."""
    home = repository.expanduser().resolve() / report.folder.name
    if not (report.folder / ENGINE).is_file():
        why = report.no_engine or "none was asked for"
        raise BadInputError(f"--triton needs an engine, and {report.folder} has none: {why}.")
    if home == report.folder.resolve():
        raise BadInputError(f"--triton would write into {home}, the result itself. Name another repository.")
    config = _config(report)
    with staging(home) as scratch:
        ours = (home / _CONFIG).is_file() and (home / _CONFIG).read_bytes().startswith(_HEADER.encode())
        if not ours and any(not path.name.startswith(".") for path in home.glob("*")):
            raise BadInputError(
                f"{home} is a model that paddle2trt did not write. Remove it, or use another name."
            )
        (scratch / _CONFIG).write_text(config, encoding="utf-8")
        sources = {_CONFIG: scratch / _CONFIG, REPORT: report.folder / REPORT, _PLAN: report.folder / ENGINE}
        if all((home / name).is_file() and filecmp.cmp(x, home / name, False) for name, x in sources.items()):
            return home  # a server that polls has nothing to load again
        (scratch / _PLAN).parent.mkdir()
        for name in (REPORT, _PLAN):
            shutil.copyfile(sources[name], scratch / name)
        if not home.exists():
            return scratch.rename(home)
        # The plan goes first and comes last, so that it never stands beside another engine's configuration.
        (home / _PLAN).unlink(missing_ok=True)
        for name in sources:
            (home / name).parent.mkdir(exist_ok=True)
            (scratch / name).replace(home / name)
    return home


def _config(report: Report) -> str:
    model, int64 = read_model(report.folder / MODEL), TARGETS[report.options.target].int64
    inputs, outputs = ([_binding(x, int64) for x in side] for side in (model.graph.input, model.graph.output))
    if scalar := next((x.name for x in [*inputs, *outputs] if not x.dims), None):
        raise NotConvertibleError(
            f"Triton cannot serve {report.folder}: {scalar} is a scalar. Give it the shape [1] in the model."
        )
    batch, notes, lines = _max_batch_size(report, model, outputs), _notes(report), [_HEADER]
    if engine := report.engine:
        card = f" on the {engine.gpu}" if engine.gpu else ""
        lines.append(
            f"# The engine needs the target {report.options.target}, version {engine.tensorrt}{card}."
        )
    lines += [f"name: {_quoted(report.folder.name)}", 'platform: "tensorrt_plan"', f"max_batch_size: {batch}"]
    for side, bindings in (("input", inputs), ("output", outputs)):
        for x in bindings:
            dims = x.dims[1:] if batch else x.dims
            lines += [
                f"{side} {{" + (f"  # {notes[x.name]}" if x.name in notes else ""),
                f"  name: {_quoted(x.name)}",
                f"  data_type: TYPE_{x.type}",
                # Triton wants at least one dimension beside the batch.
                *([f"  dims: {dims}"] if dims else ["  dims: [1]", "  reshape { }"]),
                "}",
            ]
    return "\n".join([*lines, 'instance_group { kind: KIND_GPU profile: "0" }', ""])


def _max_batch_size(report: Report, model: onnx.ModelProto, outputs: list[_Binding]) -> int:
    """Triton may join and split requests only if every binding starts with the batch, which runs from 1."""
    ranges = {(x.min[0], x.max[0]) for x in report.inputs}
    if len(ranges) != 1 or any(x.dims[0] != -1 for x in outputs):
        return 0
    ((low, high),) = ranges
    if low != 1 or high == 1:
        return 0
    for batch in {1, 2, high}:
        shapes = {x.name: (batch, *x.opt[1:]) for x in report.inputs}
        fixed = run_rewrites(
            gs.import_onnx(model), (), Settings(TARGETS[report.options.target]), shapes
        ).graph
        if any(not x.shape or x.shape[0] != batch for x in fixed.outputs):
            return 0
    return high


def _notes(report: Report) -> dict[str, str]:
    """What each binding is, for the reader of the file."""
    notes = {
        x.name: spell(x.min) + f" to {spell(x.max)}, best at {spell(x.opt)}" * (x.min != x.max)
        for x in report.inputs
    }
    notes |= {x.tensor: f"nonzero if the input passes a bound: {x.problem}" for x in report.limits}
    for n, x in enumerate(report.outputs):
        notes.setdefault(x.tensor, f"Paddle's output {n}" + ", padded" * bool(x.counts or x.sizes))
        notes |= {x.counts: f"the number of real rows of output {n}, per image"} if x.counts else {}
        notes |= {x.sizes: f"the true shape of output {n}"} if x.sizes else {}
    return {name: " ".join(note.split()) for name, note in notes.items()}


def _binding(tensor: onnx.ValueInfoProto, int64: bool) -> _Binding:
    kind = tensor.type.tensor_type
    dtype = onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type).name
    name = "INT32" if dtype == "int64" and not int64 else _TYPES.get(dtype, dtype.upper())
    dims = [dim.dim_value if dim.HasField("dim_value") else -1 for dim in kind.shape.dim]
    return _Binding(tensor.name, name, dims)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
