"""Legacy programs (.pdmodel): mended where Paddle 3 would misread them, then translated to PIR.

A legacy model means what Paddle 2 computed, so the reference run reads the mended program too.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import paddle
from google.protobuf.message import DecodeError
from paddle.base.proto import framework_pb2 as pb

from ..errors import BadInputError, NotConvertibleError
from .legacy_block import BlockEditor, arguments, attribute, set_arguments, walk
from .legacy_interp import FIRST_INTERP_OPS, mend_interp
from .legacy_slices import mend_slice
from .pir import read_document, read_pir
from .program import Program
from .vetting import too_new, vet_ops

_PADDLE_3, _PADDLE_4 = 3_000_000, 4_000_000


@dataclass(frozen=True)
class Legacy:
    message: Any
    path: Path
    first_nms_outputs: set[str]
    """The results of multiclass_nms, which are [[-1]] where its successors give no rows."""

    @property
    def weight_names(self) -> list[str]:
        variables = (v for block in self.message.blocks for v in block.vars)
        return sorted({v.name for v in variables if v.persistable and v.type.type == pb.VarType.DENSE_TENSOR})

    def translate(self) -> Program:
        try:
            translated = paddle.pir.translate_to_pir(
                paddle.base.core.ProgramDesc(self.message.SerializeToString())
            )
        except Exception:
            if unknown := self._untranslatable():
                raise NotConvertibleError(
                    f"Paddle {paddle.__version__} does not know these ops: {', '.join(unknown)}. "
                    "For a custom op, name its library with --op-library."
                ) from None
            raise
        with tempfile.TemporaryDirectory() as folder:
            paddle.base.core.serialize_pir_program(translated, f"{folder}/model.json")
            program = read_pir(read_document(Path(folder, "model.json")), self.path)
        old = [op for block in self.message.blocks for op in block.ops if op.type == "multiclass_nms3"]
        for before, after in zip(old, (op for op in program.body.walk() if op.type == "multiclass_nms3")):
            if self.first_nms_outputs.intersection(arguments(before.outputs, "Out")):
                after.attributes["when_empty"] = {"#": "0.a_f32", "D": -1.0}
        return program

    def _untranslatable(self) -> list[str]:
        known = {*paddle.base.core.get_all_op_names(), "feed", "fetch", "while", "conditional_block"}
        return sorted({op.type for block in self.message.blocks for op in block.ops} - known)


def read_legacy(path: Path, wanted: Sequence[str] = ()) -> Legacy:
    """Each `wanted` name that is a variable gets a fetch, since translation forgets all other names."""
    try:
        message = pb.ProgramDesc.FromString(path.read_bytes())
        _vet(message, path)
        first_nms_outputs = _mend(message, wanted)
    except (DecodeError, LookupError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise BadInputError(
            f"{path} is cut short, or is not a Paddle program ({error!r}). Copy or export the model again."
        ) from None
    return Legacy(message, path, first_nms_outputs)


def _vet(message: Any, path: Path) -> None:
    if (version := message.version.version) >= _PADDLE_4:
        raise too_new(path, f"version {version // 1_000_000}")
    in_order = all(block.parent_idx < block.idx == n for n, block in enumerate(message.blocks[1:], 1))
    if not (message.IsInitialized() and in_order and message.blocks[0].idx == 0):
        raise ValueError("a field is missing, or its blocks are out of order")
    vet_ops(path, ((op.type, depth) for op, depth in walk(message, message.blocks[0])))


def _mend(message: Any, wanted: Sequence[str]) -> set[str]:
    """Gives the results of multiclass_nms."""
    first_nms_outputs: set[str] = set()
    for raw in message.blocks:
        block = BlockEditor(message, raw)
        for op in raw.ops:
            if op.type in ("flatten", "flatten2"):
                _mend_flatten(block, op)
            elif op.type in FIRST_INTERP_OPS:
                mend_interp(block, op)
            elif op.type == "slice":
                _keep_one_axis(block, op)
            elif op.type in ("strided_slice", "set_value"):
                mend_slice(block, op, by_paddle_2=message.version.version < _PADDLE_3)
            else:
                if op.type.startswith("reduce_") and attribute(op, "reduce_all", False):
                    _reduce_every_axis(op)
                if op.type == "multiclass_nms":
                    first_nms_outputs.update(arguments(op.outputs, "Out"))
                if op.type in ("multiclass_nms", "multiclass_nms2"):
                    _mend_nms(block, op)
                block.ops.append(op)
        if raw.idx == 0:
            fetch_too(block, wanted)
        block.commit()
    return first_nms_outputs


def fetch_too(block: BlockEditor, wanted: Sequence[str]) -> None:
    fetches = [op for op in block.ops if op.type == "fetch"]
    fetched = [name for op in fetches for name in arguments(op.inputs, "X")]
    names = [name for name in wanted if name in block.variables and name not in fetched]
    for column, name in enumerate(names, len(fetches)):
        block.add("fetch", arguments(fetches[0].outputs, "Out")[0], {"X": name}, col=column)


def _mend_flatten(block: BlockEditor, op: Any) -> None:
    """To [everything before axis, everything from it on]. PIR has no such op, and Paddle 3 crashes on it."""
    (x,), (out,) = arguments(op.inputs, "X"), arguments(op.outputs, "Out")
    dtype, rank, axis = block.tensor(x).data_type, len(block.tensor(x).dims), attribute(op, "axis", 1)
    axis += rank * (axis < 0)
    if axis in (0, rank):
        x = block.add("unsqueeze2", block.declare(dtype, [-1] * (rank + 1)), {"X": x}, axes=[axis])
        axis = max(axis, 1)
    kind = "flatten_contiguous_range"
    tail = block.add(kind, block.declare(dtype, [-1] * (axis + 1)), {"X": x}, start_axis=axis, stop_axis=-1)
    block.add(kind, out, {"X": tail}, start_axis=0, stop_axis=axis - 1)


def _keep_one_axis(block: BlockEditor, op: Any) -> None:
    """Before 2.5, Paddle had no scalars: a slice that dropped every axis gave the shape [1]."""
    (x,), (out,) = arguments(op.inputs, "Input"), arguments(op.outputs, "Out")
    dropped = list(attribute(op, "decrease_axis", []))
    dense = block.variables[x].type.type == pb.VarType.DENSE_TENSOR
    block.ops.append(op)
    if dense and dropped and len(dropped) == len(block.tensor(x).dims) and block.tensor(out).dims:
        scalar = block.declare(block.tensor(x).data_type, [])
        set_arguments(op.outputs, "Out", [scalar])
        block.add("flatten_contiguous_range", out, {"X": scalar}, start_axis=0, stop_axis=-1)


def _reduce_every_axis(op: Any) -> None:
    """Translation drops `reduce_all`, and Paddle 2 writes the axis 0 beside it."""
    for listed in op.attrs:
        if listed.name == "dim":
            del listed.ints[:], listed.longs[:]


def _mend_nms(block: BlockEditor, op: Any) -> None:
    op.type = "multiclass_nms3"
    for parameter, dims in (("Index", [-1, 1]), ("NmsRoisNum", [-1])):
        if not arguments(op.outputs, parameter):
            set_arguments(op.outputs, parameter, [block.declare(pb.VarType.INT32, dims)])
