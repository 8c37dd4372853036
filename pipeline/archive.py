"""Models as Paddle's suites release them: a tar archive, with or without a folder inside."""

import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from .errors import BadInputError

MAX_BYTES = 4_000_000_000
"""Unpacked. That is twice the limit for weights."""
MAX_MEMBERS = 10_000
_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_DAMAGE = (tarfile.TarError, EOFError, zlib.error, OSError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def archive_stem(path: Path) -> str:
    return next(path.name[: -len(suffix)] for suffix in _SUFFIXES if path.name.lower().endswith(suffix))


def may_hold_model(path: Path) -> bool:
    """By the names inside. A damaged archive may."""
    try:
        with tarfile.open(path) as archive:
            return any(x.name.endswith((".pdmodel", ".pdiparams", "__model__")) for x in archive)
    except _DAMAGE:
        return True


def unpack(path: Path, folder: Path) -> None:
    """Nothing is written until the whole archive has been read through."""
    try:
        with tarfile.open(path) as archive:
            members = list(_members(archive, path))
            _require_ending(archive)
            try:
                archive.extractall(folder, members, filter="data")
            except tarfile.FilterError as error:
                raise BadInputError(f"{path} is not safe to unpack: {error}.") from None
            except OSError as error:
                raise BadInputError(
                    f"Cannot unpack {path}: {error}. Set TMPDIR to a folder with room for it."
                ) from None
    except PermissionError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise BadInputError(
            f"{path} is damaged, or is not a tar archive ({cause}). Download or copy it again."
        ) from None


def _members(archive: tarfile.TarFile, path: Path) -> Iterator[tarfile.TarInfo]:
    size, instead = 0, "Unpack the model yourself, and name its folder."
    for count, member in enumerate(archive, 1):
        size += member.size
        if size > MAX_BYTES or count > MAX_MEMBERS:
            raise BadInputError(
                f"{path} unpacks to more than {MAX_BYTES / 1e9:g} GB or {MAX_MEMBERS} files, "
                f"which is the limit. {instead}"
            )
        if not (member.isfile() or member.isdir()):
            raise BadInputError(f"{path} holds {member.name}, which is a link or a device. {instead}")
        yield member


def _require_ending(archive: tarfile.TarFile) -> None:
    """tarfile takes a broken header for the end, and stops short of a compressed stream's checksum."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it breaks off")
    archive.fileobj.read(2**24)  # the padding
