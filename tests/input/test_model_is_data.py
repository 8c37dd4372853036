"""Reading a model runs none of its code, and touches nothing outside its folder."""

import io
import pickle
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest

from paddle2trt.pipeline.worker import Worker
from tests.input.models import cli, edited_ops, enter, in_a_process, split_weights
from tests.support.fleet import onnx_model
from tests.support.programs import edited_program, paddle_module, randn

SHAPE = ("--shape", "x=1x3x4x6")
WATCH = """
import os, sys
def watch(event, arguments):
    if event in ("subprocess.Popen", "os.system", "os.exec", "socket.connect", "socket.getaddrinfo"):
        with open(os.environ["HOME"] + "/events", "a") as file:
            print(event, repr(arguments[:2]), file=file)
        if event.startswith("socket"):
            raise PermissionError(event)
sys.addaudithook(watch)
"""


class Touch:
    """Unpickling this makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(pir, refused, tmp_path):
    trap = Touch(marker := tmp_path / "marker")
    for name in ("model.pdiparams.info", "model.pdparams", "model.pdopt"):
        (pir / name).write_bytes(pickle.dumps(trap))
    assert cli("convert", pir, "-o", tmp_path / "out", "--no-engine", *SHAPE) == 0

    np.savez(tmp_path / "objects.npz", x=np.array([trap]))
    for inputs in (tmp_path / "objects.npz", pir / "model.pdparams"):
        assert f"Cannot read {inputs}" in refused("convert", pir, "--inputs", inputs)
    (pir / "infer_cfg.yml").write_text(f"!!python/object/apply:builtins.open ['{marker}', w]")
    assert "infer_cfg.yml is not valid YAML" in refused("convert", pir)
    (pir / "model.pdiparams").write_bytes(pickle.dumps(trap))
    assert "holds training weights" in refused("convert", pir, *SHAPE)
    assert not marker.exists()


@pytest.mark.parametrize("kind", ["py_func", "save", "save_combine", "load", "load_combine", "read_file"])
def test_an_op_that_runs_code_or_uses_files_though_no_output_needs_it(kind, pir, legacy, refused, result):
    pb, marker = paddle_module().base.proto.framework_pb2, str(pir / "marker")
    with edited_ops(pir) as ops:
        path = {"N": "file_path", "AT": {"#": "0.a_str", "D": marker}}
        ops.append({"#": f"1.{kind}", "A": [path], "I": ops[-1]["I"], "O": [], "OA": []})
    with edited_program(legacy) as program:
        op = program.blocks[0].ops.add(type=kind)
        op.inputs.add(parameter="X", arguments=["conv.w"])
        op.attrs.add(name="file_path", type=pb.STRING, s=marker)
    for path in (pir / "model.json", legacy / "model.pdmodel"):
        for words in (["convert", path, *SHAPE], ["inspect", path], ["compare", path, result]):
            assert f"{path} holds the op {kind}, which runs code or uses files" in refused(*words)
    assert not Path(marker).exists()


def test_such_an_op_inside_a_loop(pir, legacy, refused):
    with edited_ops(pir) as ops:
        ops.append({"#": "1.while", "regions": [{"blocks": [{"args": [], "ops": [{"#": "1.py_func_"}]}]}]})
    with edited_program(legacy) as program:
        enter(program.blocks[0], 1)
        program.blocks.add(idx=1, parent_idx=0).ops.add(type="py_func")
    for model in (pir, legacy):
        assert "holds the op py_func" in refused("convert", model)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("../../../escaped", tarfile.REGTYPE),
        ("net/../../../../escaped", tarfile.REGTYPE),
        ("net/link", tarfile.SYMTYPE),
        ("net/link", tarfile.LNKTYPE),
        ("net/pipe", tarfile.FIFOTYPE),
    ],
)
def test_an_archive_cannot_reach_outside(name, kind, pir, refused, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, str(tmp_path / "escaped")
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        archive.add(pir, "net")
        archive.addfile(member)
    assert f"{path} is not safe to unpack: {name} is" in refused("convert", path, *SHAPE)
    assert not [*tmp_path.rglob("escaped"), *temporary.iterdir()]


def test_an_absolute_name_in_an_archive_stays_inside(pir, tmp_path):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        archive.add(pir, "net")
        archive.addfile(tarfile.TarInfo(str(tmp_path / "escaped")), io.BytesIO())
    assert cli("inspect", path) == 0
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("location", ["../private", "{}/private", "link", "folder/../../private"])
def test_external_data_cannot_lie_outside(location, refused, result, tmp_path):
    (tmp_path / "private").write_bytes(randn(8, 8).tobytes())
    location = location.format(tmp_path)
    for path, command in [(onnx_model(tmp_path / "m"), "convert"), (result / "model.onnx", "build")]:
        (path.parent / "link").symlink_to(tmp_path / "private")
        model = onnx.load(path)
        onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
        model.graph.initializer[0].ClearField("raw_data")
        path.write_bytes(model.SerializeToString())
        message = refused(command, path if command == "convert" else result)
        assert f"{path} refers to {location}, which is outside its folder" in message


def test_a_weights_name_cannot_lead_outside(legacy, refused, tmp_path):
    (split_weights(legacy) / "conv.w").rename(tmp_path / "con")
    program = legacy / "__model__"
    program.write_bytes(program.read_bytes().replace(b"conv.w", b"../con"))
    assert f"{program} refers to ../con, which is outside its folder" in refused("convert", legacy, *SHAPE)


def test_a_child_takes_no_module_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "signal.py").write_text("open('marker', 'w')")
    monkeypatch.chdir(tmp_path)
    worker = Worker()
    assert "paddle2trt" in worker.call("versions:installed_versions")
    worker.stop()
    assert not (tmp_path / "marker").exists()


def test_nothing_is_downloaded_or_installed(pir, tmp_path):
    """Python's audit hooks show what our code and the libraries' Python start. Native code is not seen."""
    words = ["convert", pir, "-o", tmp_path / "out", "--target", "rtx", *SHAPE]
    done = in_a_process(*words, prelude=WATCH, folder=tmp_path)
    assert done.returncode == 0, done.stderr
    events = (tmp_path / "site/events").read_text().splitlines()
    others = [event for event in events if "w.serve()" not in event]
    assert len(events) - len(others) == 2, "Paddle's child and TensorRT's"
    assert not [event for event in others if any(x in event for x in ("socket", "pip", "curl", "wget"))]
