"""report.json: the one record of a conversion, which the terminal, `run` and `build` all read."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites.core.rewrite import Event, Limit, NmsMode, Precision
from paddle2trt.rewrites.runner import Output

from .errors import BadInputError
from .export.edits import Edits
from .user_files import reading, require_contents

FORMAT = 1
FILE = "report.json"
Calibrator = Literal["minmax", "entropy", "percentile"]
Backend = Literal["tensorrt", "onnxruntime"]


class Options(BaseModel, frozen=True):
    """Everything but the shapes that decides what model.onnx and the engine are."""

    target: str
    precision: Precision = "fp32"
    keep_fp32: list[str] = []
    calibrator: Calibrator = "minmax"
    nms: NmsMode = "auto"
    nms_candidates: int | None = Field(default=None, gt=0)
    nms_rounds: int | None = Field(default=None, gt=0)
    edits: Edits = Edits()
    keep_ops: list[str] = []
    refittable: bool = False
    tactic_sources: list[str] | None = None
    optimization_level: int | None = Field(default=None, ge=0, le=5)
    workspace_mib: int | None = Field(default=None, gt=0)
    forms: dict[str, str] = {}
    """The form of each lowering that has several, where it is not the default."""


class InputRange(BaseModel, frozen=True):
    name: str
    dtype: str
    min: tuple[int, ...]
    opt: tuple[int, ...]
    max: tuple[int, ...]


class CutOffs(BaseModel, frozen=True):
    """Where the model's last NMS stops taking rows."""

    score_threshold: float
    keep_top_k: int


class EngineInfo(BaseModel):
    tensorrt: str
    gpu: str | None
    """None for an engine that was built without one."""


class Reference(BaseModel):
    """Where the outputs that a folder keeps come from."""

    source: str
    inputs: Literal["given", "generated"]


class OutputCheck(BaseModel):
    name: str
    agrees: bool
    detail: str


class Check(BaseModel):
    backend: Backend
    outputs: list[OutputCheck]
    passed_limits: list[str] = []
    remarks: list[str] = []

    @property
    def agrees(self) -> bool:
        return all(output.agrees for output in self.outputs) and not self.passed_limits


class Report(BaseModel):
    format: int = FORMAT
    status: Literal["ok", "failed"] = "ok"
    model: str
    versions: dict[str, str]
    options: Options
    inputs: list[InputRange]
    outputs: list[Output]
    limits: list[Limit]
    rewrites: list[Event]
    fp32_nodes: list[str] = []
    cut_offs: CutOffs | None = None
    quantized: bool = False
    activation_ranges: dict[str, float] = {}
    """For a model that we quantized: the largest magnitude of each calibrated tensor."""
    tuning: dict[str, float | str] = {}
    """For each variant that --tune tried: its milliseconds, or why it was left out."""
    engine: EngineInfo | None = None
    no_engine: str | None = None
    """Why there is no engine, though one was asked for."""
    reference: Reference | None = None
    check: Check | None = None
    no_check: str | None = None
    """Why there is no check, though one was asked for."""
    remarks: list[str] = []
    seconds: dict[str, float] = {}
    folder: Path = Field(default=Path(), exclude=True)
    """Where it lies. Not stored, so that a folder can move."""

    @classmethod
    def load(cls, folder: str | Path) -> Report:
        path = Path(folder).expanduser().absolute() / FILE
        with reading(path):
            if not path.is_file():
                raise BadInputError(f"{path} is missing. Name a folder that `paddle2trt convert` wrote.")
            require_contents(path)
            text = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        try:
            if (found := _Header.model_validate_json(text).format) > FORMAT:
                raise BadInputError(
                    f"{path} has format {found}, from a newer paddle2trt. Upgrade to read it."
                )
            report = cls.model_validate_json(text)
        except ValidationError as error:
            raise _damaged(path, first_problem(error)) from None
        if report.options.target not in TARGETS:
            raise _damaged(path, f"there is no target {report.options.target}")
        types = [x.dtype for x in report.inputs] + [x.dtype for x in report.outputs]
        if odd := [name for name in types if name not in np.sctypeDict]:
            raise _damaged(path, f"there is no type {odd[0]}")
        report.folder = path.parent
        return report

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


class _Header(BaseModel):
    format: int


def _damaged(path: Path, problem: str) -> BadInputError:
    return BadInputError(f"{path} is damaged ({problem}). Convert the model again.")


def make_options(**given: Any) -> Options:
    try:
        return Options(**given)
    except ValidationError as error:
        raise BadInputError(f"Bad option {first_problem(error).removeprefix('edits.')}.") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
