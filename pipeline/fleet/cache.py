"""Finished steps, by the digest of everything that went into them. docs/batch.md gives the format."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ..errors import BadInputError
from ..scratch import scratch_in, sweep
from .content import Digests, Files, digest_file

FORMAT = 1
_MANIFEST, _TAG = "entry.json", "CACHEDIR.TAG"
_TAG_TEXT = (
    "Signature: 8a477f597d28d172789f06886806bc55\n# The cache of paddle2trt batch. It can be deleted.\n"
)


class Manifest(BaseModel):
    format: int
    stage: str
    key: str
    job: str
    """The job that made it."""
    seconds: float
    files: dict[str, str]
    """The SHA-256 of each file."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    manifest: Manifest

    def files(self, *names: str) -> Files:
        return Files(self.folder, names)


class Listed(BaseModel):
    stage: str
    key: str
    job: str | None
    """None for a damaged entry."""
    size: int
    last_used: float


class Cache:
    def __init__(self, root: Path) -> None:
        self.root, self.digests = root, Digests()

    def create(self) -> None:
        try:
            for name in ("locks", "entries"):
                (self.root / name).mkdir(parents=True, exist_ok=True)
            (self.root / _TAG).write_text(_TAG_TEXT)
            sweep(self.root)
        except OSError as error:
            raise BadInputError(
                f"Cannot write the cache {self.root}: {error.strerror}. Free some space, or use --cache."
            ) from None

    def get(self, stage: str, key: str, touch: bool = True) -> Entry | None:
        """None if the entry is missing, or if any of its bytes has changed."""
        folder = self._place(stage, key)
        try:
            manifest = Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
        except (OSError, ValidationError):
            return None
        whole = (manifest.format, manifest.stage, manifest.key) == (FORMAT, stage, key)
        with contextlib.suppress(OSError):
            if whole and {*manifest.files, _MANIFEST} == {path.name for path in folder.iterdir()}:
                if touch:
                    with contextlib.suppress(OSError):  # another user's entry serves all the same
                        os.utime(folder / _MANIFEST)
                return Entry(folder, manifest) if self.digests.match(folder, manifest.files) else None
        return None

    def put(self, scratch: Path, stage: str, key: str, job: str, seconds: float) -> Entry:
        """Move a scratch folder into place, over a damaged entry if there is one. Hold the key's lock."""
        files = {path.name: digest_file(path) for path in sorted(scratch.iterdir())}
        manifest = Manifest(format=FORMAT, stage=stage, key=key, job=job, seconds=seconds, files=files)
        (scratch / _MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
        folder = self._place(stage, key)
        _remove(folder)
        return Entry(scratch.rename(folder), manifest)

    def scratch(self) -> contextlib.AbstractContextManager[Path]:
        return scratch_in(self.root)

    def lock(self, name: str) -> BaseFileLock:
        return FileLock(self.root / "locks" / name)

    def entries(self) -> list[Listed]:
        """The most recently used first."""
        if not (self.root / _TAG).is_file():
            raise BadInputError(
                f"{self.root} is not a cache. Name a batch's folder with -o, or a cache with --cache."
            )
        return sorted(self._listed(), key=lambda entry: -entry.last_used)

    def prune(self, size: int | None = None, unused: float | None = None) -> list[Listed]:
        """Remove what is damaged, unused for so many seconds, or least recently used beyond a total size."""
        removed, total, now = [], 0, time.time()
        for entry in self.entries():
            total += entry.size if entry.job is not None else 0
            too_old = unused is not None and now - entry.last_used > unused
            if entry.job is None or too_old or (size is not None and total > size):
                with contextlib.suppress(Timeout), self.lock(entry.key).acquire(blocking=False):
                    _remove(self._place(entry.stage, entry.key))
                    removed.append(entry)
                    with contextlib.suppress(OSError):
                        (self.root / "locks" / entry.key).unlink()
        sweep(self.root)
        return removed

    def _place(self, stage: str, key: str) -> Path:
        return self.root / "entries" / f"{stage}-{key}"

    def _listed(self) -> Iterator[Listed]:
        for folder in self.root.glob("entries/*"):
            if found := re.fullmatch(r"([a-z]+)-([0-9a-f]{64})", folder.name):
                entry = self.get(found[1], found[2], touch=False)
                with contextlib.suppress(OSError):  # another prune took it
                    yield Listed(
                        stage=found[1],
                        key=found[2],
                        job=entry.manifest.job if entry else None,
                        size=sum(path.stat().st_size for path in folder.glob("*")),
                        last_used=(folder / _MANIFEST if entry else folder).stat().st_mtime,
                    )


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
