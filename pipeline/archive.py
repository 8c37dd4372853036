"""Models as Paddle's suites release them: a tar archive, with or without a folder inside."""

import contextlib
import lzma
import shutil
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from . import size_limits
from .errors import BadInputError
from .user_files import require_contents

_SUFFIXES = (".tar", ".tar.gz", ".tgz")
_DAMAGE = (
    tarfile.TarError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    OSError,
    ValueError,
    OverflowError,
    RecursionError,
)
_LARGEST_HEADER = 100_000
_INSTEAD = "Unpack the model yourself, and name its folder."


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES) and path.is_file()


def archive_stem(path: Path) -> str:
    return next(path.name[: -len(suffix)] for suffix in _SUFFIXES if path.name.lower().endswith(suffix))


def may_hold_model(path: Path) -> bool:
    """By the names inside. A damaged archive may."""
    try:
        with _opened(path) as archive:
            return any(x.name.endswith((".pdmodel", ".pdiparams", "__model__")) for x in archive)
    except BadInputError:
        return True


def unpack(path: Path, folder: Path) -> None:
    """Nothing is written until the whole archive has been read through, and then only plain files."""
    with _opened(path) as archive:
        members = list(_files(archive, path))
        _require_ending(archive)
        for member in members:
            try:
                _write(archive, member, folder / member.name.lstrip("/"))
            except OSError as error:
                raise BadInputError(
                    f"Cannot unpack {path}: {error.strerror}. If room is short, set TMPDIR to another folder."
                ) from None


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        """tarfile's hook for subclasses. It would read an extended header of any size into memory."""
        if self.size < 0 or (self.size > _LARGEST_HEADER and not self.isfile()):
            raise tarfile.ReadError(f"a header of {self.size} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    require_contents(path)
    try:
        with tarfile.open(path, tarinfo=_Member) as archive:
            yield archive
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0].rstrip(":")
        raise BadInputError(
            f"{path} is damaged, or is not a tar archive ({cause}). Download or copy it again."
        ) from None


def _files(archive: tarfile.TarFile, path: Path) -> Iterator[tarfile.TarInfo]:
    size, most_bytes, most_members = 0, size_limits.UNPACKED_BYTES, size_limits.ARCHIVE_MEMBERS
    for count, member in enumerate(archive, 1):
        size += abs(member.size)
        if size > most_bytes or count > most_members:
            raise BadInputError(
                f"{path} unpacks to more than {size_limits.spell_bytes(most_bytes)} "
                f"or {most_members:,} files, which is the limit. {_INSTEAD}"
            )
        if ".." in Path(member.name).parts or not (member.isfile() or member.isdir()):
            raise BadInputError(
                f"{path} is not safe to unpack: {member.name} is a link, a device, or outside its folder. "
                + _INSTEAD
            )
        if member.isfile():
            yield member


def _require_ending(archive: tarfile.TarFile) -> None:
    """tarfile takes a broken header for the end, and stops short of a compressed stream's checksum."""
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise tarfile.ReadError("it breaks off")
    archive.fileobj.read(2**24)  # the padding


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, path: Path) -> None:
    """In place of extractall, whose safe filter is missing before Python 3.10.12 and 3.11.4."""
    path.parent.mkdir(parents=True, exist_ok=True)
    contents = archive.extractfile(member)
    assert contents
    with path.open("wb") as file:
        shutil.copyfileobj(contents, file)
