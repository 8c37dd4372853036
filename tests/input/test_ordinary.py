"""Ordinary input just works."""

import json
import os
import shutil
import subprocess
import tarfile

import numpy as np
import onnx
import pytest

from paddle2trt.pipeline import Report
from paddle2trt.pipeline.arrays import read_arrays, write_arrays
from paddle2trt.pipeline.source import find_source
from tests.input.models import COMMAND, FEEDS, cli, contents, in_a_process, rename, split_weights
from tests.support.fleet import onnx_model
from tests.support.harness import assert_same, paddle_outputs
from tests.support.programs import paddle_module, randn, save_model, weight

SETTINGS = "# 预处理\nPreprocess:\n- type: Resize\n  target_size: [4, 6]\n  keep_ratio: false\n"


@pytest.fixture
def converts(originals, tmp_path):
    """Converts a form of the network, and holds its results against Paddle's for the original."""

    def call(model, *words, output=tmp_path / "out", inputs=originals / "inputs.npz"):
        words = words or ("--inputs", inputs)
        assert cli("convert", model, "-o", output, "--no-engine", *words) == 0
        assert cli("run", output, "--inputs", inputs, "--outputs", output / "结果 1.npz") == 0
        expected = read_arrays(originals / "result/expected.npz")
        assert_same([*read_arrays(output / "结果 1.npz").values()], [*expected.values()])
        return Report.load(output)

    return call


@pytest.mark.parametrize(
    ("form", "program", "weights"),
    [
        ("pir", "model.json", "model.pdiparams"),
        ("pir", "inference.json", "inference.pdiparams"),
        ("pir", "net_v1.5.json", "net_v1.5.pdiparams"),
        ("legacy", "model.pdmodel", "model.pdiparams"),
        ("legacy", "inference.pdmodel", "inference.pdiparams"),
        ("legacy", "__model__", "__params__"),
        ("legacy", "model", "params"),
    ],
)
def test_each_layout_by_its_folder_and_by_either_file(form, program, weights, converts, request):
    folder = rename(request.getfixturevalue(form), program, weights)
    assert converts(folder).model == f"{form}/{program}"
    assert find_source(folder / program) == find_source(folder / weights) == find_source(folder)


def test_a_file_for_each_weight(legacy, converts, tmp_path):
    (split_weights(legacy) / "README").write_text("not a weight")
    converts(legacy)
    assert find_source(legacy).weight_files == ["conv.b", "conv.w"]
    assert cli("compare", legacy, tmp_path / "out") == 0
    assert (
        cli("convert", legacy, "-o", tmp_path / "cut", "--shape", "x=1x3x4x6", "--outputs", "conv2d.0") == 0
    )


def test_the_files_that_lie_beside_a_model_do_not_confuse(legacy, converts):
    rename(legacy, "inference.pdmodel", "inference.pdiparams")
    for name in ("model.json", "inference.json", "config.json"):
        (legacy / name).write_text('{"labels": ["cat"]}')
    for name in ("inference.pdiparams.info", "best.pdparams", "._inference.pdmodel"):
        (legacy / name).write_bytes(b"\x80\x04")
    assert converts(legacy).model == "legacy/inference.pdmodel"


def test_a_model_saved_in_both_formats_is_one_model(pir, legacy, converts):
    shutil.copy(legacy / "model.pdmodel", pir)
    assert converts(pir).model == "pir/model.json"


@pytest.mark.parametrize("form", ["pir", "legacy", "split"])
def test_a_released_tar(form, converts, request, tmp_path):
    folder = request.getfixturevalue("pir" if form == "pir" else "legacy")
    with tarfile.open(tmp_path / "检测 模型.tar", "w") as archive:
        archive.add(split_weights(folder) if form == "split" else folder, "ch_检测_infer")
    converts(tmp_path / "检测 模型.tar")


@pytest.mark.parametrize("form", ["pir", "legacy"])
@pytest.mark.parametrize(
    "name", ["my models [v2] 100%", "飞桨 模型", os.fsdecode("模型".encode("gbk") + b"\xff")]
)
def test_any_name_of_a_folder(name, form, converts, originals, tmp_path):
    home = shutil.copytree(originals / form, tmp_path / name)
    converts(home, output=home / name, inputs=shutil.copy(originals / "inputs.npz", home))


