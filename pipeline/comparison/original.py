"""The model that was converted, as the reference for outputs and for any tensor inside."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..export.edits import Edits
from ..export.onnx_model import OnnxModel
from ..export.paddle_model import PaddleModel
from ..export.summary import Subject
from ..onnx_files import read_model
from ..source import find_libraries, find_source
from .tracing import Reference
from .walk import Walker, origin

_TENSORS_AT_ONCE = 300
_UNFETCHABLE = ("while.", "if.")


def can_run(model: str | Path) -> bool:
    return Path(model).suffix == ".onnx" or all(map(find_spec, ("paddle", "paddle2onnx")))


class Original:
    def __init__(
        self, model: str | Path, edits: Edits | None = None, op_libraries: Sequence[str | Path] = ()
    ) -> None:
        self._subject = Subject(find_source(model), edits or Edits(), find_libraries(op_libraries))
        self.source = self._subject.source
        self._is_onnx = self.source.program.suffix == ".onnx"
        self.label = "the ONNX file" if self._is_onnx else "Paddle"

    @cached_property
    def model(self) -> PaddleModel | OnnxModel:
        return OnnxModel(self._subject) if self._is_onnx else PaddleModel(self._subject)

    def predict(self, feeds: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self.model.predict(feeds)[0]

    def reference(self, feeds: Mapping[str, np.ndarray], exported: Walker) -> Reference:
        if self._is_onnx:
            with tempfile.TemporaryDirectory() as folder:
                self.model.export((), path := Path(folder, "original.onnx"))
                return Reference.of(self.label, Walker(read_model(path).graph), feeds)

        fetchable = {x.name for x in self.model.summary.tensors if not x.name.startswith(_UNFETCHABLE)}
        # Paddle folds constants away before it runs.
        known = {name: name for name in fetchable & exported.varying() - _overwritten(exported)}
        for node in reversed(exported.nodes):  # The rewrites drop an Identity, and keep the name before it.
            if node.op_type == "Identity" and node.output[0] in known:
                known.setdefault(node.input[0], known[node.output[0]])

        def fetch(names: Sequence[str]) -> Iterator[tuple[str, Any]]:
            for start in range(0, len(names), _TENSORS_AT_ONCE):
                part = names[start : start + _TENSORS_AT_ONCE]
                values = self._fetch(tuple(dict.fromkeys(known[name] for name in part)), feeds)
                yield from ((name, values.get(known[name])) for name in part)

        return Reference(self.label, known.keys(), fetch)

    def _fetch(self, names: tuple[str, ...], feeds: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        edits = self._subject.edits.model_copy(update={"outputs": names, "before_nms": False})
        return dict(zip(names, PaddleModel(replace(self._subject, edits=edits)).predict(feeds)[0]))


def _overwritten(exported: Walker) -> set[str]:
    """Paddle fetches at the end of the run, when an in-place op has replaced what it read."""
    found = set[str]()
    for node in exported.nodes:
        kind = origin(node).rpartition(".")[0]
        if kind.startswith("share_data"):
            found.update([*node.input, *node.output])
        elif kind in ("while", "if", "assign_out_"):
            found.update(node.input)
        elif kind.endswith("_") and "batch_norm" not in kind:
            found.update(node.input[:1])
    return found
