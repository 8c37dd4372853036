"""Polygraphy's JSON files of inputs and of results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from polygraphy.comparator import IterationResult, RunResults
from polygraphy.exception import PolygraphyException
from polygraphy.json import from_json, to_json

from ..errors import BadInputError
from ..report import Report

Named = Mapping[str, np.ndarray]


def load_inputs(path: Path) -> list[Named]:
    found = _load(path)
    found = [found] if isinstance(found, Mapping) else found
    if not (isinstance(found, list) and found and all(isinstance(feeds, Mapping) for feeds in found)):
        raise BadInputError(f"{path} holds no inputs. Write it with `polygraphy run --save-inputs`.")
    return found


def load_outputs(path: Path, report: Report) -> list[list[np.ndarray]]:
    """The first runner's results, in Paddle's form. They may be in that form already, or in model.onnx's."""
    found = _load(path)
    if not isinstance(found, RunResults) or not len(found):
        raise BadInputError(f"{path} holds no results. Write it with `polygraphy run --save-outputs`.")
    results = []
    for iteration in found[0][1]:
        raw = {name: np.asarray(array) for name, array in iteration.items()}
        if _is_padded(raw, report):
            results.append([x.restore(raw) for x in report.outputs])
        elif all(x.tensor in raw for x in report.outputs):
            results.append([raw[x.tensor] for x in report.outputs])
        elif len(raw) == len(report.outputs):
            results.append(list(raw.values()))
        else:
            wanted = ", ".join(x.tensor for x in report.outputs)
            raise BadInputError(f"{path} has the outputs {', '.join(raw)}, and the model has {wanted}.")
    return results


def save_inputs(path: Path, feeds: Sequence[Named]) -> None:
    _save(path, [dict(each) for each in feeds])


def save_outputs(path: Path, runner: str, outputs: Sequence[Named]) -> None:
    results = RunResults()
    results.append((runner, [IterationResult(dict(each), runner_name=runner) for each in outputs]))
    _save(path, results)


def in_models_form(outputs: Sequence[np.ndarray], report: Report, like: Named | None) -> Named:
    """Paddle's outputs as model.onnx would give them, with the padding of `like`, which is its own result."""
    named = {x.tensor: array for x, array in zip(report.outputs, outputs)}
    if like is None:
        return named
    raw = {limit.tensor: np.zeros_like(like[limit.tensor]) for limit in report.limits} | named
    for x in report.outputs:
        rows, padded = named[x.tensor], like[x.tensor].copy()
        if x.counts:
            counts = raw.setdefault(x.counts, like[x.counts])
            real = np.arange(padded.shape[1]) < counts.reshape(-1, 1)
            if real.any() and padded[real].shape != rows.shape:
                return named
            padded[real], raw[x.tensor] = rows if real.any() else 0, padded
        elif x.sizes:
            if (corner := padded[tuple(map(slice, rows.shape))]).shape != rows.shape:
                return named
            corner[...], raw[x.tensor], raw[x.sizes] = rows, padded, np.array(rows.shape, np.int32)
    return {name: raw[name].astype(array.dtype) for name, array in like.items()}


def _is_padded(raw: Named, report: Report) -> bool:
    """Rows of Paddle's add up to their counts; padded ones have an axis for the image and one for the row."""
    padded = [x for x in report.outputs if x.counts or x.sizes]
    if not padded or not all(x.tensor in raw for x in report.outputs):
        return False
    return all(
        x.sizes in raw
        if x.sizes
        else x.counts in raw and raw[x.tensor].ndim > 2 and len(raw[x.tensor]) == raw[str(x.counts)].size
        for x in padded[:1]
    )


def _load(path: Path) -> Any:
    try:
        return from_json(path.expanduser().read_text())
    except (OSError, ValueError, KeyError, TypeError, PolygraphyException) as error:
        raise BadInputError(f"Cannot read {path} as Polygraphy's JSON: {error}.") from None


def _save(path: Path, content: Any) -> None:
    try:
        path.expanduser().write_text(to_json(content))
    except OSError as error:
        raise BadInputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
