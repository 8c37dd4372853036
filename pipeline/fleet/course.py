"""A job's way through the stages: which of its options each one reads, and what the results add up to."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from .. import folder as files
from ..errors import BadInputError
from ..report import FILE as REPORT
from ..report import Reference, Report
from ..source import find_source
from .cache import Entry
from .content import Files
from .jobs import Job
from .options import OPTIONS, OWN
from .stages import REFERENCE, SIGNATURE
from .steps import Executor, Step

_READING = ("outputs", "score_threshold", "nms_threshold", "nms_top_k", "keep_top_k", "op_libraries")
_EXPORTING = (*_READING, "rewrites", "keep_ops")
_REWRITING = (
    *_EXPORTING,
    *("target", "precision", "inputs", "shapes", "keep_fp32", "calibration", "calibrator"),
    *("nms", "nms_candidates", "nms_rounds", "forms"),
    *("refittable", "tactic_sources", "optimization_level", "workspace_mib"),  # the build reads the report
)
_UNKEYED = ("triton", "timing_cache", *OWN)
_STAGED = {*_REWRITING, "plugin_libraries", "engine", "check", *_UNKEYED}
"""A job with any other option goes through `convert` itself, as one step."""


@dataclass(frozen=True)
class Outcome:
    report: Report
    files: Mapping[str, Entry]
    """The entry that holds each file of the result."""


def _stages_of(job: Job, builds: bool) -> list[str]:
    if not _STAGED.issuperset(job.options):
        return ["convert"]
    return [
        "export",
        "rewrite",
        *["reference"] * job["check"],
        *["build"] * builds,
        *["check"] * job["check"],
    ]


class Course:
    def __init__(self, job: Job, executor: Executor) -> None:
        self._job, self._source, self._software = job, find_source(job.model), executor.software()
        self._given = {name: _by_content(name, x) for name, x in job.options.items() if name not in _UNKEYED}
        self._model = Files.of_model(self._source)
        modules = [*filter(None, map(_module_file, job["rewrites"]))]
        self._modules = {"modules": modules} if modules else {}
        self._builder, self._gpu = None, None
        if job["engine"] or job["target"] is None:
            gpu = job["gpu"] if job["engine"] else None
            self._builder, self._gpu = executor.builder(job["target"], job["refittable"], gpu)
            self._given["target"] = self._builder.target
        self._builds = bool(job["engine"] and self._builder and not self._builder.obstacle)
        if job["tune"] and self._builder and not self._builder.runs_engines:
            why = self._builder.obstacle or f"no GPU here runs those of {self._builder.target}"
            raise BadInputError(f"tune must run engines, and {why}. Leave it out, or choose with forms.")
        self._aids = (
            {"timing_cache": str(job["timing_cache"])} if job["timing_cache"] and self._builds else {}
        )
        self.target, self.stages = self._given["target"], _stages_of(job, self._builds)

    def follow(self, obtain: Callable[[Step], Entry]) -> Outcome:
        """`obtain` gives a step's result, from the cache or by running it."""
        outcome = self._at_once(obtain) if self.stages == ["convert"] else self._in_stages(obtain)
        outcome.report.model = self._source.label
        if self._job["engine"] and self._builder and self._builder.obstacle:
            outcome.report.no_engine = self._builder.obstacle
        return outcome

    def _at_once(self, obtain: Callable[[Step], Entry]) -> Outcome:
        arguments = {"model": self._model, **self._given, **self._modules, "engine": self._builds}
        machine = self._software
        if self._builds:
            assert self._builder
            machine = {**machine, **self._builder.identity}
        entry = obtain(Step("convert", arguments, machine, self._gpu if self._builds else None, self._aids))
        names = entry.manifest.files.keys() - {REPORT, files.LOG}
        return Outcome(Report.load(entry.folder), dict.fromkeys(names, entry))

    def _in_stages(self, obtain: Callable[[Step], Entry]) -> Outcome:
        cut = {"nms": "none"} if self._job["nms"] == "none" else {}
        exported = obtain(self._on_cpu("export", _EXPORTING, **cut))
        last = rewritten = obtain(
            self._on_cpu("rewrite", _REWRITING, exported=exported.files(files.EXPORTED, SIGNATURE))
        )
        entries, found = [exported, rewritten], {files.EXPORTED: exported, files.MODEL: rewritten}
        plugins = self._pick("plugin_libraries")
        if self._job["check"]:
            sample = self._pick("inputs") or {
                "ranges": [x.model_dump() for x in Report.load(last.folder).inputs]
            }
            entries.append(reference := obtain(self._on_cpu("reference", _READING, **cut, **sample)))
            found |= {files.INPUTS: reference, files.EXPECTED: reference}
        if self._builds:
            last = obtain(self._on_builder("build", result=rewritten.files(files.MODEL, REPORT), **plugins))
            entries.append(last)
            found[files.ENGINE] = last
        if self._job["check"]:
            on_gpu = self._builds and self._builder and self._builder.runs_engines
            names = [files.MODEL, files.INPUTS, files.EXPECTED, *[files.ENGINE] * bool(on_gpu)]
            parts = [
                [entry.files(name), [name]]
                for name, entry in [(REPORT, last), *((x, found[x]) for x in names)]
            ]
            last = obtain(
                self._on_builder("check", parts=parts, **plugins)
                if on_gpu
                else Step("check", {"parts": parts}, self._software)
            )
            entries.append(last)
        report = Report.load(last.folder)
        report.seconds = {entry.manifest.stage: entry.manifest.seconds for entry in entries}
        if self._job["check"]:
            report.reference = Reference.model_validate_json((reference.folder / REFERENCE).read_bytes())
        return Outcome(report, found)

    def _on_cpu(self, stage: str, options: tuple[str, ...], **more: Any) -> Step:
        arguments = {"model": self._model, **self._pick(*options), **more}
        return Step(stage, arguments | (self._modules if "rewrites" in arguments else {}), self._software)

    def _on_builder(self, stage: str, **arguments: Any) -> Step:
        assert self._builder
        return Step(stage, arguments, self._builder.identity, self._gpu, self._aids)

    def _pick(self, *options: str) -> dict[str, Any]:
        return {name: self._given[name] for name in options if name in self._given}


def _by_content(option: str, value: Any) -> Any:
    if option == "rewrites":
        return [*map(_rewrite_by_content, value)]
    if OPTIONS[option].is_path:
        return [*map(Files.at, value)] if isinstance(value, list) else Files.at(value)
    return value


def _rewrite_by_content(entry: str) -> Files | str:
    place, _, name = entry.rpartition(":")
    return Files.at(Path(place), f":{name}") if place.endswith(".py") else entry


def _module_file(entry: str) -> Files | None:
    """The source of a rewrite that is given as MODULE:NAME. It goes into the key, and no stage reads it."""
    with contextlib.suppress(ImportError, ValueError):
        if not (place := entry.rpartition(":")[0]).endswith(".py") and (spec := find_spec(place)):
            return Files.at(Path(spec.origin)) if spec.origin and spec.has_location else None
    return None
