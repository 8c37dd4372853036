"""Wrong inputs, folders and installations: one message, exit status 2, and an earlier result left alone."""

import importlib.metadata
import json
import socket

import numpy as np
import pytest

from paddle2trt import pipeline
from tests.input.models import FEEDS, LFS_POINTER, cli, contents, edited_json, in_a_process
from tests.support.fleet import onnx_model, rewrite_that
from tests.support.programs import randn

X = FEEDS["x"]


@pytest.fixture
def run(refused, result, originals):
    """A refused `run`, whose output file is there already."""

    def call(*words, inputs=originals / "inputs.npz"):
        return refused("run", result, "--inputs", inputs, "--outputs", result / "expected.npz", *words)

    return call


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"image": X}, "no array is called x. The model takes x; found image"),
        ({"x": X[0]}, "gives x the shape 3x4x6, but the model takes"),
        ({"x": X.transpose(0, 2, 3, 1)}, "2x4x6x3"),
        ({"x": X.astype(np.float64) * 1e300}, "x is float64, with values that float32 cannot hold"),
        ({"x": np.full(X.shape, 2**24 + 1)}, "x is int64, with values that float32 cannot hold"),
        ({"x": X.astype(str)}, "values that float32 cannot hold"),
        ({"x": X.astype(object)}, "Object arrays cannot be loaded"),
    ],
    ids=["name", "rank", "layout", "overflow", "rounded integer", "text", "objects"],
)
def test_wrong_arrays(arrays, words, originals, refused, run, result, tmp_path):
    np.savez(path := tmp_path / "in.npz", **arrays)
    for message in (
        refused("convert", originals / "pir", "--inputs", path),
        refused("compare", originals / "pir", result, "--inputs", path),
        run(inputs=path),
    ):
        assert "in.npz" in message
        assert words in message


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path, good: None, "is missing"),
        (lambda path, good: path.touch(), "is empty"),
        (lambda path, good: path.mkdir(), "is not a regular file"),
        (lambda path, good: path.write_bytes(LFS_POINTER), "is a Git LFS pointer"),
        (lambda path, good: path.write_bytes(good[:-30]), "numpy.savez"),
        (lambda path, good: path.write_bytes(good[:300] + b"?" + good[301:]), "Bad CRC"),
        (
            lambda path, good: (np.save(path.with_suffix(""), X), path.with_suffix(".npy").rename(path)),
            "savez",
        ),
    ],
    ids=["missing", "empty", "folder", "LFS", "truncated", "one byte", "npy"],
)
def test_a_bad_file_of_arrays(make, words, originals, run, tmp_path):
    make(path := tmp_path / "in.npz", (originals / "inputs.npz").read_bytes())
    message = run(inputs=path)
    assert str(path) in message
    assert words in message


def test_inputs_outside_the_range(originals, refused, run, tmp_path):
    np.savez(path := tmp_path / "in.npz", x=randn(3, 3, 4, 6))
    assert f"{path}: The input x is 3x3x4x6, outside its range of 1x3x4x6 to 2x3x4x6" in run(inputs=path)
    np.savez(path, x=X[:0])
    assert "--inputs gives x no elements" in refused("convert", originals / "pir", "--inputs", path)


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        (None, "Add --shape x=1x3xNxN"),
        ("image=1x3x4x6", "--shape names image, but the inputs are x"),
        ("x=3x4x6", "--shape x gives x the shape 3x4x6, but the model takes ?x3x?x?"),
        ("x=-1x3x4x6", "is not a shape"),
        ("x=4x3x4x6:2x3x4x6:1x3x4x6", "is out of order"),
        ("x=1x3x64000x64000", "the limit is 2,147,483,647 elements"),
    ],
)
def test_a_wrong_shape(shape, words, originals, refused):
    assert words in refused("convert", originals / "pir", *["--shape", shape] * bool(shape))


