"""The job code: each stage, from the files that it is given to the files of one folder.

It runs in a child process, on this machine and on Ray alike. A stage sees nothing but its arguments,
and all that can change its result are in its cache key.
"""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from .. import folder as files
from ..arrays import read_feeds
from ..check import check_folder
from ..commands.convert import convert
from ..conversion import Conversion
from ..engine.stage import build_engine, check_settings
from ..errors import MismatchError
from ..export.summary import TensorInfo
from ..extensions import gather_rewrites
from ..report import InputRange, Report
from ..source import find_libraries, find_source
from ..worker import logging_to
from .options import report_options

SIGNATURE, REFERENCE = "inputs.json", "reference.json"
_TENSORS = TypeAdapter(list[TensorInfo])
Arguments = Mapping[str, Any]


def perform(stage: str, arguments: Arguments, folder: Path) -> None:
    with logging_to(folder / files.LOG, insist=True):
        _STAGES[stage](arguments, folder)


def _export(given: Arguments, folder: Path) -> None:
    job = _conversion(given)
    model = job.open_model()
    job.export(model, folder)
    (folder / SIGNATURE).write_bytes(_TENSORS.dump_json(model.summary.inputs))


def _rewrite(given: Arguments, folder: Path) -> None:
    inputs = _TENSORS.validate_json(Path(given["exported"], SIGNATURE).read_bytes())
    sample = read_feeds(given["inputs"], inputs) if "inputs" in given else None
    shutil.copyfile(Path(given["exported"], files.EXPORTED), folder / files.EXPORTED)
    check_settings((job := _conversion(given)).options, None)
    report = job.rewrite(folder, inputs, sample)
    (folder / files.EXPORTED).unlink()
    report.model = ""  # the same bytes may lie in folders of many names
    report.save(folder)


def _reference(given: Arguments, folder: Path) -> None:
    job = _conversion(given)
    model = job.open_model()
    sample = read_feeds(given["inputs"], model.summary.inputs) if "inputs" in given else None
    report = Report.model_construct(inputs=[InputRange(**x) for x in given.get("ranges", [])])
    job.run_reference(model, folder, report, sample)
    assert report.reference
    (folder / REFERENCE).write_text(report.reference.model_dump_json(), encoding="utf-8")


def _build(given: Arguments, folder: Path) -> None:
    report = Report.load(given["result"])
    shutil.copyfile(report.folder / files.MODEL, folder / files.MODEL)
    timing_cache = check_settings(report.options, given.get("timing_cache"))
    build_engine(folder, report, find_libraries(given.get("plugin_libraries", ())), timing_cache)
    (folder / files.MODEL).unlink()
    report.save(folder)


def _check(given: Arguments, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as joined:
        for part, names in given["parts"]:
            for name in names:
                shutil.copyfile(Path(part, name), Path(joined, name))
        report = Report.load(joined)
        check_folder(Path(joined), report, find_libraries(given.get("plugin_libraries", ())))
    report.save(folder)


def _convert(given: Arguments, folder: Path) -> None:
    """All stages at once, for a job with an option that the others do not know."""
    keywords = {name: value for name, value in given.items() if name != "modules"}
    try:
        report = convert(keywords.pop("model"), folder / "result", **keywords)
    except MismatchError as error:
        report = error.report
    for path in report.folder.iterdir():
        path.replace(folder / path.name)
    report.folder.rmdir()


def _conversion(given: Arguments) -> Conversion:
    options = report_options({"target": "", **given})
    return Conversion(
        find_source(given["model"]),
        options,
        given.get("shapes", {}),
        gather_rewrites(given.get("rewrites", ()), options.keep_ops),
        find_libraries(given.get("op_libraries", ())),
        given.get("calibration"),
    )


_STAGES: dict[str, Callable[[Arguments, Path], None]] = {
    "export": _export,
    "rewrite": _rewrite,
    "reference": _reference,
    "build": _build,
    "check": _check,
    "convert": _convert,
}
