"""report.json: the one record of a conversion, which the terminal, `run` and `build` all read."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from paddle2trt.rewrites.core.rewrite import Event, Limit, NmsMode
from paddle2trt.rewrites.runner import Output

from .errors import BadInputError

FORMAT = 1
FILE = "report.json"
Precision = Literal["fp32", "fp16", "int8"]
Backend = Literal["tensorrt", "onnxruntime"]


class Options(BaseModel, frozen=True):
    """Everything but the shapes that decides what model.onnx and the engine are."""

    target: str
    precision: Precision = "fp32"
    keep_fp32: list[str] = []
    nms: NmsMode = "auto"
    nms_candidates: int | None = Field(None, gt=0)
    nms_rounds: int | None = Field(None, gt=0)
    tactic_sources: list[str] | None = None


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


class OutputCheck(BaseModel):
    name: str
    agrees: bool
    detail: str


class Check(BaseModel):
    backend: Backend
    inputs: Literal["given", "generated"]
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
    engine: EngineInfo | None = None
    check: Check | None = None
    remarks: list[str] = []
    seconds: dict[str, float] = {}
    folder: Path = Field(Path(), exclude=True)
    """Where it lies. Not stored, so that a folder can move."""

    @classmethod
    def load(cls, folder: str | Path) -> Report:
        path = Path(folder).expanduser().absolute() / FILE
        if not path.is_file():
            raise BadInputError(f"{path} is missing. Name a folder that `paddle2trt convert` wrote.")
        try:
            if (found := _Header.model_validate_json(path.read_bytes()).format) > FORMAT:
                raise BadInputError(
                    f"{path} has format {found}, from a newer paddle2trt. Upgrade to read it."
                )
            report = cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise BadInputError(
                f"{path} is damaged ({first_problem(error)}). Convert the model again."
            ) from None
        report.folder = path.parent
        return report

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


class _Header(BaseModel):
    format: int


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
