"""The job file: defaults, per-model options and a matrix. All its problems are named at once."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..archive import archive_stem, is_archive
from ..errors import BadInputError
from ..source import find_source
from .jobs import ONLY_FOR, Job, make_job
from .options import MAPPINGS, OPTIONS, nearest, read_option
from .plain_yaml import read_yaml

FORMAT = 1
_SECTIONS = ("format", "defaults", "matrix", "jobs")
_MOST_PROBLEMS = 20

Matrix = dict[str, list[tuple[str, Any]]]
"""For each option, its values, each with the label that goes into a job's name."""


def read_jobs(path: Path, overrides: Mapping[str, Any]) -> list[Job]:
    reader = _Reader(path.parent, overrides)
    jobs = reader.document(read_yaml(path))
    if problems := list(dict.fromkeys(reader.problems)):
        more = [f"… and {len(problems) - _MOST_PROBLEMS} more."] * (len(problems) > _MOST_PROBLEMS)
        raise BadInputError(
            "\n  ".join([f"{path} is not a valid job file:", *problems[:_MOST_PROBLEMS], *more])
        )
    return jobs


class _Reader:
    def __init__(self, base: Path, overrides: Mapping[str, Any]) -> None:
        self._base, self._overrides = base, overrides
        self.problems: list[str] = []

    def document(self, document: Any) -> list[Job]:
        sections = self._known("the top level", document, _SECTIONS)
        if (found := sections.get("format", str(FORMAT))) != str(FORMAT):
            self.problems = [f"its format is {found}, and this paddle2trt reads format {FORMAT}."]
            return []
        defaults = self._options("defaults", self._known("defaults", sections.get("defaults"), OPTIONS))
        matrix = self._matrix("matrix", sections.get("matrix"))
        if not isinstance(entries := sections.get("jobs"), list) or not entries:
            self.problems.append("jobs must be a list of at least one job, such as `- model: models/resnet`.")
            return []
        return [job for n, entry in enumerate(entries, 1) for job in self._entry(n, entry, defaults, matrix)]

    def _entry(self, number: int, entry: Any, defaults: Mapping[str, Any], shared: Matrix) -> Iterator[Job]:
        entry = {"model": entry} if isinstance(entry, str) else entry
        title = isinstance(entry, dict) and (entry.get("name") or entry.get("model"))
        place = f"job {number}" + f" ({title})" * bool(title)
        given = self._known(place, entry, ["model", "name", "matrix", *OPTIONS])
        own = self._options(place, {key: value for key, value in given.items() if key in OPTIONS})
        matrix = self._matrix(f"{place}, matrix", given.get("matrix"))
        with self._at(place):
            if twice := sorted(own.keys() & matrix.keys()):
                raise BadInputError(f"{twice[0]} is both an option and in the job's matrix. Keep one.")
            model, name = self._model(given.get("model"), given.get("name"))
            matrix = {key: axis for key, axis in shared.items() if key not in own} | matrix
            axes = [self._narrowed(key, axis) for key, axis in matrix.items()]
            for choice in itertools.product(*axes):
                options = {**defaults, **own, **dict(zip(matrix, (x for _, x in choice))), **self._overrides}
                varies = "precision" in matrix or "precision" in self._overrides
                for option, precision in ONLY_FOR.items():
                    if (varies or option not in own) and options.get("precision") != precision:
                        options.pop(option, None)
                yield make_job("-".join([name, *(label for label, _ in choice)]), model, options)

    def _narrowed(self, key: str, axis: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
        if key not in self._overrides:
            return axis
        value = self._overrides[key]
        return [(next((label for label, x in axis if x == value), _label(key, value)), value)]

    def _model(self, written: Any, name: Any) -> tuple[Path, str]:
        if not isinstance(written, str) or not written:
            raise BadInputError("model must be the path of one model.")
        model = self._base / Path(written).expanduser()
        if not model.exists():
            find_source(model)  # a common prefix will do
        if name is None and is_archive(model):
            name = archive_stem(model)
        elif name is None:
            whole = model.resolve()
            generic = not model.is_dir() and whole.stem in ("model", "inference", "__model__", "__params__")
            name = whole.parent.name if generic else whole.stem if model.is_file() else whole.name
        if not isinstance(name, str) or not re.fullmatch(r'[^./\\:*?"<>|\s][^/\\:*?"<>|\n]*', name):
            raise BadInputError(f"name cannot be {name!r}: it names a folder. Use letters, digits, - and _.")
        return model, name

    def _matrix(self, place: str, section: Any) -> Matrix:
        matrix: Matrix = {}
        for key, values in self._known(place, section, OPTIONS).items():
            with self._at(place):
                if not values:
                    raise BadInputError(f"{key} has no values. List some, or remove the key.")
                if isinstance(values, dict):
                    if key in MAPPINGS and not all(x is None or isinstance(x, dict) for x in values.values()):
                        raise BadInputError(f"{key} needs a list of sets, as in {MAPPINGS[key]}.")
                    axis = [(_safe(label), read_option(key, x, self._base)) for label, x in values.items()]
                else:
                    read = [
                        read_option(key, x, self._base)
                        for x in ([values] if isinstance(values, str) else values)
                    ]
                    axis = [(_label(key, x), x) for x in read]
                if len({label for label, _ in axis}) < len(axis):
                    raise BadInputError(
                        f"two values of {key} give one name. Label them, as in {{a: …, b: …}}."
                    )
                matrix[key] = axis
        return matrix

    def _options(self, place: str, given: Mapping[str, Any]) -> dict[str, Any]:
        options = {}
        for key, value in given.items():
            with self._at(place):
                options[key] = read_option(key, value, self._base)
        return options

    def _known(self, place: str, section: Any, keys: Any) -> dict[str, Any]:
        """Keys that start with x- are the user's own, such as a home for anchors."""
        if not isinstance(section, dict):
            if section is not None:
                self.problems.append(
                    f"{place}: this must be a mapping, with keys such as {', '.join([*keys][:4])}."
                )
            return {}
        for key in map(str, section):
            if key not in keys and not key.startswith("x-"):
                misplaced = key in OPTIONS and "Put it under defaults."
                self.problems.append(f"{place}: there is no key {key}. {misplaced or nearest(key, keys)}")
        return {key: value for key, value in section.items() if key in keys}

    @contextlib.contextmanager
    def _at(self, place: str) -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            self.problems.append(f"{place}: {error}")


def _label(key: str, value: Any) -> str:
    if value is None or isinstance(value, bool) or value in ([], {}):
        return key if value else f"no_{key}"
    if isinstance(value, dict | list):
        return "_".join(_label(key, x) for x in (value.values() if isinstance(value, dict) else value))
    return _safe(value.stem if isinstance(value, Path) else value)


def _safe(text: Any) -> str:
    return re.sub(r"[^\w.]+", "_", str(text))
