"""One small network, and the forms in which users hold it."""

import contextlib
import json
import subprocess
import sys

import numpy as np

from paddle2trt.tools.cli import main
from tests.support.programs import paddle_module, randn, save_model, weight

FEEDS = {"x": randn(2, 3, 4, 6)}
COMMAND = [sys.executable, "-m", "paddle2trt.tools"]
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 1234\n"


def save_net(folder, legacy=False, filters=(5, 3, 1, 1), dtype=np.float32):
    """Its batch, height and width are open."""
    functional = paddle_module().nn.functional

    def build(x):
        w, b = (
            weight(randn(*filters, dtype=dtype), "conv.w"),
            weight(randn(filters[0], dtype=dtype), "conv.b"),
        )
        return functional.relu(functional.conv2d(x, w, b))

    return save_model(folder, build, {"x": randn(2, filters[1], 4, 6, dtype=dtype)}, {"x": [0, 2, 3]}, legacy)


def split_weights(folder):
    """A legacy `save_net` folder becomes what Paddle 1 wrote by default, through Paddle's own writer."""
    paddle = paddle_module()
    for name, array in {"conv.w": randn(5, 3, 1, 1), "conv.b": randn(5)}.items():
        tensor = paddle.base.core.DenseTensor()
        tensor.set(array, paddle.CPUPlace())
        paddle.base.core.save_dense_tensor(tensor, str(folder / name))
    (folder / "model.pdmodel").rename(folder / "__model__")
    (folder / "model.pdiparams").unlink()
    return folder


def rename(folder, program, weights):
    next(x for x in folder.iterdir() if x.suffix in (".json", ".pdmodel")).rename(folder / program)
    (folder / "model.pdiparams").rename(folder / weights)
    return folder


@contextlib.contextmanager
def edited_json(path):
    document = json.loads(path.read_text())
    yield document
    path.write_text(json.dumps(document))


@contextlib.contextmanager
def edited_ops(folder):
    with edited_json(folder / "model.json") as document:
        yield document["program"]["regions"][0]["blocks"][0]["ops"]


def enter(block, index):
    """Gives a block of a legacy program an op that runs another block."""
    kind = paddle_module().base.proto.framework_pb2.BLOCK
    block.ops.add(type="while").attrs.add(name="sub_block", type=kind, block_idx=index)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def cli(*words):
    return main([*map(str, words)])


def in_a_process(*words, prelude="", folder, **keywords):
    """`prelude` runs first in the command's process, and in each of its children."""
    (site := folder / "site").mkdir(exist_ok=True)
    (site / "sitecustomize.py").write_text(prelude)
    environment = {"PYTHONPATH": str(site), "HOME": str(site), **keywords.pop("env", {})}
    return subprocess.run(
        [*COMMAND, *map(str, words)], env=environment, capture_output=True, text=True, check=False, **keywords
    )
