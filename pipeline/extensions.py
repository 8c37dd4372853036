"""Rewrites from outside this package."""

import pkgutil
import runpy
from collections.abc import Sequence
from importlib import metadata
from typing import Any

from paddle2trt.rewrites import Builder, Op, Rewrite, Value
from paddle2trt.rewrites.ops.signature import GROUPING
from paddle2trt.rewrites.order import REWRITES

from .errors import BadInputError

ENTRY_POINTS = "paddle2trt.rewrites"


def gather_rewrites(given: Sequence[Rewrite | str] = (), keep_ops: Sequence[str] = ()) -> tuple[Rewrite, ...]:
    """The user's rewrites first, then those of installed packages, then ours."""
    own = [rewrite for entry in given for rewrite in _load(entry)]
    installed = [
        rewrite for point in metadata.entry_points(group=ENTRY_POINTS) for rewrite in _load(point.value)
    ]
    return (*own, *map(_as_plugin, keep_ops), *installed, *REWRITES)


def _load(entry: Rewrite | str) -> list[Rewrite]:
    """A string is "module:NAME" or "file.py:NAME", which holds a Rewrite or a list of them."""
    found: Any = entry
    if isinstance(entry, str):
        place, _, name = entry.rpartition(":")
        try:
            found = runpy.run_path(place)[name] if place.endswith(".py") else pkgutil.resolve_name(entry)
        except (OSError, ImportError, KeyError, AttributeError, ValueError, SyntaxError) as error:
            raise BadInputError(
                f"Cannot load the rewrite {entry} ({error!r}). Write FILE.py:NAME or MODULE:NAME."
            ) from None
    rewrites = list(found) if isinstance(found, list | tuple) else [found]
    if not all(isinstance(rewrite, Rewrite) for rewrite in rewrites):
        raise BadInputError(f"{entry} is not a paddle2trt.rewrites.Rewrite, nor a list of them.")
    return rewrites


def _as_plugin(name: str) -> Rewrite:
    """TensorRT's parser looks an unknown op up among the plugins, and passes its attributes as the fields."""

    def lower(b: Builder, op: Op) -> list[Value]:
        fields = {key: value for key, value in op.attrs.items() if key not in GROUPING}
        return b.emit(Op(f"trt.plugins::{name}", [x for x in op.inputs if x is not None], fields, op.results))

    return Rewrite("keep_op", (f"paddle::{name}",), lower, f"the plugin {name}")