def test_a_terminal_that_cannot_show_the_name(originals, tmp_path):
    model, output = onnx_model(tmp_path / "模型"), tmp_path / "输出"
    words = ["convert", model, "-o", output, "--target", "rtx"]
    done = in_a_process(*words, folder=tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0, done.stderr
    assert (output / "model.engine").stat().st_size


def test_a_reader_that_closes_the_pipe(tmp_path):
    words = [*COMMAND, "inspect", onnx_model(tmp_path)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 141


@pytest.mark.parametrize("form", ["pir", "legacy"])
def test_a_read_only_model_folder(form, converts, request):
    """Root may write all the same, so the folder's time shows that nothing tried."""
    folder = request.getfixturevalue(form)
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)
    before = contents(folder), folder.stat().st_mtime_ns
    converts(folder)
    assert (contents(folder), folder.stat().st_mtime_ns) == before


def test_files_that_are_links_into_a_download_cache(converts, tmp_path):
    model, links = onnx_model(tmp_path / "blobs"), tmp_path / "snapshot"
    onnx.save(onnx.load(model), model, save_as_external_data=True, location="data", size_threshold=0)
    links.mkdir()
    for name in ("model.onnx", "data"):
        (links / name).symlink_to(tmp_path / "blobs" / name)
    assert cli("convert", links / "model.onnx", "-o", tmp_path / "out", "--no-engine") == 0
    (w,) = onnx.load(tmp_path / "out/model.onnx").graph.initializer
    np.testing.assert_array_equal(onnx.numpy_helper.to_array(w), randn(8, 8))


@pytest.mark.parametrize(
    "shape", ["2x3x4x6", "2X3X4X6", "2,3,4,6", "[2, 3, 4, 6]", "2×3×4×6", "2*3*4*6", "2\uff0c3\uff0c4\uff0c6"]
)
def test_each_spelling_of_a_shape(shape, originals, converts):
    (x,) = converts(originals / "pir", "--shape", f"x={shape}").inputs
    assert (x.min, x.opt, x.max) == ((2, 3, 4, 6),) * 3


@pytest.mark.parametrize("legacy", [False, True])
def test_input_names_with_colons_and_slashes(legacy, tmp_path):
    feeds = {"input:0": randn(2, 3), "/tower/图 b:1": randn(2, 3, seed=1), "file": randn(2, 3, seed=2)}

    def build(**given):
        a, b, c = given.values()
        return a * weight(randn(3)) - b + c * 2

    model, output = (
        save_model(tmp_path / "m", build, feeds, dict.fromkeys(feeds, (0,)), legacy),
        tmp_path / "o",
    )
    write_arrays(inputs := tmp_path / "in.npz", feeds)
    shapes = ["--shape", "input:0=1x3:2x3:4x3", "--shape", "/tower/图 b:1=1,3:2,3:4,3"]
    assert cli("convert", model, "-o", output, "--target", "rtx", "--inputs", inputs, *shapes) == 0
    assert [(x.name, x.max) for x in Report.load(output).inputs] == [(name, (4, 3)) for name in feeds]
    assert cli("run", output, "--inputs", inputs, "--outputs", tmp_path / "out.npz") == 0
    assert_same([*read_arrays(tmp_path / "out.npz").values()], paddle_outputs(model, feeds))


@pytest.mark.parametrize("target", ["rtx", "trt8.5"])
def test_samples_in_numpys_default_types(target, tmp_path):
    feeds = {"x": randn(2, 3), "size": np.float32([[640, 480, 1]]), "ids": np.int32([2, 0])}
    feeds["more"] = np.int64([1, 1])

    def build(x, size, ids, more):
        return paddle_module().index_select(x * size, ids + more.astype("int32") - 1, axis=1)

    model, output, inputs = save_model(tmp_path / "m", build, feeds), tmp_path / "out", tmp_path / "in.npz"
    np.savez(
        inputs, x=feeds["x"].astype(np.float64) + 1e-12, size=[[640, 480, 1]], ids=[2, 0], more=[1.0, 1.0]
    )
    assert cli("convert", model, "-o", output, "--target", target, "--no-engine", "--inputs", inputs) == 0
    assert cli("run", output, "--inputs", inputs, "--outputs", tmp_path / "out.npz") == 0
    assert_same([*read_arrays(tmp_path / "out.npz").values()], paddle_outputs(model, feeds))


@pytest.mark.parametrize(
    "save",
    [
        lambda path, x: np.savez_compressed(path, x=x),
        lambda path, x: np.savez(path, x=np.asfortranarray(x)),
        lambda path, x: np.savez(path, x=x.astype(">f4")),
        lambda path, x: np.savez(path, x=x, names=np.array([{"file": "cat.jpg"}], object)),
    ],
    ids=["compressed", "column-major", "big-endian", "with objects beside"],
)
def test_each_way_to_save_a_sample(save, originals, converts, tmp_path):
    save(tmp_path / "in.npz", FEEDS["x"])
    converts(originals / "pir", inputs=tmp_path / "in.npz")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_files_as_windows_saves_them(encoding, newline, pir, tmp_path):
    program = json.dumps(json.loads((pir / "model.json").read_text()), indent=2)
    (pir / "model.json").write_text(program, encoding, newline=newline)
    (pir / "infer_cfg.yml").write_text(SETTINGS, encoding, newline=newline)
    assert cli("convert", pir, "-o", tmp_path / "out", "--no-engine") == 0
    report = Report.load(tmp_path / "out")
    assert (report.inputs[0].max, report.check.agrees) == ((1, 3, 4, 6), True)
