"""The options of a job: the keywords of `convert`, read from its signature, and a few of batch's own."""

import difflib
import inspect
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, TypeAdapter, ValidationError

from paddle2trt.plugins.targets import TARGETS
from paddle2trt.rewrites.core.rewrite import FORMS

from ..commands.convert import convert
from ..errors import BadInputError
from ..export.edits import Edits
from ..export.summary import TensorInfo
from ..report import Options, make_options
from ..shapes import ShapeSpec, plan_ranges, spell

MAPPINGS = {"shapes": "[{x: 1x8}, {x: 4x8}]", "forms": "[{}, {temporal_shift: slices}]"}
"""The options whose one value is a mapping, each with an example of a matrix axis."""
_LARGEST_RANK = 8
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_WRITTEN = ("triton", "timing_cache")
"""The paths that need not exist yet."""


@dataclass(frozen=True)
class Option:
    annotation: Any
    default: Any
    is_path: bool = False


def _seconds(value: Any) -> Any:
    found = re.fullmatch(r"\s*([\d.]+)\s*([a-z]*)\s*", str(value))
    if not found or found[2] not in _SECONDS:
        raise ValueError("write a number of seconds, or a time such as 90s, 20m, 2h or 30d")
    return float(found[1]) * _SECONDS[found[2]]


def _one_spelling(shapes: dict[str, Any]) -> dict[str, str]:
    """The model is not open yet, so a shape is sound if it suits an input of some rank."""
    spelt = {}
    for name, spec in shapes.items():
        for rank in range(1, _LARGEST_RANK + 1):
            try:
                (x,) = plan_ranges([TensorInfo(name, "", [-1] * rank)], {name: spec}, None)
            except BadInputError:
                continue
            spelt[name] = ":".join(map(spell, [x.min] if x.min == x.max else [x.min, x.opt, x.max]))
            break
        else:
            raise ValueError(
                f"{name} needs a shape such as 1x3x640x640, or MIN:OPT:MAX with MIN ≤ OPT ≤ MAX throughout"
            )
    return spelt


def _by_name(advice: str) -> BeforeValidator:
    """Takes the command line's NAME=VALUE too."""

    def read(given: Any) -> Any:
        listed = [given] if isinstance(given, str) else given
        if isinstance(listed, list) and all(isinstance(x, str) and "=" in x for x in listed):
            return dict(x.rsplit("=", 1) for x in listed)
        if not isinstance(given, Mapping):
            raise ValueError(advice)
        return given

    return BeforeValidator(read)


def _known_forms(forms: dict[str, str]) -> dict[str, str] | None:
    known = [f"{name}={form}" for name, each in FORMS.items() for form in each]
    if any(f"{name}={form}" not in known for name, form in forms.items()):
        raise ValueError(f"choose from {', '.join(known)}")
    return forms or None


Duration = Annotated[float, Field(gt=0), BeforeValidator(_seconds)]
_Shapes = Annotated[
    dict[str, ShapeSpec],
    _by_name("name each input, as in {image: 1x3x640x640}"),
    AfterValidator(_one_spelling),
]
_Forms = Annotated[
    dict[str, str],
    _by_name("name each lowering, as in {temporal_shift: slices}"),
    AfterValidator(_known_forms),
]

OWN = {
    "gpu": Option(str | None, None),
    "timeout": Option(Duration | None, 3600.0),
    "memory": Option(Annotated[ByteSize, Field(ge=2**20)] | None, None),
}


def _parts(annotation: Any) -> list[Any]:
    return [annotation, *(part for arg in get_args(annotation) for part in _parts(arg))]


def _is_list(annotation: Any) -> bool:
    union = get_origin(annotation) in (Union, UnionType)
    kinds = [kind for kind in get_args(annotation) if kind is not type(None)] if union else [annotation]
    return all(get_origin(kind) in (Sequence, list) for kind in kinds)


def _of_convert() -> dict[str, Option]:
    """A file holds only text, so a keyword that takes objects too is narrowed to its written form."""
    hints = get_type_hints(convert) | {
        "target": Literal[tuple(TARGETS)] | None,
        "shapes": _Shapes | None,
        "forms": _Forms | None,
        "rewrites": list[str],
    }
    options = {}
    for name, keyword in inspect.signature(convert).parameters.items():
        if keyword.kind is keyword.KEYWORD_ONLY and name != "progress":
            if is_path := Path in _parts(hint := hints[name]):
                hint = list[Path] if _is_list(hint) else Path | None
            default = list(keyword.default) if isinstance(keyword.default, tuple) else keyword.default
            options[name] = Option(hint, default, is_path)
    return options


OPTIONS = _of_convert() | OWN


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence with the nearest valid spelling."""
    known = list(known)
    if close := difflib.get_close_matches(word.lower(), known, 1, 0.5):
        return f"Did you mean {close[0]}?"
    return f"Choose from {', '.join(known)}."


def read_option(name: str, value: Any, base: Path) -> Any:
    """The value in its own type, with paths made absolute from `base`."""
    option = OPTIONS[name]
    if isinstance(value, str) and _is_list(option.annotation):
        value = [value] if option.is_path else [part.strip() for part in value.split(",") if part.strip()]
    try:
        value = _adapter(name).validate_python(value)
    except ValidationError as error:
        raise BadInputError(_explain(name, value, error)) from None
    if name == "rewrites":
        places = [entry.rpartition(":") for entry in value]
        return [
            f"{_find(name, Path(x), base) if x.endswith('.py') else x}{colon}{y}" for x, colon, y in places
        ]
    if option.is_path and value is not None:
        return [_find(name, x, base) for x in value] if isinstance(value, list) else _find(name, value, base)
    return value


def report_options(keywords: Mapping[str, Any]) -> Options:
    """What `convert` makes of these keywords. Its records have fields of the same names."""
    given = dict(keywords)
    if given.get("nms") == "none":
        given |= {"nms": "auto", "before_nms": True}
    edits = {name: given[name] for name in Edits.model_fields if name in given}
    return make_options(**{name: given[name] for name in Options.model_fields if name in given}, edits=edits)


@cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(OPTIONS[name].annotation)


def _find(name: str, path: Path, base: Path) -> Path:
    found = base / path.expanduser()
    if name not in _WRITTEN and not found.exists():
        raise BadInputError(f"{name}: {found} does not exist.")
    return found


def _explain(name: str, value: Any, error: ValidationError) -> str:
    annotation = OPTIONS[name].annotation
    if value is None:
        return f"{name} has no value. Give it one, or remove the key."
    if isinstance(value, list) and name not in MAPPINGS and not _is_list(annotation):
        return f"{name} takes one value. For several, put it under matrix."
    if choices := [x for part in _parts(annotation) if get_origin(part) is Literal for x in get_args(part)]:
        return f"{name} cannot be {value}. {nearest(str(value), map(str, choices))}"
    if name == "memory":
        return f"memory cannot be {value}. Write a size such as 8GB."
    return f"{name} cannot be {value}: {error.errors()[0]['msg'].removeprefix('Value error, ')}."
