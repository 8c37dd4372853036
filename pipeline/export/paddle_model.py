"""A Paddle model, seen from outside the worker that holds it."""

import bisect
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import size_limits
from ..errors import BadInputError, NotConvertibleError, require
from ..user_files import require_contents
from ..worker import Crash, Stall, worker_for
from .stock_ops import STOCK_OPS
from .summary import Subject, Summary

LOAD_SECONDS = 300
EXPORT_SECONDS = 900
PREDICT_SECONDS = 1800
SEARCH_SECONDS = 300
"""For each try in the search for the op that the exporter aborts on."""


class PaddleModel:
    def __init__(self, subject: Subject) -> None:
        require_contents(subject.source.program, size_limits.PROGRAM_BYTES)
        for module in ("paddle", "paddle2onnx"):
            require(module, "Reading a Paddle model")
        self.source, self._subject = subject.source, subject
        self.format = "legacy" if self.source.legacy else "pir"
        self._worker = worker_for("paddle")
        self.summary: Summary = self._read("export.child:load")

    def unsupported(self, whole: Collection[str]) -> list[str]:
        return sorted(
            op for op in self.summary.ops if op not in whole and op.removesuffix("_") not in STOCK_OPS
        )

    def export(self, whole: Collection[str], path: Path) -> None:
        """Write exported.onnx, with the ops of these types kept whole."""
        if missing := self.unsupported(whole):
            listed = ", ".join(f"{op} (×{self.summary.ops[op]})" for op in missing)
            raise NotConvertibleError(
                f"{self.source.program} has ops that cannot be converted: {listed}. "
                "Stop the graph before them with --outputs, or give each a rewrite (see docs/extending.md)."
            )
        try:
            self._worker.call("export.child:export", self._subject, whole, path, seconds=EXPORT_SECONDS)
        except Stall as stall:
            raise NotConvertibleError(
                f"The export of {self.source.program} stalled: {stall}\n"
                "Free some memory and try again, or stop the graph earlier with --outputs."
            ) from None
        except Crash as crash:
            self._read("export.child:load_in_paddle")  # The file may be at fault, and not the exporter.
            raise NotConvertibleError(
                f"paddle2onnx failed on {self._culprit(whole)} in {self.source.program}: {crash}"
            ) from None

    def predict(self, feeds: Mapping[str, np.ndarray]) -> tuple[list[np.ndarray], str]:
        """The outputs to check against, and whose they are."""
        try:
            return self._worker.call(
                "export.child:predict", self._subject, dict(feeds), seconds=PREDICT_SECONDS
            ), "Paddle"
        except Crash as crash:
            raise BadInputError(
                f"Paddle itself cannot run {self.source.program} on the check's inputs: {crash}\n"
                "Give real inputs with --inputs, a custom op's kernel with --op-library, "
                "or skip the check with --no-check."
            ) from None

    def _read(self, function: str) -> Any:
        try:
            return self._worker.call(function, self._subject, seconds=LOAD_SECONDS)
        except Crash as crash:
            raise BadInputError(
                f"Paddle cannot read {self.source.program}: {crash}\nCopy or export the model again."
            ) from None

    def _culprit(self, whole: Collection[str]) -> str:
        """The exporter aborts without naming the op, so look for the shortest program that it fails on."""

        def fails(last: int) -> bool:
            try:
                self._worker.call(
                    "export.child:export_first", self._subject, whole, last + 1, seconds=SEARCH_SECONDS
                )
            except Stall:
                raise
            except Crash:
                return True
            return False

        try:
            ops = self._worker.call(
                "export.child:describe_stock_ops", self._subject, whole, seconds=SEARCH_SECONDS
            )
            first = bisect.bisect_left(range(len(ops)), True, key=fails)
        except Stall:
            return f"an op (the search for the op stalled, and was ended after {SEARCH_SECONDS:g} seconds)"
        return ops[first] if first < len(ops) else "an unknown op"