def test_an_engine_of_another_tensorrt_is_refused_until_it_is_built_again(result, run):
    installed = pipeline.Report.load(result).engine.tensorrt
    assert installed == importlib.metadata.version("tensorrt-rtx")
    with edited_json(result / "report.json") as report:
        report["engine"]["tensorrt"] = "1.0.0.21"
    words = f"{result}/model.engine was built by TensorRT 1.0.0.21, and this machine has {installed}"
    assert words in run("--backend", "tensorrt")
    assert cli("build", result) == 0
    assert pipeline.Report.load(result).engine.tensorrt == installed


def test_an_engine_of_a_gpu_that_is_not_here(result, run, refused):
    if pipeline.doctor().gpu:
        pytest.skip("on a GPU, TensorRT judges the engine")
    with edited_json(result / "report.json") as report:
        report["engine"]["gpu"] = "NVIDIA GeForce RTX 4090"
    for message in (run("--backend", "tensorrt"), refused("bench", result)):
        assert f"{result}/model.engine was built on the NVIDIA GeForce RTX 4090, and this machine" in message


@pytest.mark.parametrize("name", ["report.json", "model.onnx"])
@pytest.mark.parametrize("keep", [None, 0, 0.5])
def test_a_damaged_result(keep, name, result, run, refused):
    data = (path := result / name).read_bytes()
    path.unlink() if keep is None else path.write_bytes(data[: int(len(data) * keep)])
    assert str(path) in run("--backend", "onnxruntime")
    assert str(path) in refused("build", result)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda report: report.update(format=2), "from a newer paddle2trt"),
        (lambda report: report["options"].update(target="trt99"), "there is no target trt99"),
        (lambda report: report["inputs"][0].update(dtype="real"), "there is no type real"),
        (
            lambda report: report["outputs"][0].update(tensor="y"),
            "model.onnx does not belong to the report.json",
        ),
    ],
)
def test_a_report_that_does_not_fit(edit, words, result, run):
    with edited_json(result / "report.json") as report:
        edit(report)
    assert words in run("--backend", "onnxruntime")


@pytest.mark.parametrize("name", ["thesis.txt", "model.onnx", "report.json"])
def test_an_output_folder_with_someones_files(name, pir, refused, tmp_path):
    (folder := tmp_path / "theirs").mkdir()
    (folder / name).write_text("{}")
    before = contents(tmp_path)
    assert f"{folder} holds other files, such as {name}" in refused("convert", pir, "-o", folder)
    assert f"{pir} holds other files" in refused("convert", pir, "-o", pir)
    assert f"{folder / name} is a file" in refused("convert", pir, "-o", folder / name)
    assert f"Cannot write {folder / name}/out" in refused("convert", pir, "-o", folder / name / "out")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("module", "words", "extra"),
    [
        ("paddle", "convert pir -o out", "paddle"),
        ("paddle2onnx", "inspect pir", "paddle"),
        ("tensorrt_rtx", "build result", "rtx"),
        ("ray", "batch pir -o out --ray {address}", "ray"),
    ],
)
def test_a_missing_dependency(module, words, extra, pir, result, tmp_path):
    before, prelude = contents(result), f"import sys; sys.modules[{module!r}] = None"
    with socket.create_server(("127.0.0.1", 0)) as ours:
        words = words.format(address=f"127.0.0.1:{ours.getsockname()[1]}")
        done = in_a_process(*words.split(), prelude=prelude, folder=tmp_path, cwd=tmp_path)
    assert done.returncode == 2
    assert f"pip install '.[{extra}]'" in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(result) == before


def test_an_unforeseen_failure_is_not_taken_for_a_mismatch(tmp_path, capsys, monkeypatch):
    rewrite = tmp_path / rewrite_that(tmp_path, "broken", "1 / 0")
    words = ["inspect", model := onnx_model(tmp_path), "--rewrite", rewrite, "--json"]
    assert cli(*words) == 2
    out, err = capsys.readouterr()
    assert f"Unexpected ZeroDivisionError on {model}" in err
    assert json.loads(out)["exit_status"] == 2
    monkeypatch.setenv("PADDLE2TRT_TRACEBACK", "1")
    with pytest.raises(ZeroDivisionError):
        cli(*words)
