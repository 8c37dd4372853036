"""A bad model gets one message that names the file, exit status 2, and leaves an earlier result alone."""

import os
import pickle
import shutil

import numpy as np
import onnx
import pytest

from tests.input.models import LFS_POINTER, edited_json, edited_ops, rename, save_net, split_weights
from tests.support.fleet import onnx_model
from tests.support.programs import edited_program, randn

SHAPE = ("--shape", "x=1x3x4x6")
FILES = [
    ("pir", "model.json"),
    ("pir", "model.pdiparams"),
    ("legacy", "model.pdmodel"),
    ("legacy", "model.pdiparams"),
    ("old", "__model__"),
    ("old", "__params__"),
    ("split", "conv.w"),
]


@pytest.fixture
def old(legacy):
    return rename(legacy, "__model__", "__params__")


@pytest.fixture
def split(legacy):
    return split_weights(legacy)


@pytest.mark.parametrize(("form", "name"), FILES)
def test_a_missing_file(form, name, refused, request):
    ((folder := request.getfixturevalue(form)) / name).unlink()
    message = refused("convert", folder, *SHAPE)
    assert str(folder) in message
    assert name in message
    assert "missing" in message


@pytest.mark.parametrize(("form", "name"), FILES)
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: b"", ["is empty"]),
        (lambda data: data[: len(data) // 2], ["is cut short", "is not valid JSON"]),
        (lambda data: b"<html><body>404 Not Found</body></html>", ["is not a Paddle", "is not valid JSON"]),
        (lambda data: LFS_POINTER, ["is a Git LFS pointer. Fetch the file itself with `git lfs pull`"]),
    ],
    ids=["empty", "truncated", "a web page", "LFS"],
)
def test_a_damaged_file(damage, words, form, name, refused, request):
    path = request.getfixturevalue(form) / name
    path.write_bytes(damage(path.read_bytes()))
    for command in ("convert", "inspect"):
        message = refused(command, path.parent, *SHAPE)
        assert message.startswith(str(path))
        assert any(part in message for part in words)


@pytest.mark.parametrize("name", ["model.tar", "model.onnx"])
@pytest.mark.parametrize(("data", "words"), [(b"", "is empty"), (LFS_POINTER, "is a Git LFS pointer")])
def test_an_archive_or_onnx_file_without_contents(data, words, name, refused, tmp_path):
    (tmp_path / name).write_bytes(data)
    assert f"{tmp_path / name} {words}" in refused("convert", tmp_path / name)


def test_weights_cut_between_two_tensors(split, pir, refused):
    shutil.copy(split / "conv.b", pir / "model.pdiparams")
    assert "ends after 1 of 2 tensors, so it may be cut short" in refused("convert", pir, *SHAPE)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"filters": (4, 3, 1, 1)}, "conv.b is float32[4], not float32[5]"),
        ({"filters": (5, 1, 1, 1)}, "conv.w is float32[5, 1, 1, 1], not float32[5, 3, 1, 1]"),
        ({"dtype": np.float64}, "conv.b is float64[5], not float32[5]"),
        (None, "it holds more tensors than the 2 that are needed"),
    ],
)
def test_weights_of_another_model(other, words, pir, legacy, detector, refused, result, tmp_path):
    foreign = (save_net(tmp_path / "other", **other) if other else detector) / "model.pdiparams"
    for folder in (pir, legacy):
        path = shutil.copy(foreign, folder)
        assert f"{path} does not belong to this program: {words}" in refused("convert", folder, *SHAPE)
    assert "does not belong" in refused("compare", pir, result)


def test_weights_of_the_same_size_in_another_shape(tmp_path, refused):
    model = save_net(tmp_path / "a", filters=(5, 3, 1, 2))
    shutil.copy(save_net(tmp_path / "b", filters=(5, 2, 1, 3)) / "model.pdiparams", model)
    assert "conv.w is float32[5, 2, 1, 3], not float32[5, 3, 1, 2]" in refused("convert", model, *SHAPE)


def test_training_weights_in_each_place(pir, legacy, refused, tmp_path):
    (folder := tmp_path / "best_model").mkdir()
    (weights := folder / "model.pdparams").write_bytes(pickle.dumps({"conv.w": randn(3)}, 4))
    shutil.copy(weights, pir / "model.pdiparams")
    (legacy / "model.pdiparams").unlink()
    shutil.copy(weights, legacy)
    for model in (folder, weights, pir, legacy):
        message = refused("convert", model, *SHAPE)
        assert message.startswith(str(model))
        assert "holds training weights" in message
        assert "paddle.jit.save" in message


def test_a_training_program(legacy, refused):
    with edited_program(legacy) as program:
        del program.blocks[0].ops[-1]
    assert "model.pdmodel has no outputs, as in a training checkpoint" in refused("convert", legacy)


