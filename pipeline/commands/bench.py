"""bench: an engine's latency and throughput, and where its time goes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from ..arrays import Arrays, read_feeds
from ..engine import machine
from ..engine.stage import profile_engine, time_engines
from ..errors import BadInputError
from ..execution import why_no_engine
from ..folder import INPUTS
from ..report import Report
from ..samples import generate_feeds
from ..shapes import check_in_range
from ..source import find_libraries

_ORIGIN = re.compile(r"(?<![\w.])(\w+\.\d+)[/:]")


class Timing(BaseModel):
    copies: bool
    """The copies to and from the GPU count."""
    cuda_graph: bool
    median_ms: float
    p99_ms: float
    samples_per_second: float


class LayerTime(BaseModel):
    name: str
    ms: float
    ops: list[str]
    """The Paddle ops that its name shows. TensorRT names only the first and last of a large fusion."""


class Benchmark(BaseModel):
    gpu: str
    shapes: dict[str, tuple[int, ...]]
    timings: list[Timing]
    layers: list[LayerTime]
    """Slowest first."""

    @property
    def ms_by_op_type(self) -> dict[str, float]:
        """A fused layer counts under the types that it joins, such as "conv2d+relu"."""
        total: Counter[str] = Counter()
        for layer in self.layers:
            kinds = "+".join(dict.fromkeys(op.rpartition(".")[0] for op in layer.ops)) or "other"
            total["reformat" if layer.name.startswith("Reformatting") else kinds] += layer.ms  # type: ignore[assignment]
        return dict(total.most_common())


def bench(
    folder: str | Path,
    *,
    inputs: Arrays | None = None,
    runs: int = 500,
    plugin_libraries: Sequence[str | Path] = (),
) -> Benchmark:
    """Time a folder's engine on `inputs`, or else on those that the folder keeps, or on generated ones."""
    report, plugins, card = Report.load(folder), find_libraries(plugin_libraries), machine.gpu()
    if (obstacle := why_no_engine(report.folder, report)) or card is None:
        raise BadInputError(
            f"Cannot time the engine: {obstacle}. Run `paddle2trt build` on a machine with a GPU."
        )
    if runs < 1:
        raise BadInputError("--runs must be at least 1.")
    given = report.folder / INPUTS if inputs is None and (report.folder / INPUTS).exists() else inputs
    feeds = generate_feeds(report.inputs) if given is None else read_feeds(given, report.inputs)
    check_in_range(feeds, report.inputs)
    batch = next((len(array) for array in feeds.values() if array.ndim), 1)
    modes = [(copies, graph) for copies, graph in itertools.product((False, True), repeat=2)]
    (times,) = time_engines([(report.folder, feeds)], report, modes, runs, plugins)
    layers = profile_engine(report.folder, report, feeds, plugins)
    return Benchmark(
        gpu=card.name,
        shapes={name: array.shape for name, array in feeds.items()},
        timings=[
            Timing(
                copies=copies,
                cuda_graph=graph,
                median_ms=float(np.median(each)),
                p99_ms=float(np.percentile(each, 99)),
                samples_per_second=1000 * batch / float(np.mean(each)),
            )
            for (copies, graph), each in zip(modes, times)
        ],
        layers=[
            LayerTime(name=name, ms=ms, ops=list(dict.fromkeys(_ORIGIN.findall(name))))
            for name, ms in sorted(layers.items(), key=lambda layer: -layer[1])
        ],
    )
