"""The sets of inputs on which a comparison runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..arrays import Arrays, read_feeds
from ..errors import BadInputError
from ..export.summary import TensorInfo
from ..report import InputRange
from ..samples import generate_feeds
from ..shapes import check_in_range
from .exchange import load_inputs
from .walk import Walker

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
_KEEP_IDS = ("Cast", "Identity", "Max", "Reshape", "Squeeze", "Unsqueeze", "Where")
"""Max and Where are how a negative index is made to count from the front."""

Labelled = list[tuple[str, dict[str, np.ndarray]]]


def read_inputs(source: Arrays, inputs: Sequence[InputRange], model: str | Path) -> Labelled:
    """`source` is arrays, a .npz, Polygraphy's JSON, an image, or a folder of such files."""
    if isinstance(source, Mapping):
        found = [("the given inputs", read_feeds(source, inputs))]
    else:
        found = [case for path in _files(Path(source).expanduser()) for case in _read(path, inputs, model)]
    for label, feeds in found:
        try:
            check_in_range(feeds, inputs)
        except BadInputError as error:
            raise BadInputError(f"{label}: {error}") from None
    return found


def first_inputs(source: Arrays, inputs: Sequence[TensorInfo], model: str | Path) -> dict[str, np.ndarray]:
    """For a model that has no ranges yet."""
    if isinstance(source, Mapping):
        return read_feeds(source, inputs)
    shapes = [tuple(max(n, 1) for n in x.shape) for x in inputs]
    ranges = [InputRange(name=x.name, dtype=x.dtype, min=s, opt=s, max=s) for x, s in zip(inputs, shapes)]
    return _read(_files(Path(source).expanduser())[0], ranges, model)[0][1]


def generated_inputs(inputs: Sequence[InputRange], seed: int, graph: Walker) -> Labelled:
    if seed < 0:
        raise BadInputError(f"--seed {seed} is negative. Give 0 or more.")
    return [(f"seed {seed}", generate_feeds(inputs, seed, _vocabulary(graph)))]


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    listed = sorted(file for file in path.iterdir() if not file.name.startswith("."))
    for suffixes in ((".npz",), IMAGE_SUFFIXES, (".json",)):
        if files := [file for file in listed if file.suffix.lower() in suffixes]:
            return files
    raise BadInputError(f"{path} holds no .npz file, image or Polygraphy JSON. Name other --inputs.")


def _read(path: Path, inputs: Sequence[InputRange], model: str | Path) -> Labelled:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        from .images import image_feeds

        return [(path.name, image_feeds(path, inputs, Path(model).expanduser()))]
    if path.suffix.lower() == ".json":
        return [(f"{path.name}[{n}]", read_feeds(feeds, inputs)) for n, feeds in enumerate(load_inputs(path))]
    return [(path.name, read_feeds(path, inputs))]


def _vocabulary(graph: Walker) -> int:
    """The rows of the largest table that an input indexes, which is that of the words."""
    carriers, rows = {x.name for x in graph.graph.input if x.name not in ("position_ids", "pos_ids")}, [2]
    for node in graph.nodes:
        if node.op_type in _KEEP_IDS and not carriers.isdisjoint(node.input):
            carriers.update(node.output)
        elif node.op_type == "Gather" and node.input[1] in carriers and node.input[0] in graph.weights:
            rows.append(len(graph.weights[node.input[0]]))
    return max(rows)
