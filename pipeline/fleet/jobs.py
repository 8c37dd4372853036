"""A job, and the jobs of a folder of models."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..archive import archive_stem, is_archive, may_hold_model
from ..errors import BadInputError
from ..folder import INPUTS
from ..report import FILE as REPORT
from ..source import find_source
from .options import OPTIONS, report_options

ONLY_FOR = {"calibration": "int8", "keep_accuracy": "fp16"}
"""The options that serve one precision."""


@dataclass(frozen=True, slots=True)
class Job:
    name: str
    """Also the name of its output folder."""
    model: Path
    options: Mapping[str, Any]
    """Only those that differ from their defaults."""

    def __getitem__(self, option: str) -> Any:
        return self.options.get(option, OPTIONS[option].default)


def make_job(name: str, model: Path, options: Mapping[str, Any]) -> Job:
    """Refuses the options that cannot go together."""
    job = Job(
        name, model, {key: options[key] for key in sorted(options) if options[key] != OPTIONS[key].default}
    )
    report_options({"target": "", **job.options})
    for option, precision in ONLY_FOR.items():
        if option in job.options and job["precision"] != precision:
            raise BadInputError(f"{option} is for {precision.upper()}. Set precision, or leave it out.")
    if "keep_accuracy" in job.options and not job["check"]:
        raise BadInputError("keep_accuracy needs the check. Keep that on, or leave keep_accuracy out.")
    if job["triton"] and not job["engine"]:
        raise BadInputError("triton needs an engine. Build one, or leave triton out.")
    if job["tune"] and not (job["engine"] and job["check"]):
        raise BadInputError("tune times checked engines. Keep the engine and the check, or leave tune out.")
    return job


def search_folder(root: Path, options: Mapping[str, Any], skip: Collection[Path]) -> list[Job]:
    """A job for each model at any depth. Namesakes get their paths as names."""
    found = list(_models_in(root, {path.resolve() for path in skip}, (root.resolve().name,)))
    if not found:
        raise BadInputError(
            f"{root} holds no model at any depth: no Paddle inference model and no ONNX file."
        )
    uses = Counter(name.casefold() for _, name, _ in found)
    jobs = []
    for model, name, parents in found:
        inputs = (model if model.is_dir() else model.parent) / INPUTS
        unique = name if uses[name.casefold()] == 1 else "-".join([*parents[1:], name])
        own = inputs.is_file() and not is_archive(model)
        jobs.append(make_job(unique, model, {"inputs": inputs if own else None, **options}))
    return jobs


def _models_in(
    folder: Path, skip: set[Path], names: tuple[str, ...]
) -> Iterator[tuple[Path, str, tuple[str, ...]]]:
    """Each model, with its name and the names of the folders above it."""
    try:
        paths = sorted(folder / name for name in os.listdir(folder) if not name.startswith("."))  # noqa: PTH208
    except OSError as error:
        raise BadInputError(f"Cannot search {folder}: {error.strerror}.") from None
    models = _models_among(folder, paths)
    for model in models:
        yield (model, names[-1] if len(models) == 1 else f"{names[-1]}-{model.stem}", names[:-1])
    skip = skip | {folder.resolve()}
    for path in paths:
        if path.is_dir() and path.resolve() not in skip:
            yield from _models_in(path, skip, (*names, path.name))
        elif is_archive(path) and may_hold_model(path):
            stem = archive_stem(path)
            yield path, path.name if (folder / stem).exists() else stem, names


def _models_among(folder: Path, paths: list[Path]) -> list[Path]:
    try:
        find_source(folder)
    except BadInputError:
        # Several models, or weights that have lost their program. That is a job too, which fails by name.
        paddle = {path.stem: path for path in paths if path.suffix in (".pdmodel", ".pdiparams")}
        converted = (folder / REPORT).exists()
        return [*paddle.values()] or [path for path in paths if path.suffix == ".onnx" and not converted]
    return [folder]
