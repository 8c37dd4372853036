"""Finding a model's files from what the user names."""

import contextlib
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .archive import is_archive, unpack
from .errors import BadInputError
from .scratch import scratch_in
from .user_files import reading

HOW_TO_EXPORT = "Export an inference model first, with paddle.jit.save or your suite's tools/export_model.py."
_PROGRAM_SUFFIXES = (".json", ".pdmodel")
_OLD_PROGRAMS, _OLD_WEIGHTS = ("__model__", "model"), ("__params__", "params")
"""What Paddle 1 and its suites called the two files."""


@dataclass(frozen=True)
class Source:
    program: Path
    weights: Path
    """Where the weights are, or would be: a program that has none needs no file."""

    @property
    def legacy(self) -> bool:
        return self.program.suffix not in (".json", ".onnx")

    @property
    def file_per_weight(self) -> bool:
        """Paddle 1's default: each weight lies beside the program, under its own name."""
        return self.program.name == "__model__" and not self.weights.exists()

    @property
    def weight_files(self) -> list[str]:
        """Relative to the program's folder. A weight's own file is known by how it starts."""
        if not self.file_per_weight:
            return [self.weights.name]
        folder = self.program.parent
        found = (p for p in sorted(folder.rglob("*")) if p.is_file() and _start(p).startswith(bytes(4)))
        return [p.relative_to(folder).as_posix() for p in found]

    @property
    def label(self) -> str:
        """For reports, which should not hold a machine's paths, and can hold only Unicode."""
        return f"{self.program.parent.name}/{self.program.name}".encode(errors="replace").decode()


_unpacked: weakref.WeakValueDictionary[tuple[Path, int, int], Source] = weakref.WeakValueDictionary()


def find_source(model: str | Path) -> Source:
    """`model` is a folder, either file of the pair, their common prefix, a tar archive, or an ONNX file.

    An archive's files stay unpacked for as long as the result is referred to.
    """
    path = Path(model).expanduser().absolute()
    with reading(path):
        if is_archive(path):
            key = (path, path.stat().st_size, path.stat().st_ctime_ns)
            return _unpacked.get(key) or _unpacked.setdefault(key, _from_archive(path))
        if path.is_file() and (path.suffix in (*_PROGRAM_SUFFIXES, ".onnx") or path.name in _OLD_PROGRAMS):
            return _with_weights(path)
        programs = _programs(path.iterdir()) if path.is_dir() else _programs_for(path)
        if not programs:
            raise BadInputError(_why_none(path))
        if len(programs) > 1:
            raise BadInputError(
                f"{path} holds several models: {', '.join(p.name for p in programs)}. Name one of them."
            )
        return _with_weights(programs[0])


def find_libraries(paths: Sequence[str | Path]) -> tuple[Path, ...]:
    libraries = tuple(Path(path).expanduser().absolute() for path in paths)
    if missing := [path for path in libraries if not path.is_file()]:
        raise BadInputError(f"The library {missing[0]} does not exist.")
    return libraries


def _with_weights(program: Path) -> Source:
    if program.name not in _OLD_PROGRAMS:
        return Source(program, program.with_suffix(".pdiparams"))
    places = [*map(program.with_name, _OLD_WEIGHTS)]
    return Source(program, next(filter(Path.exists, places), places[_OLD_PROGRAMS.index(program.name)]))


def _from_archive(path: Path) -> Source:
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(scratch_in(Path(tempfile.gettempdir())))
        (folder := scratch / path.name).mkdir(0o700)
        unpack(path, folder)
        programs = _programs(folder.rglob("*"))
        if not programs:
            raise BadInputError(_why_none_among(path, [*folder.rglob("*")]))
        if len(programs) > 1:
            listed = ", ".join(p.relative_to(folder).as_posix() for p in programs)
            raise BadInputError(f"{path} holds several models: {listed}. Unpack it, and name one of them.")
        source = _with_weights(programs[0])
        weakref.finalize(source, stack.pop_all().close)
        return source


def _programs_for(path: Path) -> list[Path]:
    """`path` is a weights file, or a prefix."""
    if path.name in _OLD_WEIGHTS:
        return _programs(map(path.with_name, _OLD_PROGRAMS))
    prefix = path.name.removesuffix(".pdiparams")
    return _programs(path.with_name(prefix + suffix) for suffix in _PROGRAM_SUFFIXES)


def _programs(paths: Iterable[Path]) -> list[Path]:
    """One for each model: PIR, if it was saved in both formats."""
    # An archive that macOS made has a ._ file beside each file.
    files = [p for p in sorted(paths) if p.is_file() and not p.name.startswith("._")]
    found = {p.with_suffix(""): p for p in files if _is_legacy(p)}
    jsons = [p for p in files if p.suffix == ".json"]
    found |= {p.with_suffix(""): p for p in jsons if b'"base_code"' in _start(p)}
    # These only look like programs. Reading one tells the user what is wrong with it.
    found = {p.with_suffix(""): p for p in jsons if p.with_suffix(".pdiparams").exists()} | found
    return sorted(found.values()) or [p for p in jsons if p.stem in ("model", "inference")]


def _is_legacy(path: Path) -> bool:
    if path.name == "model":
        return path.with_name("params").is_file()
    return path.suffix == ".pdmodel" or path.name == "__model__"


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(200)
    except OSError:  # It may be a file that we do not need.
        return b""


def _why_none(path: Path) -> str:
    if not path.exists():
        return f"{path} does not exist. Name a folder that holds model.json or model.pdmodel, or that file."
    if not path.is_dir():
        return _why_none_among(path, [path])
    if near := _programs(path.glob("*/*")) or sorted(path.glob("*.onnx")):
        return f"{path} holds no Paddle inference model. Did you mean {near[0]}?"
    return _why_none_among(path, [*path.iterdir()])


def _why_none_among(place: Path, files: Sequence[Path]) -> str:
    if lone := [p for p in files if p.suffix == ".pdiparams" or p.name in _OLD_WEIGHTS]:
        program = f"{lone[0].stem}.json or {lone[0].stem}.pdmodel" if lone[0].suffix else "__model__"
        return f"{place} holds weights, but their program is missing. Put {program} beside {lone[0].name}."
    if any(p.suffix == ".pdparams" for p in files):
        return f"{place} holds training weights and no program. {HOW_TO_EXPORT}"
    return (
        f"{place} holds no Paddle inference model. "
        "Name a program (.json, .pdmodel or __model__), its folder, a .tar, or an ONNX file."
    )
