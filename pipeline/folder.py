"""The output folder, which appears whole or not at all."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from .errors import BadInputError
from .report import FILE as REPORT
from .report import Report
from .scratch import scratch_in, sweep
from .user_files import reading

EXPORTED, MODEL, ENGINE = "exported.onnx", "model.onnx", "model.engine"
INPUTS, EXPECTED, LOG = "inputs.npz", "expected.npz", "log.txt"
_OURS = (EXPORTED, MODEL, ENGINE, INPUTS, EXPECTED, LOG)
_UNFINISHED = ".paddle2trt-unfinished"
"""Stands in a folder while its files are being replaced."""


def check_writable(folder: Path) -> None:
    """Refuse a place that holds someone's files, and no result of ours."""
    with reading(folder):
        if folder.exists() and not folder.is_dir():
            raise BadInputError(f"{folder} is a file. Name a folder with -o.")
        names = sorted(p.name for p in folder.iterdir()) if folder.exists() else []
    ours = _earlier(folder) or _UNFINISHED in names or {REPORT, EXPORTED} <= set(names)
    if not ours and (foreign := [name for name in names if not name.startswith(".")]):
        raise BadInputError(
            f"{folder} holds other files, such as {foreign[0]}. Name a new or empty folder with -o."
        )


@contextlib.contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A scratch folder on the same file system, from which `publish` moves the result."""
    try:
        sweep(folder.parent)
        with scratch_in(folder if folder.is_dir() else folder.parent) as scratch:
            yield scratch
    except OSError as error:
        raise BadInputError(
            f"Cannot write {folder}: {error.strerror or error}. Name a folder that you can write, with room."
        ) from None


def publish(scratch: Path, folder: Path, report: Report) -> None:
    """A failed result goes beside a good one, never over it. Sets `report.folder`."""
    if report.status == "failed" and (earlier := _earlier(folder)) and earlier.status == "ok":
        folder = folder.with_name(f"{folder.name}.failed")
        check_writable(folder)
    report.folder = folder
    report.save(scratch)
    if not folder.exists():
        shutil.move(scratch, folder)
        return
    # The folder may be a mount point, or hold the user's files too. It is complete while it has a report.
    (folder / _UNFINISHED).touch()
    (folder / REPORT).unlink(missing_ok=True)
    for name in (*_OURS, REPORT):
        if (scratch / name).exists():
            (scratch / name).replace(folder / name)
        else:
            (folder / name).unlink(missing_ok=True)
    (folder / _UNFINISHED).unlink(missing_ok=True)


def copy_result(folder: Path, scratch: Path) -> None:
    """Start a new result from everything but the engine of an earlier one."""
    for name in _OURS:
        if name != ENGINE and (folder / name).exists():
            shutil.copyfile(folder / name, scratch / name)


def _earlier(folder: Path) -> Report | None:
    try:
        return Report.load(folder)
    except BadInputError:
        return None
