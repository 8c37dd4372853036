"""Named arrays from the user: reading them, and fitting them to a model's inputs."""

import zipfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from . import size_limits
from .errors import BadInputError
from .export.summary import TensorInfo
from .report import InputRange
from .shapes import require_shape
from .user_files import require_contents

Arrays: TypeAlias = str | Path | Mapping[str, np.ndarray]


def read_arrays(source: Arrays, names: Collection[str] | None = None) -> dict[str, np.ndarray]:
    """Those of these names, which must be there, or else all."""
    if isinstance(source, Mapping):
        return _pick(source, names, label_of(source))
    require_contents(path := Path(source).expanduser())
    most = max(size_limits.UNPACKED_BYTES, path.stat().st_size)
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            assert archive.zip
            if sum(x.file_size for x in archive.zip.infolist()) > most:
                raise BadInputError(
                    f"{source} unpacks to more than {size_limits.spell_bytes(most)}, "
                    "which is the limit. Save fewer samples in each file."
                )
            return _pick(archive, names, label_of(source))
    except BadInputError:
        raise
    except Exception as error:  # zipfile, its decompressors and NumPy's header parser share no base class
        raise BadInputError(
            f"Cannot read {source}: {error}. Save the inputs with numpy.savez(path, name=array)."
        ) from None


def label_of(source: Arrays) -> str:
    return "The inputs" if isinstance(source, Mapping) else str(source)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """As numpy.savez, which would add ".npz" to the path and cannot take an array called "file"."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), allow_pickle=False)


def numbered(outputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"out{n}": array for n, array in enumerate(outputs)}


def read_feeds(source: Arrays, inputs: Sequence[TensorInfo | InputRange]) -> dict[str, np.ndarray]:
    """One array for each input, of that input's type and rank."""
    arrays, label = read_arrays(source, [x.name for x in inputs]), label_of(source)
    for x in inputs:
        declared = x.shape if isinstance(x, TensorInfo) else [-1] * len(x.min)
        require_shape(x.name, declared, arrays[x.name].shape, label)
    return {x.name: cast(arrays[x.name], np.dtype(x.dtype), f"{label}: {x.name}") for x in inputs}


def cast(array: np.ndarray, dtype: np.dtype, label: str) -> np.ndarray:
    """Rounding a float is fine. Changing an integer, or overflowing, is not."""
    if array.dtype == dtype:
        return array
    if array.dtype.kind in "biuf":
        with np.errstate(all="ignore"):
            result = array.astype(dtype)
        rounds = array.dtype.kind == dtype.kind == "f"
        if (np.isfinite(result) == np.isfinite(array) if rounds else result == array).all():
            return result
    raise BadInputError(f"{label} is {array.dtype}, with values that {dtype} cannot hold.")


def _pick(
    arrays: Mapping[str, np.ndarray], names: Collection[str] | None, label: str
) -> dict[str, np.ndarray]:
    found = list(arrays)
    if names is not None and (missing := [name for name in names if name not in found]):
        raise BadInputError(
            f"{label}: no array is called {', '.join(missing)}. "
            f"The model takes {', '.join(names)}; found {', '.join(found) or 'nothing'}."
        )
    return {name: np.asarray(arrays[name]) for name in (found if names is None else names)}
