"""A user's edits on a legacy program itself, for Paddle's run of one that its translation would get wrong."""

from dataclasses import replace
from typing import Any

from paddle.base.proto import framework_pb2 as pb

from ..errors import BadInputError
from .edits import NMS_OPS, Edits
from .legacy import Legacy, fetch_too
from .legacy_block import BlockEditor, arguments, set_attribute, walk
from .program import Program


def runs_only_as_legacy(legacy: Legacy) -> bool:
    """Translated, a quantized program fails on its INT8 weights. With float ones, its results are wrong."""
    return any("quantize" in op.type for block in legacy.message.blocks for op in block.ops)


def edited_message(legacy: Legacy, edits: Edits, edited: Program) -> Any:
    """A copy of the program that gives the results of `edited`, its translation with the edits applied."""
    variables = _variables(legacy)
    if lost := [x.name for x in edited.body.results if x.name not in variables]:
        raise BadInputError(
            f"Paddle cannot give {lost[0]} of this quantized model, since none of its variables holds it. "
            "Name another tensor with --outputs, or skip the check with --no-check."
        )
    message = _copy(legacy.message)
    block = BlockEditor(message, message.blocks[0])
    for name, value in edits.nms_attributes.items():
        set_attribute([op for op, _ in walk(message, block.block) if op.type in NMS_OPS][-1], name, value)
    results = [variables[x.name] for x in edited.body.results]
    needed = set(results)
    for op in reversed(block.block.ops):
        if op.type == "feed" or not needed.isdisjoint(_names(op.outputs)):
            block.ops.insert(0, op)
            needed.update(_names(op.inputs))
    fetch = next(op for op in block.block.ops if op.type == "fetch")
    for column, name in enumerate(results):
        block.add("fetch", arguments(fetch.outputs, "Out")[0], {"X": name}, col=column)
    block.commit()
    return message


def _variables(legacy: Legacy) -> dict[str, str]:
    """The variable that ends up holding each tensor. Translation keeps only the names that are fetched."""
    message = _copy(legacy.message)
    block = BlockEditor(message, message.blocks[0])
    block.ops = list(block.block.ops)
    written = {name for op in block.ops for name in _names(op.outputs)}
    read = written.intersection(name for op in block.ops for name in _names(op.inputs))
    fetch_too(block, sorted(x for x in read if block.variables[x].type.type == pb.VarType.DENSE_TENSOR))
    block.commit()
    program = replace(legacy, message=message).translate()
    return {x.name: name for x, name in zip(program.body.results, program.output_names)}


def _names(slots: Any) -> list[str]:
    return [name for slot in slots for name in slot.arguments]


def _copy(message: Any) -> Any:
    return pb.ProgramDesc.FromString(message.SerializeToString())
