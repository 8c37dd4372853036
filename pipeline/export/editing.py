"""Applying a user's edits to a PIR document, so that the export and Paddle's own run see the same program."""

from collections.abc import Iterator

from ..errors import BadInputError
from .edits import NMS_OPS, Edits, no_such_tensor
from .program import Json, Program, Tensor, flat, inner_blocks, top_block

_STRUCTURE = ("p", "1.data", "1.feed", "1.fetch")
_PACKING = ("0.combine", "0.split", "0.slice")


def apply_edits(program: Program, edits: Edits) -> Json:
    """The program's document, changed in place."""
    nms = [op for op in program.body.walk() if op.type in NMS_OPS]
    edits.require_nms(nms[-1].attributes if nms else None)
    for name, value in edits.nms_attributes.items():
        nms[-1].attributes[name]["D"] = value
    chosen = {name: _find(program, name) for name in edits.outputs}
    if edits.before_nms and not chosen:
        if not any(op is nms[-1] for op in program.body.operations):
            raise BadInputError(
                "The model's NMS is inside a loop or branch. Name tensors before that with --outputs."
            )
        chosen = dict(zip(("boxes", "scores", "rois_num"), flat(nms[-1].operands)))
    if chosen:
        block = top_block(program.document)
        first_free = 1 + max(_numbers(block))
        block["ops"] = [op for op in block["ops"] if op["#"] != "1.fetch"] + [
            _fetch(name, n, program.numbers[x], {"%": first_free + n, "TT": x.type})
            for n, (name, x) in enumerate(chosen.items())
        ]
    return program.document


def without_dead_ops(program: Program) -> Json:
    """Paddle runs every op that it is given, and one behind the new outputs may be one that it lacks."""
    live = {op.first_result for op in program.body.operations}
    block, kept, known = top_block(program.document), [], {0}
    for op in block["ops"]:
        results = _results(op)
        packs = op["#"] in _PACKING and all(operand["%"] in known for operand in op["I"])
        if op["#"] in _STRUCTURE or packs or live.intersection(results):
            kept.append(op)
            known.update(results)
    block["ops"] = kept
    return program.document


def _find(program: Program, name: str) -> Tensor:
    body = program.body
    known = {x.name: x for op in body.operations for x in flat(op.results) if x in program.numbers}
    known |= {op.name: flat(op.results)[0] for op in body.operations}
    known |= dict(zip(program.output_names, body.results))
    if name not in known:
        raise no_such_tensor(name, known)
    return known[name]


def _numbers(block: Json) -> Iterator[int]:
    for op in block["ops"]:
        yield from _results(op)
        for inner in inner_blocks(op):
            yield from _numbers(inner)


def _results(op: Json) -> list[int]:
    return [op["O"]["%"]] if op["#"] == "p" else [result["%"] for result in op.get("O", [])]


def _fetch(name: str, column: int, operand: int, result: Json) -> Json:
    attributes = [
        {"N": "name", "AT": {"#": "0.a_str", "D": name}},
        {"N": "col", "AT": {"#": "0.a_i32", "D": column}},
    ]
    persistable = {"N": "persistable", "AT": {"#": "0.a_array", "D": [{"#": "0.a_bool", "D": True}]}}
    return {"#": "1.fetch", "A": attributes, "I": [{"%": operand}], "O": [result], "OA": [persistable]}
