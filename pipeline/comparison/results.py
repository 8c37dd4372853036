"""The one record of a comparison, which the terminal, JSON, HTML and the notebook all read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, InstanceOf, computed_field

from ..agreement import Verdict

Stage = Literal["export", "rewrite", "fp16", "engine"]
SUBJECTS: dict[Stage, str] = {
    "export": "exported.onnx",
    "rewrite": "model.onnx",
    "fp16": "simulated FP16",
    "engine": "model.engine",
}


class CaseResult(BaseModel):
    """One stage on one set of inputs."""

    inputs: str
    outputs: list[Verdict] = []
    problems: list[str] = []
    """The bounds that these inputs pass, or why the stage failed on them."""

    @property
    def agrees(self) -> bool:
        return all(self.outputs) and not self.problems


class StageResult(BaseModel):
    stage: Stage
    subject: str
    cases: list[CaseResult] = []
    not_run: str | None = None
    doubt: str | None = None
    """Why a difference here does not count against the conversion."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agrees(self) -> bool | None:
        return None if self.not_run else all(case.agrees for case in self.cases)

    @property
    def alarms(self) -> bool:
        return self.agrees is False and not self.doubt

    @property
    def worst(self) -> CaseResult:
        """The first case that differs, or else the one with the largest error."""
        return max(
            self.cases,
            key=lambda case: np.inf if not case.agrees else max(x.relative_error or 0 for x in case.outputs),
        )


class LayerError(BaseModel):
    tensor: str
    error: float | None
    """As a share of the tensor's largest magnitude. None for another shape, or for NaN or infinity."""


class Suspect(BaseModel):
    """A node that FP16 does not suit."""

    node: str
    tensor: str
    problem: Literal["overflow", "accuracy"]
    largest: float
    """The largest magnitude that it reads or writes, in FP32."""


class Culprit(BaseModel):
    stage: Stage
    reason: str
    inputs: str = ""
    """The set of inputs on which it was found."""
    tensor: str | None = None
    """The first tensor of model.onnx that diverges; of exported.onnx, if only that file is wrong."""
    node: str | None = None
    """The node that writes it."""
    rewrite: str | None = None
    """The rewrite that made that node."""
    op: str | None = None
    """The Paddle op, such as conv2d.3."""
    op_type: str | None = None
    op_output: str | None = None
    attributes: dict[str, Any] = {}
    merged_ops: list[str] = []
    """Other Paddle ops that were folded into the node."""
    edits: list[str] = []
    """How the node differs from the one that the rewrites make."""
    error: float | None = None
    suspects: list[Suspect] = []
    keep_fp32: list[str] = []
    option: str | None = None
    """What to add to `convert`."""
    reproducer: Path | None = None


@dataclass(frozen=True)
class Sample:
    """The arrays behind the verdict, for pictures."""

    feeds: dict[str, np.ndarray]
    expected: list[np.ndarray]
    actual: list[np.ndarray]
    verdicts: list[Verdict]
    subject: str


class Comparison(BaseModel):
    reference: str
    """Whose outputs every stage is held against."""
    stages: list[StageResult]
    remarks: list[str] = []
    culprit: Culprit | None = None
    layers: list[LayerError] = []
    folder: Path | None = None
    sample: InstanceOf[Sample] | None = Field(None, exclude=True, repr=False)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def agrees(self) -> bool:
        return not any(stage.alarms for stage in self.stages)
