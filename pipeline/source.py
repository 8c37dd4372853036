"""Finding a model's files from what the user names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .errors import BadInputError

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


def find_source(model: str | Path) -> Source:
    """`model` is a folder, either file of the pair, their common prefix, or an ONNX file."""
    path = Path(model).expanduser().absolute()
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


def _is_program(path: Path) -> bool:
    if path.suffix != ".json" or not path.is_file():
        return path.is_file() and (path.suffix == ".pdmodel" or path.name == "__model__")
    if path.stem in ("model", "inference") or path.with_suffix(".pdiparams").exists():
        return True
    with path.open("rb") as file:
        return b'"base_code"' in file.read(200)


def _why_none(path: Path) -> str:
    if path.suffix == ".pdparams" or (path.is_dir() and any(path.glob("*.pdparams"))):
        return (
            f"{path} holds training weights and no program. Export an inference model first, with "
            "paddle.jit.save or your suite's tools/export_model.py."
        )
    if not path.exists():
        return f"{path} does not exist. Name a folder that holds model.json or model.pdmodel, or that file."
    return f"{path} holds no Paddle inference model: there is no program (.json or .pdmodel)."
