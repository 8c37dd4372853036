"""Reading PIR, the JSON form of a Paddle 3 program."""

import json
from collections.abc import Iterator
from pathlib import Path

from ..errors import BadInputError
from .pir_reader import Reader
from .program import Json, Program, inner_blocks, top_block
from .vetting import too_deep, too_new, vet_ops

_NEWEST_VERSION = 4


def read_document(path: Path) -> Json:
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise BadInputError(f"{path} is not valid JSON ({error}). Copy or export the model again.") from None
    except RecursionError:
        raise too_deep(path) from None
    if not isinstance(document, dict) or "base_code" not in document:
        raise BadInputError(
            f"{path} is not a Paddle program. Name the model.json that paddle.jit.save wrote."
        )
    return document


def read_pir(document: Json, path: Path) -> Program:
    try:
        if (version := document["base_code"]["version"]) > _NEWEST_VERSION:
            raise too_new(path, f"PIR version {version}")
        vet_ops(path, _ops_in(top_block(document)))
        return Reader().program(document)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise BadInputError(f"{path} is damaged ({error!r}). Copy or export the model again.") from None
    except RecursionError:
        raise too_deep(path) from None


def _ops_in(block: Json, depth: int = 0) -> Iterator[tuple[str, int]]:
    for op in block["ops"]:
        yield op["#"].rpartition(".")[2], depth
        for inner in inner_blocks(op):
            yield from _ops_in(inner, depth + 1)
