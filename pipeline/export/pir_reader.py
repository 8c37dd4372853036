"""From a PIR document to a Program.

Two things change on the way. Lists of tensors lose their packing ops. And after an in-place op, a reader of
the old tensor, under any of its names, reads the new one; a loop or branch hands such writes out as results.
"""

from collections import Counter
from typing import Any

from .program import (
    Block,
    Json,
    Operand,
    Operation,
    Program,
    Tensor,
    flat,
    inner_blocks,
    plain,
    require_sizes,
    top_block,
)

_OVERWRITES = {"assign_out_": 1, "batch_norm_": None, "sync_batch_norm_": None}
"""The operand that an in-place op's first result overwrites, where that is not the first."""
_COUNTS = {"#": "0.t_dtensor", "D": [{"#": "0.t_i32"}, [-1], "NCHW", [], 0]}
_IGNORED = ("0.shadow_output", "0.set_parameter")


class Reader:
    def __init__(self) -> None:
        self.values: dict[int, Any] = {0: None}
        self.storage: dict[Tensor, Tensor] = {}
        """For a tensor that shares its memory: the first name of that memory."""
        self.latest: dict[Tensor, Tensor] = {}
        """For memory that was overwritten: what it holds now."""
        self.counts: Counter[str] = Counter()
        self.feeds: list[tuple[int, Tensor]] = []
        self.fetches: list[tuple[int, str, Tensor]] = []
        self.weights: dict[str, Tensor] = {}

    def program(self, document: Json) -> Program:
        body = self.block(top_block(document), "")
        body.arguments = [tensor for _, tensor in sorted(self.feeds, key=lambda feed: feed[0])]
        fetches = sorted(self.fetches, key=lambda fetch: fetch[0])
        body.results = [tensor for *_, tensor in fetches]
        _drop_unused(body)
        numbers = {x: number for number, x in self.values.items() if isinstance(x, Tensor)}
        return Program(body, [name for _, name, _ in fetches], list(self.weights.values()), document, numbers)

    def block(self, raw: Json, owner: str) -> Block:
        block = Block([Tensor(f"{owner}:in{n}", a["TT"]) for n, a in enumerate(raw["args"])])
        self.values.update({a["#"]: tensor for a, tensor in zip(raw["args"], block.arguments)})
        for op in raw["ops"]:
            if op["#"] == "p":
                self.weight(op["A"][3], op["O"])
            elif op["#"] not in _IGNORED:
                self.operation(op, block)
        return block

    def weight(self, name: str, result: Json) -> None:
        if name.endswith("__non_persistable"):  # An RNN's dropout state, which no file holds
            self.values[result["%"]] = None
        else:
            self.values[result["%"]] = self.weights.setdefault(name, Tensor(name, result["TT"]))

    def operation(self, op: Json, block: Block) -> None:
        kind, outputs = op["#"].partition(".")[2], op.get("O", [])
        operands = [self.current(self.values[operand["%"]]) for operand in op.get("I", [])]
        attributes = {a["N"]: a["AT"] for a in op.get("A", [])}
        for attribute in attributes.values():
            plain(attribute)  # so that a damaged one shows here
        if kind == "full":
            require_sizes(plain(attributes["shape"]))
        if op["#"] == "0.combine":
            if any(isinstance(operand, list) for operand in operands):
                raise ValueError("a list of lists")
            self.values[outputs[0]["%"]] = operands
        elif op["#"] in ("0.split", "0.slice"):
            parts = operands[0] if kind == "split" else [operands[0][plain(attributes["index"])]]
            self.values.update({result["%"]: part for result, part in zip(outputs, parts)})
        elif op["#"] == "2.yield":
            block.results = [*map(_tensor, operands)]
        elif kind == "data" and any(
            a["N"] == "persistable" and any(plain(a["AT"])) for a in op.get("OA", [])
        ):
            self.weight(plain(attributes["name"]), outputs[0])
        elif kind in ("data", "feed"):
            feed = self.values[outputs[0]["%"]] = Tensor(plain(attributes["name"]), outputs[0]["TT"])
            self.feeds.append((plain(attributes["col"]) if kind == "feed" else len(self.feeds), feed))
        elif kind == "fetch":
            self.fetches.append(
                (plain(attributes["col"]), str(plain(attributes["name"])), _tensor(operands[0]))
            )
        else:
            name = f"{kind}.{self.counts[kind]}"
            self.counts[kind] += 1
            results = [_result(f"{name}:{n}", result.get("TT")) for n, result in enumerate(outputs)]
            if kind == "generate_proposals":  # Paddle declares its counts as floats, or as one scalar
                results[2] = Tensor(f"{name}:2", _COUNTS)
            self.values.update({raw["%"]: result for raw, result in zip(outputs, results)})
            operation = Operation(kind, name, operands, results, attributes)
            operation.first_result = outputs[0]["%"] if outputs else 0
            self.nest(operation, inner_blocks(op))
            self.follow_writes(operation)
            block.operations.append(operation)

    def current(self, operand: Any) -> Any:
        if isinstance(operand, list):
            return [self.current(part) for part in operand]
        return self.latest.get(self.storage.get(operand, operand), operand)

    def follow_writes(self, op: Operation) -> None:
        shares = op.type.startswith("share_data")
        at = _OVERWRITES.get(op.type, 0) if shares or op.type.endswith("_") else None
        if (
            at is not None
            and isinstance(old := op.operands[at], Tensor)
            and isinstance(new := op.results[0], Tensor)
        ):
            memory = self.storage[new] = self.storage.get(old, old)
            if not shares:
                self.latest[memory] = new

    def nest(self, op: Operation, raws: list[Json]) -> None:
        """Read a loop's or branch's blocks, and add a result for each outer tensor that they overwrite."""
        before, endings = self.latest, []
        for n, raw in enumerate(raws):
            self.latest = dict(before)
            op.blocks.append(self.block(raw, f"{op.name}:{n}"))
            endings.append(self.latest)
        self.latest = before
        inner = {x for block in op.blocks for x in block.made()}
        written = {
            m: None
            for ending in endings
            for m, x in ending.items()
            if m not in inner and before.get(m) is not x
        }
        for memory in written:
            old = before.get(memory, memory)
            new = Tensor(f"{op.name}:{len(op.results)}", old.type)
            for block, ending in zip(op.blocks, endings):
                block.results.append(ending.get(memory, memory))
            if op.type == "while":
                (body,) = op.blocks
                body.arguments.append(Tensor(f"{op.name}:0:in{len(body.arguments)}", old.type))
                _replace(
                    body,
                    lambda x, memory=memory: x not in inner and self.storage.get(x, x) is memory,
                    body.arguments[-1],
                )
                op.operands.append(old)
            op.results.append(new)
            self.storage[new], self.latest[memory] = memory, new


def _tensor(operand: Operand) -> Tensor:
    if not isinstance(operand, Tensor):
        raise TypeError("a result is not a tensor")
    return operand


def _result(name: str, kind: Json | None) -> Operand:
    if kind and kind["#"] == "0.t_vec":
        return [Tensor(f"{name}.{n}", part) for n, part in enumerate(kind["D"])]
    return Tensor(name, kind)


def _replace(block: Block, matches: Any, new: Tensor) -> None:
    def swap(operand: Any) -> Any:
        return (
            [*map(swap, operand)]
            if isinstance(operand, list)
            else new
            if operand and matches(operand)
            else operand
        )

    block.results = swap(block.results)
    for op in block.operations:
        op.operands = swap(op.operands)
        for inner in op.blocks:
            _replace(inner, matches, new)


def _drop_unused(block: Block) -> set[Tensor]:
    """Remove the ops that no result needs. Gives every tensor that is still read."""
    needed, kept = set(block.results), []
    for op in reversed(block.operations):
        if not needed.isdisjoint(flat(op.results)):
            kept.append(op)
            needed.update(flat(op.operands), *map(_drop_unused, op.blocks))
    block.operations = kept[::-1]
    return needed