@pytest.mark.parametrize("text", ['{"format": "layers-model", "weightsManifest": []}', "[1, 2]", "null"])
def test_another_tools_model_json(text, refused, tmp_path):
    (tmp_path / "model.json").write_text(text)
    for model in (tmp_path, tmp_path / "model.json"):
        assert f"{tmp_path}/model.json is not a Paddle program" in refused("convert", model)


def test_two_models_in_one_folder(pir, legacy, refused):
    shutil.copytree(rename(legacy, "rec.pdmodel", "rec.pdiparams"), pir, dirs_exist_ok=True)
    assert f"{pir} holds several models: model.json, rec.pdmodel. Name one" in refused("convert", pir)


def test_a_program_from_a_newer_paddle(pir, legacy, refused):
    with edited_json(pir / "model.json") as document:
        document["base_code"]["version"] = 5
    with edited_program(legacy) as program:
        program.version.version = 4_000_000
    for path in (pir / "model.json", legacy / "model.pdmodel"):
        assert f"{path} comes from a newer Paddle" in refused("convert", path.parent)


def test_a_path_that_names_no_model(pir, refused, tmp_path):
    assert "nothing.pdparams does not exist" in refused("convert", tmp_path / "nothing.pdparams")
    assert f"Did you mean {pir}/model.json?" in refused("convert", tmp_path)
    assert f"Did you mean {onnx_model(tmp_path / 'm')}?" in refused("convert", tmp_path / "m")
    assert "inputs.npz holds no Paddle inference model" in refused("convert", tmp_path / "m/inputs.npz")
    assert "File name too long" in refused("convert", tmp_path / ("long" * 100))


def test_a_pipe_in_the_place_of_the_weights(pir, refused):
    (pir / "model.pdiparams").unlink()
    os.mkfifo(pir / "model.pdiparams")
    assert "model.pdiparams is not a regular file" in refused("convert", pir, *SHAPE)


def test_a_program_that_reads_what_nothing_wrote(pir, refused):
    with edited_ops(pir) as ops:
        ops[-1]["I"] = [{"%": 999}]
    assert f"{pir}/model.json is damaged" in refused("convert", pir, *SHAPE)


def test_a_program_whose_integers_another_tool_wrote_as_floats(pir, refused):
    (path := pir / "model.json").write_text(path.read_text().replace('a_i32","D":1}', 'a_i32","D":1.0}'))
    assert f"{path} is damaged (TypeError('1.0 is not an integer'))" in refused("convert", pir, *SHAPE)


def test_damage_that_only_paddles_reader_finds(pir, refused):
    with edited_ops(pir) as ops:
        next(op for op in ops if op["#"] == "1.relu")["O"][0]["TT"]["D"][2] = 7
    assert f"Paddle cannot read {pir}/model.json" in refused("convert", pir, *SHAPE)


def test_an_input_of_a_type_that_we_lack(pir, refused):
    with edited_ops(pir) as ops:
        next(op for op in ops if op["#"] == "1.data")["O"][0]["TT"]["D"][0]["#"] = "0.t_c64"
    assert "model.json takes x in a type that cannot" in refused("convert", pir, *SHAPE, status=3)


@pytest.mark.parametrize(
    "damage",
    [
        lambda graph: graph.node[0].input.__setitem__(1, "nothing"),
        lambda graph: graph.initializer[0].__setattr__("raw_data", b"1234"),
        lambda graph: graph.input[0].type.tensor_type.ClearField("elem_type"),
        lambda graph: graph.node[1].ClearField("input"),
    ],
    ids=["unknown tensor", "short weight", "no type", "no operand"],
)
def test_an_onnx_file_that_is_not_sound(damage, refused, tmp_path):
    model = onnx.load(path := onnx_model(tmp_path / "m"))
    damage(model.graph)
    onnx.save(model, path)
    assert f"{path} is damaged" in refused("convert", path)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Preprocess: [", "is not valid YAML"),
        ("# 预处理".encode("gbk"), "as UTF-8"),
        ("date: 2024-13-45", "is not valid YAML"),
        ("Preprocess: [{type: Resize, target_size: [0, 8]}]", "x would range over"),
        ("Preprocess: [{type: Resize, target_size: [.inf, 8]}]", "Cannot read input shapes"),
        (LFS_POINTER, "is a Git LFS pointer"),
    ],
)
def test_bad_settings_beside_the_model(text, words, pir, refused):
    (pir / "infer_cfg.yml").write_bytes(text.encode() if isinstance(text, str) else text)
    message = refused("convert", pir)
    assert f"{pir}/infer_cfg.yml" in message
    assert words in message
