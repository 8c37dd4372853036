"""Named arrays from the user: reading them, and fitting them to a model's inputs."""

import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeAlias

import numpy as np

from .errors import BadInputError

Arrays: TypeAlias = str | Path | Mapping[str, np.ndarray]


class _Typed(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def dtype(self) -> str: ...


def read_arrays(source: Arrays) -> dict[str, np.ndarray]:
    if isinstance(source, Mapping):
        return {name: np.asarray(array) for name, array in source.items()}
    try:
        with (
            Path(source).expanduser().open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as archive,
        ):
            return dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise BadInputError(
            f"Cannot read {source}: {error}. Save the inputs with numpy.savez(path, name=array)."
        ) from None


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As numpy.savez, which would add ".npz" to the path and cannot take an array called "file"."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def numbered(outputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"out{n}": array for n, array in enumerate(outputs)}


def read_feeds(source: Arrays, inputs: Sequence[_Typed]) -> dict[str, np.ndarray]:
    """One array for each input, of that input's type."""
    arrays, label = read_arrays(source), "The inputs" if isinstance(source, Mapping) else str(source)
    if missing := [x.name for x in inputs if x.name not in arrays]:
        raise BadInputError(
            f"{label}: no array is called {', '.join(missing)}. "
            f"The model takes {', '.join(x.name for x in inputs)}; found {', '.join(arrays) or 'nothing'}."
        )
    return {x.name: cast(arrays[x.name], np.dtype(x.dtype), f"{label}: {x.name}") for x in inputs}


def cast(array: np.ndarray, dtype: np.dtype, label: str) -> np.ndarray:
    """Rounding a float is fine. Changing an integer, or overflowing, is not."""
    if array.dtype == dtype:
        return array
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            result = array.astype(dtype)
        if (
            (np.isfinite(result) == np.isfinite(array)).all()
            if dtype.kind == "f"
            else (result == array).all()
        ):
            return result
    raise BadInputError(f"{label} is {array.dtype}, with values that {dtype} cannot hold.")
