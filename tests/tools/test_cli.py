import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from paddle2trt.tools.cli import main
from tests.support.harness import assert_same, paddle_outputs
from tests.support.programs import paddle_module, randn

WRONG = """
from paddle2trt.rewrites import Rewrite
WRONG = Rewrite("wrong", ("paddle::sigmoid",), lambda b, op: b.op("Sigmoid", op.inputs[0] + 0.5), "")
"""


@pytest.fixture
def cli(capsys):
    def call(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return call


@pytest.fixture(scope="module")
def converted(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    assert (
        main(
            [
                "convert",
                str(detector),
                "-o",
                str(folder),
                "--target",
                "rtx",
                "--inputs",
                str(detector / "inputs.npz"),
            ]
        )
        == 0
    )
    return folder


def test_convert_ends_with_a_summary(cli, detector, tmp_path):
    status, out, err = cli(
        "convert", detector, "-o", tmp_path / "a/b", "--target", "rtx", "--inputs", detector / "inputs.npz"
    )
    assert status == 0
    for part in (
        "multiclass_nms3 ×1",
        "native, because rtx has no",
        "agrees with Paddle",
        "detections matched",
        "RTX cards only",
        str(tmp_path / "a/b"),
    ):
        assert part in out
    assert "Building the rtx engine" in err
    files = {
        "exported.onnx",
        "model.onnx",
        "model.engine",
        "report.json",
        "inputs.npz",
        "expected.npz",
        "log.txt",
    }
    assert {path.name for path in (tmp_path / "a/b").iterdir()} == files
    assert json.loads((tmp_path / "a/b/report.json").read_text())["format"] == 1


def test_a_check_without_detections_says_that_it_proved_little(cli, detector, tmp_path):
    status, out, _ = cli("convert", detector, "-o", tmp_path, "--no-engine", "--score-threshold", 2)
    assert status == 0
    assert "proved little" in out


def test_a_target_that_cannot_build_here_stops_at_the_onnx_file(cli, detector, tmp_path):
    status, out, _ = cli("convert", detector, "-o", tmp_path, "--target", "trt8.6", "--json")
    assert status == 0
    assert json.loads(out)["no_engine"]
    assert cli("build", tmp_path)[0] == 2


def test_run_needs_only_the_report_and_the_graph(cli, converted, detector, tmp_path):
    for name in ("report.json", "model.onnx"):
        shutil.copy(converted / name, tmp_path)
    feeds = {name: array[1:].astype(np.float64) for name, array in np.load(detector / "inputs.npz").items()}
    np.savez(tmp_path / "in.npz", **feeds)
    np.savez(tmp_path / "out.npz", stale=np.zeros(1))
    assert cli("run", tmp_path, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")[0] == 0
    outputs = np.load(tmp_path / "out.npz")
    assert list(outputs) == ["out0", "out1"]
    assert_same(
        list(outputs.values()),
        paddle_outputs(detector, {name: x.astype(np.float32) for name, x in feeds.items()}),
    )

    np.savez(tmp_path / "in.npz", **{name: array.repeat(3, axis=0) for name, array in feeds.items()})
    status, _, err = cli("run", tmp_path, "--inputs", tmp_path / "in.npz", "--outputs", tmp_path / "out.npz")
    assert status == 2
    assert "1x3x128x128 to 2x3x128x128" in err


def test_build_and_run_work_without_paddle(converted, tmp_path):
    folder = shutil.copytree(converted, tmp_path / "folder")
    (folder / "model.engine").unlink()
    (tmp_path / "sitecustomize.py").write_text(
        "import sys; sys.modules['paddle'] = sys.modules['paddle2onnx'] = None"
    )
    for words in (
        ["build", folder],
        ["run", folder, "--inputs", folder / "inputs.npz", "--outputs", tmp_path / "out.npz"],
    ):
        subprocess.run(
            [sys.executable, "-m", "paddle2trt.tools", *words],
            env={"PYTHONPATH": str(tmp_path)},
            check=True,
            timeout=600,
        )
    assert (folder / "model.engine").exists()
    assert (tmp_path / "out.npz").exists()


def test_a_wrong_result_exits_1_and_goes_beside_a_good_one(cli, converted, detector, tmp_path):
    folder = shutil.copytree(converted, tmp_path / "result")
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    (tmp_path / "wrong.py").write_text(WRONG)
    status, out, err = cli(
        "convert", detector, "-o", folder, "--no-engine", "--rewrite", f"{tmp_path}/wrong.py:WRONG"
    )
    assert status == 1
    assert "DIFFERS from Paddle" in out
    assert "result.failed" in err
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    assert json.loads((tmp_path / "result.failed/report.json").read_text())["status"] == "failed"


def test_unsupported_ops_exit_3_and_write_nothing(cli, harness, tmp_path):
    model = harness.save(lambda x: paddle_module().digamma(x), {"x": randn(2)})
    status, _, err = cli("convert", model, "-o", tmp_path / "out")
    assert status == 3
    assert "digamma" in err
    assert [path.name for path in tmp_path.iterdir()] == [model.name]


def test_someone_elses_folder_is_left_alone(cli, detector, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    status, _, err = cli("convert", detector, "-o", tmp_path)
    assert status == 2
    assert "thesis.txt" in err


def test_inspect(cli, detector):
    status, out, _ = cli("inspect", detector, "--target", "trt8.5", "--json")
    found = json.loads(out)
    assert status == 0
    assert found["inputs"][0] == {"name": "image", "dtype": "float32", "shape": [-1, 3, 128, 128]}
    assert {"op": "multiclass_nms3", "count": 1, "lowers_to": "an NMS plugin, or standard ops"} in found[
        "ops"
    ]
    assert "BatchedNMSDynamic_TRT" in cli("inspect", detector, "--target", "trt8.5")[1]


def test_doctor(cli):
    found = json.loads(cli("doctor", "--json")[1])
    assert found["cannot_build"]["rtx"] is None
    assert found["gpu"] or found["default_target"] == "rtx"
    assert "paddle2onnx 2.1.0" in cli("doctor")[1]


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from paddle2trt.tools.cli import make_parser; "
        "make_parser().format_help(); print(*sys.modules)"
    )
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numpy", "onnx", "paddle", "pydantic", "rich", "tensorrt_rtx"} & set(modules)
