"""A model is data: what a program must not hold, checked before Paddle or the exporter sees it."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import size_limits
from ..errors import BadInputError, NotConvertibleError
from ..source import HOW_TO_EXPORT
from .program import Operation, Program, flat, plain

Sizes = dict[str, int]
"""Bytes, by the name of the tensor."""

_LISTED = """
py_func pylayer run_program create_py_reader read read_file save save_combine load load_combine pyramid_hash
tensorrt_engine openvino_engine custom_engine jit_kernel ap_facade ap_variadic
barrier fetch_barrier comm_init_all c_comm_init c_comm_init_all c_comm_init_multitrainer c_gen_nccl_id
c_gen_xccl_id gen_nccl_id listen_and_serv send recv send_v2 recv_v2 p_send p_recv p_send_array p_recv_array
partial_send partial_recv
"""
_UNSAFE_OPS = frozenset(_LISTED.split())
"""They run code or embedded engines, use files, or talk to other machines."""


def vet_ops(path: Path, ops: Iterable[tuple[str, int]]) -> None:
    """`ops` gives each op's type and depth. Paddle runs even an op that no output needs, so all count."""
    fetches = False
    for count, (kind, depth) in enumerate(ops, 1):
        if kind.removesuffix("_") in _UNSAFE_OPS:
            raise BadInputError(
                f"{path} holds the op {kind}, which runs code or uses files or the network. "
                "Export the model without it."
            )
        if count > size_limits.OPS:
            raise BadInputError(
                f"{path} has more than {size_limits.OPS:,} ops, which is the limit. Export it in parts."
            )
        if depth > size_limits.NESTING:
            raise too_deep(path)
        fetches |= kind == "fetch"
    if not fetches:
        raise BadInputError(f"{path} has no outputs, as in a training checkpoint. {HOW_TO_EXPORT}")


def too_deep(path: Path) -> BadInputError:
    return BadInputError(
        f"{path} is nested too deeply: the limit is {size_limits.NESTING} loops or branches in one another. "
        "Copy or export the model again."
    )


def too_new(path: Path, version: str) -> BadInputError:
    return BadInputError(f"{path} comes from a newer Paddle ({version}). Export it with Paddle 3.3 or older.")


def vet_program(path: Path, program: Program) -> None:
    if odd := [x.name for x in program.body.arguments if x.dtype is None]:
        raise NotConvertibleError(
            f"{path} takes {odd[0]} in a type that cannot be converted. Export the model with FP32 inputs."
        )
    vet_constants(path, sizes_of(program.weights), map(_with_sizes, program.body.walk()))


def vet_constants(path: Path, weights: Sizes, ops: Iterable[tuple[str, Sizes, Sizes]]) -> None:
    """A few ops can describe a huge constant, which the exporter or the rewrites would then compute.

    `ops` gives each op's name, operands and results.
    """
    constants, added = set(weights), 0
    for name, operands, results in ops:
        if constants.issuperset(operands):
            constants.update(results)
            added += max(0, sum(results.values()) - max(operands.values(), default=0))
            if added > size_limits.CONSTANT_BYTES:
                raise BadInputError(
                    f"{path} computes more than {size_limits.spell_bytes(size_limits.CONSTANT_BYTES)} of "
                    f"constants by {name}, which is the limit. Export the model for smaller inputs."
                )


def sizes_of(tensors: Iterable[Any], shape: Sequence[int] | None = None) -> Sizes:
    """Of our tensors or graphsurgeon's, at this shape or their own. An open dimension counts as 1."""
    return {
        x.name: math.prod(n for n in shape or x.shape or () if isinstance(n, int) and n > 0)
        * (np.dtype(x.dtype).itemsize if isinstance(x.dtype, str | np.dtype) else 4)
        for x in tensors
        if x.name
    }


def _with_sizes(op: Operation) -> tuple[str, Sizes, Sizes]:
    """The exporter fills the shape of the attribute, whatever the result declares."""
    filled = plain(op.attributes["shape"]) if op.type == "full" else None
    return op.name, sizes_of(flat(op.operands)), sizes_of(flat(op.results), filled)
