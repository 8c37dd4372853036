"""Seeded damage to each format that we parse. A parser may accept the result, or raise one of our errors."""

import contextlib
import io
import json
import random
import tarfile

import numpy as np
import onnx
import pytest
import yaml

from paddle2trt.pipeline import Paddle2TrtError, Report
from paddle2trt.pipeline.arrays import read_feeds
from paddle2trt.pipeline.export.pir import read_document, read_pir
from paddle2trt.pipeline.export.summary import TensorInfo
from paddle2trt.pipeline.export.vetting import vet_program
from paddle2trt.pipeline.onnx_files import read_model
from paddle2trt.pipeline.released import released_shapes
from paddle2trt.pipeline.shapes import plan_ranges
from paddle2trt.pipeline.source import find_source
from tests.input.models import FEEDS, enter
from tests.pipeline.test_shapes import RELEASED
from tests.support.fleet import onnx_model
from tests.support.programs import edited_program, legacy_op, paddle_module, randn, save_model, weight

paddle = paddle_module()
ROUNDS = 600
ODD_VALUES = [None, True, 0, -1, 7, 2**70, 0.5, float("inf"), "", "x", [], [[]], [-1, "x"], {}, {"#": "p"}]
IMAGE = [TensorInfo("image", "float32", [-1, 3, -1, -1])]


def with_other_bytes(data, rng):
    start = rng.randrange(len(data))
    end = start + rng.choice([1, 1, 1, 2, 8, 64])
    middle = rng.choice([rng.randbytes(end - start), b"\xff" * (end - start), bytes(end - start), b""])
    return data[:start] if rng.random() < 0.1 else data[:start] + middle + data[end:]


def with_another_value(document, rng):
    """One entry at any depth is dropped, or replaced by an odd value or by another entry."""
    places = list(places_in(document))
    holder, key = rng.choice(places)
    other, other_key = rng.choice(places)
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(json.dumps(rng.choice([rng.choice(ODD_VALUES), other[other_key]])))
    return document


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(node[key])


def with_other_json(data, rng):
    return json.dumps(with_another_value(json.loads(data), rng)).encode()


def with_other_yaml(data, rng):
    document = yaml.safe_load(data.replace(b"!!python/tuple", b""))
    return yaml.safe_dump(with_another_value(document, rng)).encode()


def survives(path, parse, *mutations, rounds=ROUNDS):
    original, refused = path.read_bytes(), 0
    parse()
    for seed in range(rounds):
        rng = random.Random(seed)
        path.write_bytes(rng.choice(mutations)(original, rng))
        try:
            parse()
        except Paddle2TrtError as error:
            assert path.parent.name in str(error), f"seed {seed}"
            refused += 1
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert refused, "the damage never reached the parser"


def test_a_pir_program(tmp_path):
    def build(x):
        left, right = paddle.split(x * weight(randn(6)), 2)
        left[0, 1] = 2.0
        _, right = paddle.static.nn.while_loop(
            lambda n, y: n < 2, lambda n, y: [n + 1, y * 2], [paddle.zeros([1], "int64"), right]
        )
        return paddle.static.nn.cond(x.sum() > 0, lambda: paddle.concat([left, right]), lambda: x + 1)

    def parse():
        program = read_pir(read_document(path), path)
        vet_program(path, program)
        body = program.body
        assert all(isinstance(x.name, str) for x in [*body.read(), *body.made(), *program.weights])

    path = save_model(tmp_path, build, FEEDS) / "model.json"
    survives(path, parse, with_other_bytes, with_other_json, with_other_json)


def test_a_legacy_program(tmp_path):
    from paddle2trt.pipeline.export.legacy import read_legacy

    def build(x):
        bounds = {"axes": [3], "starts": [4], "ends": [-1], "strides": [-1], "infer_flags": [1]}
        resize = {"interp_method": "nearest", "out_h": 2, "out_w": 2}
        (x,) = legacy_op("nearest_interp_v2", {"X": x}, {"Out": "float32"}, **resize)
        return legacy_op(
            "strided_slice", {"Input": paddle.nn.functional.relu(x)}, {"Out": "float32"}, **bounds
        )

    path = save_model(tmp_path, build, FEEDS, legacy=True) / "model.pdmodel"
    with edited_program(tmp_path) as program:
        for op in program.blocks[0].ops:
            op.type = {"nearest_interp_v2": "nearest_interp", "relu": "flatten2"}.get(op.type, op.type)
            for attribute in [a for a in op.attrs if a.name in ("scale", "op_callstack")]:
                op.attrs.remove(attribute)  # The call stacks would take most of the damage.
        enter(program.blocks[0], 1)
        program.blocks.add(idx=1, parent_idx=0).ops.add(type="relu")
    survives(path, lambda: read_legacy(path).weight_names, with_other_bytes)


def test_weights(pir):
    from paddle2trt.pipeline.export.weights import read_weights

    source = find_source(pir)
    declared = read_pir(read_document(source.program), source.program).weights

    def parse():
        weights = read_weights(source, [x.name for x in declared], declared)
        assert {name: x.size for name, x in weights.items()} == {"conv.w": 15, "conv.b": 5}

    survives(source.weights, parse, with_other_bytes)


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive(mode, tmp_path):
    with tarfile.open(path := tmp_path / "a.tar", mode) as archive:
        for name in ("net/model.pdmodel", "net/" + "模型" * 40):
            member = tarfile.TarInfo(name)
            member.size = 5
            archive.addfile(member, io.BytesIO(b"12345"))
    if mode == "w":
        path.write_bytes(path.read_bytes()[: 7 * tarfile.BLOCKSIZE])  # The rest is padding.
    survives(path, lambda: find_source(path), with_other_bytes, rounds=ROUNDS // 2)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_arrays(save, tmp_path):
    save(path := tmp_path / "in.npz", image=(image := randn(1, 3, 2, 2)))
    survives(
        path, lambda: np.testing.assert_array_equal(read_feeds(path, IMAGE)["image"], image), with_other_bytes
    )


@pytest.mark.parametrize("suite", RELEASED)
def test_released_settings(suite, tmp_path):
    def parse():
        if shapes := released_shapes(tmp_path, IMAGE)[0]:
            plan_ranges(IMAGE, shapes, None)

    name, text, _ = RELEASED[suite]
    (tmp_path / name).write_bytes(text.encode())
    survives(tmp_path / name, parse, with_other_bytes, with_other_yaml, rounds=ROUNDS // 3)


def test_a_report(result):
    survives(result / "report.json", lambda: Report.load(result), with_other_bytes, with_other_json)


def test_the_external_data_of_an_onnx_file(tmp_path):
    path = onnx_model(tmp_path)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="data", size_threshold=0)
    survives(path, lambda: read_model(path), with_other_bytes)


def test_the_text_of_a_shape():
    accepted = 0
    for seed in range(ROUNDS):
        text = with_other_bytes(b"1x3x8x8:2,3,8,8:4X3X16X16", random.Random(seed)).decode("latin-1")
        with contextlib.suppress(Paddle2TrtError):
            (x,) = plan_ranges(IMAGE, {"image": text}, None)
            assert all(0 < low <= best <= high for low, best, high in zip(x.min, x.opt, x.max, strict=True))
            accepted += 1
    assert 0 < accepted < ROUNDS
