"""Engine and bench. The model is an ONNX file, so that this needs no Paddle."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from paddle2trt import pipeline
from paddle2trt.pipeline.engine import cuda
from paddle2trt.tools.cli import main
from tests.support.harness import assert_same
from tests.support.programs import randn


@pytest.fixture
def folder(tmp_path, tactics):
    nodes = [helper.make_node("Conv", ["x", "w"], ["y"]), helper.make_node("Relu", ["y"], ["out"])]
    x, out = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, 4, 5, 5]) for name in ("x", "out")
    )
    graph = helper.make_graph(nodes, "tiny", [x], [out], [numpy_helper.from_array(randn(4, 4, 1, 1), "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (tmp_path / "tiny.onnx").write_bytes(model.SerializeToString())
    return pipeline.convert(
        tmp_path / "tiny.onnx", tmp_path / "out", inputs={"x": randn(4, 4, 5, 5)}, tactic_sources=tactics
    ).folder


def expected(x):
    return [np.einsum("nchw,oc->nohw", x, randn(4, 4, 1, 1)[..., 0, 0]).clip(0)]


class OnGpu:
    """An array as CuPy and Numba show it."""

    def __init__(self, array):
        self.buffer, stream = cuda.Buffer(array.shape, array.dtype), cuda.Stream()
        self.buffer.array[...] = array
        self.buffer.upload(stream)
        stream.wait()
        self.buffer.array[...] = 0
        self.interface = {
            "shape": array.shape,
            "typestr": array.dtype.str,
            "data": (self.buffer.address, False),
            "version": 3,
        }

    @property
    def __cuda_array_interface__(self):
        return self.interface


class ByDlpack:
    """The same through DLPack. NumPy writes the capsule, and never reads the address in it."""

    def __init__(self, array):
        self.source = OnGpu(array)
        self.view = np.asarray(type("View", (), {"__array_interface__": self.source.interface})())

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        return self.view.__dlpack__()


def test_each_shape_replays_its_own_graph(folder):
    engine = pipeline.Engine(folder, cuda_graphs=2)
    for seed, batch in enumerate([1, 2, 3, 4] * 4):
        x = randn(batch, 4, 5, 5, seed=seed)
        assert_same(engine({"x": x}), expected(x))
    assert engine.recorded_shapes == [((1, 4, 5, 5),), ((2, 4, 5, 5),)]
    with pytest.raises(pipeline.BadInputError, match="1x4x5x5 to 4x4x5x5"):
        engine({"x": randn(5, 4, 5, 5)})

    samples = [randn(2, 4, 5, 5, seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for x, outputs in zip(samples, pool.map(lambda x: engine({"x": x}), samples)):
            assert_same(outputs, expected(x))


def test_device_arrays_are_read_in_place(folder):
    engine = pipeline.Engine(folder)
    for seed, wrap in enumerate([OnGpu, ByDlpack, np.array, OnGpu]):
        x = randn(2, 4, 5, 5, seed=seed)
        wrapped = wrap(x)
        for _ in range(3):
            assert_same(engine({"x": wrapped}), expected(x))
        assert engine.recorded_shapes
    wrapped.interface["strides"] = (4, 8, 32, 160)
    with pytest.raises(pipeline.BadInputError, match="not contiguous"):
        engine({"x": wrapped})
    with pytest.raises(pipeline.BadInputError, match="Cast it first"):
        engine({"x": OnGpu(x.astype(np.float16))})


def test_bench(folder, capsys):
    assert main(["bench", str(folder), "--runs", "30", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert len({(x["copies"], x["cuda_graph"]) for x in found["timings"]}) == 4
    assert all(0 < x["median_ms"] <= x["p99_ms"] for x in found["timings"])
    assert "Conv.0" in [op for layer in found["layers"] for op in layer["ops"]]


def test_the_check_also_runs_the_engine_at_its_smallest_size(tmp_path, tactics):
    x, out = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None]) for name in ("x", "out"))
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["out"])], "tiny", [x], [out])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    (tmp_path / "tiny.onnx").write_bytes(model.SerializeToString())
    options = {"shapes": {"x": "1x3:1x8:1x8"}, "tactic_sources": tactics}
    check = pipeline.convert(tmp_path / "tiny.onnx", tmp_path / "out", **options).check
    assert [x.name for x in check.outputs] == ["out0", "out0 at the smallest size"]
