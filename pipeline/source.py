"""Finding a model's files from what the user names."""

import contextlib
import tempfile
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .archive import is_archive, unpack
from .errors import BadInputError
from .scratch import scratch_in

_PROGRAM_SUFFIXES = (".json", ".pdmodel")


@dataclass(frozen=True)
class Source:
    program: Path
    weights: Path
    """Where the weights are, or would be: a program that has none needs no file."""

    @property
    def legacy(self) -> bool:
        return self.program.suffix not in (".json", ".onnx")

    @property
    def label(self) -> str:
        """For reports, which should not hold a machine's paths."""
        return f"{self.program.parent.name}/{self.program.name}"


_unpacked: weakref.WeakValueDictionary[tuple[Path, int, int], Source] = weakref.WeakValueDictionary()


def find_source(model: str | Path) -> Source:
    """`model` is a folder, either file of the pair, their common prefix, a tar archive, or an ONNX file.

    An archive's files stay unpacked for as long as the result is referred to.
    """
    path = Path(model).expanduser().absolute()
    if is_archive(path):
        key = (path, path.stat().st_size, path.stat().st_ctime_ns)
        return _unpacked.get(key) or _unpacked.setdefault(key, _from_archive(path))
    if path.is_dir():
        programs = [p for p in sorted(path.iterdir()) if _is_program(p)]
    elif path.is_file() and (path.suffix in (*_PROGRAM_SUFFIXES, ".onnx") or path.name == "__model__"):
        programs = [path]
    elif path.name == "__params__":
        programs = [p for p in [path.with_name("__model__")] if p.is_file()]
    else:
        prefix = path.name.removesuffix(".pdiparams")
        programs = [p for suffix in _PROGRAM_SUFFIXES if (p := path.with_name(prefix + suffix)).is_file()]
    if not programs:
        raise BadInputError(_why_none(path))
    if len({program.stem for program in programs}) > 1:
        raise BadInputError(
            f"{path} holds several models: {', '.join(p.name for p in programs)}. Name one of them."
        )
    program = programs[0]
    return Source(
        program,
        program.with_name("__params__" if program.name == "__model__" else f"{program.stem}.pdiparams"),
    )


def find_libraries(paths: Sequence[str | Path]) -> tuple[Path, ...]:
    libraries = tuple(Path(path).expanduser().absolute() for path in paths)
    if missing := [path for path in libraries if not path.is_file()]:
        raise BadInputError(f"The library {missing[0]} does not exist.")
    return libraries


def _from_archive(path: Path) -> Source:
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_in(Path(tempfile.gettempdir())))
        (folder := scratch / path.name).mkdir(0o700)
        unpack(path, folder)
        programs = [p for p in sorted(folder.rglob("*")) if _is_program(p)]
        if not programs:
            raise BadInputError(_why_none(folder, path))
        if len({p.with_suffix("") for p in programs}) > 1:
            listed = ", ".join(p.relative_to(folder).as_posix() for p in programs)
            raise BadInputError(f"{path} holds several models: {listed}. Unpack it, and name one of them.")
        source = find_source(programs[0])
        weakref.finalize(source, stack.pop_all().close)
        return source


def _is_program(path: Path) -> bool:
    if path.name.startswith("._"):  # An archive that macOS made has one beside each file.
        return False
    if path.suffix != ".json" or not path.is_file():
        return path.is_file() and (path.suffix == ".pdmodel" or path.name == "__model__")
    if path.stem in ("model", "inference") or path.with_suffix(".pdiparams").exists():
        return True
    with path.open("rb") as file:
        return b'"base_code"' in file.read(200)


def _why_none(path: Path, archive: Path | None = None) -> str:
    """`archive` is what the folder `path` was unpacked from."""
    pattern = "**/*.pdparams" if archive else "*.pdparams"
    if path.suffix == ".pdparams" or (path.is_dir() and any(path.glob(pattern))):
        return (
            f"{archive or path} holds training weights and no program. Export an inference model first, with "
            "paddle.jit.save or your suite's tools/export_model.py."
        )
    if not path.exists():
        return f"{path} does not exist. Name a folder that holds model.json or model.pdmodel, or that file."
    return f"{archive or path} holds no Paddle inference model: there is no program (.json or .pdmodel)."
