"""What the builder learns by timing kernels, kept for later builds. This runs in the TensorRT worker."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from ..errors import BadInputError

_shared: list[Any] = []
"""One cache serves every build of this process. It lives only while its builder and configuration do."""


def attach(builder: Any, config: Any, file: Path | None) -> None:
    if not _shared:
        _shared.extend([config.create_timing_cache(b""), config, builder])
    if file is not None:
        with _lock(file):
            _add_saved(config, file)
    config.set_timing_cache(_shared[0], False)


def save(config: Any, file: Path) -> None:
    """Other builds may have added to the file meanwhile, and their timings stay."""
    with _lock(file):
        _add_saved(config, file)
        (whole := file.with_name(f"{file.name}.new")).write_bytes(_shared[0].serialize())
        whole.replace(file)


def _add_saved(config: Any, file: Path) -> None:
    if file.exists():
        saved = config.create_timing_cache(file.read_bytes())
        if saved is None or not _shared[0].combine(saved, False):
            raise BadInputError(
                f"{file} is not a timing cache of this TensorRT and this kind of GPU. Name another file."
            )


def _lock(file: Path) -> FileLock:
    return FileLock(file.with_name(f"{file.name}.lock"))
