"""The public interface, one fact a line. `python -m tests.contract.surface` adds new ones to promises.txt."""

import argparse
import dataclasses
import inspect
import pkgutil
import typing
from pathlib import Path

from pydantic import BaseModel

from paddle2trt import pipeline
from paddle2trt.pipeline.fleet.options import OPTIONS
from paddle2trt.tools.cli import make_parser

PROMISES = Path(__file__).with_name("promises.txt")

# Beside pipeline.__all__. Of a class, only the members that the manual names are public.
_NAMES = {
    "pipeline.BatchResult": "failed exit_status",
    "pipeline.Benchmark": "ms_by_op_type",
    "pipeline.Engine": "__call__ recorded_shapes",
    "pipeline.Report": "load",
    "pipeline.comparison.runners": "DetectionCompareFunc PaddleRunner",
    "rewrites": "Declined Rewrite",
    "rewrites.Builder": "arange concat constant fixed full in_fp32 largest limit maximum minimum note op "
    "pad_to stack top_k warn where",
    "rewrites.Op": "operands",
    "rewrites.Value": "astype clip dim dims dtype equals expand max mean min ndim reshape shape slice "
    "squeeze sum take take_along transpose unsqueeze __add__ __and__ __ge__ __getitem__ __gt__ __invert__ "
    "__le__ __lt__ __matmul__ __mul__ __or__ __sub__ __truediv__",
    "tools.notebook": "load show",
    "tools.notebook.Session": "back current finish go step try_rewrite",
    "tools.notebook.Step": "change changed compare declined errors locate save",
}


def facts():
    names = [f"pipeline.{name}" for name in pipeline.__all__]
    names += [f"{owner}.{name}" for owner, listed in _NAMES.items() for name in listed.split()]
    found = {fact for name in names for fact in of_object(name, pkgutil.resolve_name(f"paddle2trt.{name}"))}
    found |= {fact for name, parser in subparsers().items() for fact in of_command(name, parser)}
    return found | {f"job file: {name} = {option.default!r}" for name, option in OPTIONS.items()}


def subparsers():
    return next(x for x in make_parser()._actions if isinstance(x, argparse._SubParsersAction)).choices


def options(parser):
    return {flag: action for action in parser._actions for flag in action.option_strings}


def of_command(name, parser):
    start = f"paddle2trt {name}"
    positional = [action for action in parser._actions if not action.option_strings]
    needed = [x.option_strings[-1] if x.option_strings else x.dest for x in parser._actions if x.required]
    yield f"{start}: needs ({', '.join(needed)})"
    for n, action in enumerate(positional):
        yield f"{start}: argument {n} is {action.dest}"
    for flag, action in options(parser).items():
        if action.dest == "help":
            continue
        repeats = isinstance(action, argparse._AppendAction)
        kind = "a switch" if action.nargs == 0 else "values" if repeats else "a value"
        yield f"{start} {flag}: {kind}, default {action.default!r}"
        yield from (f"{start} {flag}: can be {choice!r}" for choice in action.choices or ())


def of_object(name, thing):
    if not callable(thing):
        yield f"{name}: an attribute"
    elif not inspect.isclass(thing):
        yield from of_signature(name, thing)
    elif issubclass(thing, Exception):
        yield from (f"{name}: derives from {base.__name__}" for base in thing.__mro__[1:-2])
        if hasattr(thing, "exit_status"):
            yield f"{name}: exit status {thing.exit_status}"
    elif issubclass(thing, BaseModel):
        schema = thing.model_json_schema(mode="serialization")
        yield from of_schema(name, schema, schema.get("$defs"))
        yield from (f"{name}.{key}: an attribute" for key, x in thing.model_fields.items() if x.exclude)
    else:
        if dataclasses.is_dataclass(thing):
            yield from (f"{name}.{field.name}: an attribute" for field in dataclasses.fields(thing))
        if thing is not pipeline.RunResult:  # which only `run` makes
            yield from of_signature(name, thing)


def of_signature(name, function):
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    variadic = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    needed = [x.name for x in parameters if x.default is x.empty and x.kind not in variadic]
    yield f"{name}: needs ({', '.join(needed)})"
    for n, x in enumerate(parameters):
        if x.kind in variadic:
            yield f"{name}: takes any {x.kind.description} arguments"
        elif x.kind is not x.KEYWORD_ONLY:
            yield f"{name}: argument {n} is {x.name}"
        if x.default is not x.empty:
            yield f"{name}({x.name}): default {x.default!r}"
        yield from (f"{name}({x.name}): can be {choice!r}" for choice in _literals(x.annotation))


def of_schema(path, schema, definitions):
    """The fields of a result, as --json and the stored files have them."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    kinds = schema.get("anyOf", [])
    if kinds:
        if {"type": "null"} in kinds:
            yield f"{path}: can be None"
    elif choices := schema.get("enum"):
        yield from (f"{path}: can be {choice!r}" for choice in choices)
    elif schema.get("type") not in ("array", "object"):
        yield f"{path}: {schema.get('type', 'anything')}"
    inner = [(path, kind) for kind in kinds if kind != {"type": "null"}]
    inner += [(f"{path}.{key}", x) for key, x in schema.get("properties", {}).items()]
    for key, mark in (("items", "[]"), ("additionalProperties", "{}")):
        if (x := schema.get(key, False)) is not False:
            inner.append((path + mark, {} if x is True else x))
    for place, x in inner:
        yield from of_schema(place, x, definitions)


def _literals(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return typing.get_args(annotation)
    return [choice for part in typing.get_args(annotation) for choice in _literals(part)]


if __name__ == "__main__":
    PROMISES.write_text("\n".join(sorted(facts() | set(PROMISES.read_text().splitlines()))) + "\n")
