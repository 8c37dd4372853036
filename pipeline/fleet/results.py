"""What a batch gives: updates on the way, then summary.json, and the same as JUnit XML."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from pydantic import BaseModel, Field

from ..report import Check
from ..scratch import scratch_in
from .steps import Cause

FORMAT = 1
SUMMARY, JUNIT = "summary.json", "junit.xml"
_EXIT_STATUS = {"mismatch": 1, "bad-input": 2, "disk": 2}
_LOG_TAIL = 20_000

StageState = Literal["cached", "ran", "failed", "to run"]


class JobResult(BaseModel):
    name: str
    model: str
    options: dict[str, Any]
    """Those that differ from their defaults."""
    status: Literal["ok", "failed", "planned"] = "planned"
    stages: dict[str, StageState] = {}
    seconds: float = 0
    """The work that this run did for it, without the time that it waited."""
    target: str | None = None
    agrees: bool | None = None
    """None if nothing was compared."""
    check: Check | None = None
    notes: list[str] = []
    folder: str | None = None
    """Relative to the batch's folder, as `log` is."""
    cause: Cause | None = None
    error: str | None = None
    log: str | None = None

    @property
    def cached(self) -> bool:
        return set(self.stages.values()) == {"cached"}


@dataclass(frozen=True)
class Update:
    job: str
    total: int
    stage: str | None = None
    """The stage that starts now. None when it ends."""
    result: JobResult | None = None


Listener = Callable[[Update], None]


class BatchResult(BaseModel):
    format: int = FORMAT
    status: Literal["ok", "failed", "planned"]
    seconds: float
    jobs: list[JobResult]
    folder: Path = Field(default=Path(), exclude=True)

    @property
    def failed(self) -> list[JobResult]:
        return [job for job in self.jobs if job.status == "failed"]

    @property
    def exit_status(self) -> int:
        """The highest that `convert` would give for any job."""
        return max((_EXIT_STATUS.get(job.cause or "", 3) for job in self.failed), default=0)

    def save(self) -> None:
        with scratch_in(self.folder) as scratch:
            self._junit().write(scratch / JUNIT, encoding="utf-8", xml_declaration=True)
            (scratch / SUMMARY).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
            for name in (JUNIT, SUMMARY):
                (scratch / name).replace(self.folder / name)

    def _junit(self) -> "ElementTree.ElementTree[Any]":
        totals: dict[str, Any] = {
            "tests": len(self.jobs),
            "failures": len(self.failed),
            "errors": 0,
            "time": self.seconds,
        }
        root = ElementTree.Element("testsuites")
        suite = _add(root, "testsuite", name="paddle2trt batch", **totals)
        for job in self.jobs:
            case = _add(suite, "testcase", classname="paddle2trt", name=job.name, time=job.seconds)
            properties = _add(case, "properties")
            for name in ("target", "agrees", "cached"):
                _add(properties, "property", name=name, value=str(getattr(job, name)).lower())
            if job.error:
                _add(case, "failure", job.error, type=job.cause, message=job.error.splitlines()[0])
            lines = [f"{x.name}: {x.detail}" for x in job.check.outputs] if job.check else []
            if job.log:
                lines.append((self.folder / job.log).read_text("utf-8", "replace")[-_LOG_TAIL:])
            _add(case, "system-out", "\n".join([*lines, *job.notes]))
        ElementTree.indent(root)
        return ElementTree.ElementTree(root)


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: Any) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name: _legal(str(x)) for name, x in attributes.items()})
    element.text = _legal(text) or None
    return element


def _legal(text: str) -> str:
    """Logs hold colour codes, and XML has no way to write a control character."""
    return re.sub("\x1b\\[[0-9;]*m|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", text)
