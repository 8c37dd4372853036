"""Input shapes from the YAML file that PaddleDetection, PaddleX or PaddleSeg ships with a model."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from . import size_limits
from .errors import BadInputError
from .export.summary import TensorInfo
from .user_files import reading, require_contents

FILES = ("infer_cfg.yml", "inference.yml", "deploy.yaml")
_SHORTEST_SIDE = 128
"""Of an image that keeps its aspect ratio. The files set no lower bound."""

Range = list[list[int]]
"""The smallest, optimal and largest shape."""


def find_settings(folder: Path) -> tuple[Path, dict[str, Any]] | None:
    path = next((folder / name for name in FILES if (folder / name).is_file()), None)
    if path is None:
        return None
    with reading(path):
        if path.stat().st_size:
            require_contents(path, size_limits.YAML_BYTES)
        text = path.read_bytes()
    try:
        settings = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        # Beside its own errors, PyYAML lets through those of a value that does not fit its tag.
        raise BadInputError(
            f"{path} is not valid YAML: {error}\nMend it, as UTF-8, or give the shapes with --shape."
        ) from None
    return path, settings if isinstance(settings, dict) else {}


def released_shapes(folder: Path, inputs: Sequence[TensorInfo]) -> tuple[dict[str, Range], str]:
    """A range for each input that the folder's YAML file describes, and that file's name."""
    if (found := find_settings(folder)) is None:
        return {}, ""
    path, settings = found
    try:
        listed = next(_values(settings, "trt_dynamic_shapes", "dynamic_shapes"), None) or {}
        shapes = {x.name: listed[x.name] for x in inputs if x.name in listed}
        image = next((x for x in inputs if len(x.shape) == 4 and -1 in x.shape[1:]), None)
        if image and image.name not in shapes and (sizes := _image_sizes(settings)):
            shapes[image.name] = [[1, 3, *size] for size in sizes]
        return {x.name: _range(x, shapes[x.name]) for x in inputs if x.name in shapes}, path.name
    except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise BadInputError(
            f"Cannot read input shapes from {path} ({error!r}). Give them with --shape."
        ) from None


def preprocessing(settings: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Each step's name and parameters. The suites write a step as {type: Name, …} or as {Name: {…}}."""
    steps = next(_values(settings, "Preprocess", "transform_ops", "transforms"), None) or []
    named = [
        (step["type"], step) if "type" in step else next(iter(step.items()), ("", None)) for step in steps
    ]
    return [(name, parameters or {}) for name, parameters in named]


def _range(x: TensorInfo, shapes: Range) -> Range:
    """Where the program fixes a dimension, that holds."""
    found = [
        [int(n if fixed < 0 else fixed) for n, fixed in zip(shape, x.shape, strict=True)] for shape in shapes
    ]
    found = found * 3 if len(found) == 1 else found
    in_order = len(found) == 3 and all(0 < low <= best <= high for low, best, high in zip(*found))
    if not in_order or math.prod(found[2]) > size_limits.INPUT_ELEMENTS:
        raise ValueError(f"{x.name} would range over {found}")
    return found


def _image_sizes(settings: dict[str, Any]) -> Range | None:
    """[height, width] for each of the three shapes."""
    deploy = settings.get("Deploy") or {}
    if len(shape := deploy.get("input_shape") or []) == 4 and min(size_pair(shape[2:])) > 0:
        return [shape[2:]] * 3
    sizes = None
    for name, step in preprocessing(settings):
        if name in ("Resize", "WarpAffine", "LetterBoxResize") and "target_size" in step:
            pair = size_pair(step["target_size"])[:: -1 if deploy else 1]  # PaddleSeg puts the width first
            free = [[_SHORTEST_SIDE] * 2, sorted(pair), [max(pair)] * 2]
            sizes = free if step.get("keep_ratio") and name == "Resize" else [pair] * 3
        elif name in ("Pad", "CropImage", "ResizeImage") and step.get("size"):
            sizes = [size_pair(step["size"])[:: 1 if name == "Pad" else -1]] * 3
        elif name in ("RecResizeImg", "ClsResizeImg"):
            sizes = [step["image_shape"][1:]] * 3
        elif name == "PadStride" and sizes and (stride := int(step.get("stride", 0))) > 0:
            sizes = [[-(-n // stride) * stride for n in size] for size in sizes]
    return sizes


def size_pair(size: Any) -> list[int]:
    return [int(n) for n in size] if isinstance(size, list) else [int(size)] * 2


def _values(node: Any, *keys: str) -> Iterator[Any]:
    """What these keys hold, at any depth."""
    if isinstance(node, dict):
        yield from (node[key] for key in keys if key in node)
        for child in node.values():
            yield from _values(child, *keys)


class _Loader(yaml.SafeLoader):
    """The suites dump Python's tuples, which the safe loader alone refuses."""

    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._count, self._sizes = 0, dict[Any, int]()

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Counts the values as they will be walked: a few aliases can stand for billions, or for a cycle."""
        start, alias = self._count, self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        self._count += self._sizes.get(node, size_limits.YAML_VALUES) if alias else 1
        if self._count > size_limits.YAML_VALUES:
            raise yaml.YAMLError(
                f"it stands for more than {size_limits.YAML_VALUES:,} values, which is the limit"
            )
        self._sizes[node] = self._count - start
        return node


def _tuple(loader: _Loader, node: Any) -> list[Any]:
    return loader.construct_sequence(node)


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _tuple)
