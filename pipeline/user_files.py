"""What can be wrong with a file of any format, before a parser sees it."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from .errors import BadInputError
from .size_limits import spell_bytes

_LFS = b"version https://git-lfs"


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """The system's refusals become ours."""
    try:
        yield
    except OSError as error:
        raise BadInputError(f"Cannot read {error.filename or path}: {error.strerror or error}.") from None


def require_contents(path: Path, most_bytes: int | None = None) -> None:
    with reading(path):
        if not path.exists():
            raise BadInputError(f"{path} is missing. Check the name, or copy it again.")
        size = path.stat().st_size
        if not path.is_file():
            raise BadInputError(f"{path} is not a regular file. Name the file itself.")
        with path.open("rb") as file:
            start = file.read(len(_LFS))
    if not start:
        raise BadInputError(f"{path} is empty. Copy or make it again.")
    if start == _LFS:
        raise BadInputError(f"{path} is a Git LFS pointer. Fetch the file itself with `git lfs pull`.")
    if most_bytes is not None and size > most_bytes:
        raise BadInputError(
            f"{path} holds {spell_bytes(size)}, and the limit for such a file is {spell_bytes(most_bytes)}. "
            "Check that it is the right one."
        )


def named_by(owner: Path, name: str) -> Path:
    """A file that `owner` refers to, in or below its folder.

    If `owner` is a link, the folder that it leads to counts too: download caches keep models that way.
    """
    homes = owner.parent.resolve(), owner.resolve().parent
    plain = isinstance(name, str) and "\0" not in name and not Path(name).is_absolute()
    if not plain or not any(map(Path(os.path.realpath(owner.parent / name)).is_relative_to, homes)):
        raise BadInputError(
            f"{owner} refers to {name}, which is outside its folder. Keep the weights beside the model."
        )
    return owner.parent / name
