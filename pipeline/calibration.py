"""The ranges of a float model's activations, from ONNX Runtime's calibrators."""

import contextlib
import io
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np
import onnx_graphsurgeon as gs

from .arrays import Arrays, read_feeds
from .errors import BadInputError
from .onnx_files import write_graph
from .report import Calibrator, InputRange
from .shapes import check_in_range

CalibrationData: TypeAlias = Arrays | Sequence[Mapping[str, np.ndarray]]


def read_batches(data: CalibrationData, inputs: Sequence[InputRange]) -> Iterator[dict[str, np.ndarray]]:
    """`data` is a .npz file, a folder of them, or arrays. A stack of many samples is cut into batches."""
    sources: Sequence[Arrays] = [data] if isinstance(data, str | Path | Mapping) else data
    if isinstance(data, str | Path) and Path(data).is_dir():
        sources = sorted(Path(data).glob("*.npz"))
    if not sources:
        raise BadInputError(
            f"--calibration {data} holds no .npz file. Save real inputs there with numpy.savez."
        )
    for source in sources:
        feeds = read_feeds(source, inputs)
        stacked = [x for x in inputs if x.min and len(feeds[x.name]) > x.max[0]]
        for n in range(min((len(feeds[x.name]) // x.min[0] for x in stacked), default=1)):
            batch = feeds | {x.name: feeds[x.name][n * x.min[0] : (n + 1) * x.min[0]] for x in stacked}
            check_in_range(batch, inputs)
            yield batch


def calibrate(
    graph: gs.Graph, tensors: Sequence[str], batches: Iterator[dict[str, np.ndarray]], method: Calibrator
) -> dict[str, float]:
    """The largest magnitude that each of these tensors should keep."""
    from onnxruntime.quantization import CalibrationMethod, create_calibrator

    # The calibrator watches the tensors around ops of a chosen type, so each of ours gets an Identity.
    probe = graph.copy()
    known = probe.tensors()
    probe.outputs = [gs.Variable(f"{name}/seen", np.float32, known[name].shape) for name in tensors]
    probe.nodes += [
        gs.Node("Identity", x.name, {}, [known[name]], [x]) for name, x in zip(tensors, probe.outputs)
    ]
    probe.cleanup()
    if plugin := next((node for node in probe.nodes if node.domain), None):
        raise BadInputError(
            f"Calibration cannot run the plugin {plugin.op}, which comes before a layer. Use --nms native."
        )
    types = {x.name: x.dtype for x in probe.inputs}
    methods = {method.name.lower(): method for method in CalibrationMethod}

    class Reader:
        def __init__(self, batch: dict[str, np.ndarray]) -> None:
            self._left = [{name: array.astype(types[name]) for name, array in batch.items()}]

        def get_next(self) -> dict[str, np.ndarray] | None:
            return self._left.pop() if self._left else None

    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        write_graph(probe, Path(folder, "probe.onnx"))
        calibrator = create_calibrator(
            Path(folder, "probe.onnx"),
            ["Identity"],
            Path(folder, "augmented.onnx"),
            methods[method],
            extra_options={"symmetric": True},
        )
        for batch in batches:
            calibrator.collect_data(Reader(batch))
        found = calibrator.compute_data()
    ranges = {name: float(np.abs(found[name].range_value).max()) for name in tensors}
    if broken := [name for name, largest in ranges.items() if not np.isfinite(largest)]:
        raise BadInputError(
            f"The calibration data gives NaN or infinity in {broken[0]}. Preprocess it as for inference."
        )
    return ranges
