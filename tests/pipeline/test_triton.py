"""config.pbtxt, read by Triton's own schema and held against the bindings that TensorRT's parser finds."""

import numpy as np
import pytest
from google.protobuf import text_format

from paddle2trt import pipeline
from paddle2trt.pipeline.triton import write_repository
from paddle2trt.tools.cli import main
from tests.support.fleet import onnx_model
from tests.support.programs import paddle_module, randn, save_model, weight

schema = pytest.importorskip("tritonclient.grpc.model_config_pb2")
trt = pytest.importorskip("tensorrt_rtx")
TYPES = {"FLOAT": "TYPE_FP32", "HALF": "TYPE_FP16"}


def read_config(home):
    return text_format.Parse((home / "config.pbtxt").read_text(encoding="utf-8"), schema.ModelConfig())


def bindings(config):
    """Each as the engine must have it, by Triton's rules for the batch and for `reshape`."""
    batch = [-1] if config.max_batch_size else []
    assert all(x.dims for x in [*config.input, *config.output])
    return [
        (
            x.name,
            schema.DataType.Name(x.data_type),
            batch + list(x.reshape.shape if x.HasField("reshape") else x.dims),
        )
        for x in [*config.input, *config.output]
    ]


def parsed_bindings(folder):
    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    assert parser.parse((folder / "model.onnx").read_bytes())
    tensors = [
        *map(network.get_input, range(network.num_inputs)),
        *map(network.get_output, range(network.num_outputs)),
    ]
    return [(x.name, TYPES.get(x.dtype.name, f"TYPE_{x.dtype.name}"), list(x.shape)) for x in tensors]


def classifier(x, ids):
    logits = x @ weight(randn(8, 4)) + ids.astype("float32")
    return logits, logits.argmax(1), logits > 0


def pooled(x, ids):
    return classifier(x, ids)[0].sum(0)


def detector(x, ids):
    boxes = paddle_module().stack([x[:, :4].abs(), x[:, 4:].abs()], 1).cumsum(2)
    return paddle_module()._C_ops.multiclass_nms3(
        boxes, ids.astype("float32").reshape([-1, 2, 2]), None, 0.1, 2, 3, 0.5, True, 1.0, -1
    )[::2]


@pytest.mark.parametrize(
    ("build", "batch", "max_batch_size"),
    [
        (classifier, "1:2:6", 6),
        (classifier, "2:2:6", 0),
        (classifier, "2:2:2", 0),
        (pooled, "1:2:6", 0),
        (detector, "1:2:6", None),
    ],
)
def test_the_config_matches_the_bindings_and_the_profile(tmp_path, build, batch, max_batch_size):
    feeds = {"x": randn(2, 8), "ids": np.ones((2, 4), np.int64)}
    model = save_model(tmp_path / "model", build, feeds, {name: [0] for name in feeds})
    shapes = {name: [(int(n), x.shape[1]) for n in batch.split(":")] for name, x in feeds.items()}
    report = pipeline.convert(
        model, tmp_path / "net", target="rtx", shapes=shapes, check=False, triton=tmp_path / "repo"
    )
    config = read_config(tmp_path / "repo/net")
    if max_batch_size is None:
        max_batch_size = 0 if report.limits else 6
        assert report.outputs[0].counts in {x.name for x in config.output}
    assert (config.name, config.platform, config.max_batch_size) == ("net", "tensorrt_plan", max_batch_size)
    assert bindings(config) == parsed_bindings(report.folder)
    assert {x.tensor for x in [*report.outputs, *report.limits]} <= {x.name for x in config.output}
    assert config.instance_group[0].profile == ["0"]
    assert (tmp_path / "repo/net/1/model.plan").read_bytes() == (report.folder / "model.engine").read_bytes()

    report.options = report.options.model_copy(update={"target": "trt8.5"})
    narrow = read_config(write_repository(report, tmp_path / "narrow"))
    assert bindings(narrow) == [
        (name, kind.replace("INT64", "INT32"), dims) for name, kind, dims in bindings(config)
    ]


def test_only_our_own_files_are_replaced(tmp_path, capsys):
    def convert(name, *words):
        return main(
            [
                "convert",
                str(model),
                "-o",
                str(tmp_path / name),
                "--target",
                "rtx",
                "--triton",
                str(repo),
                *words,
            ]
        )

    model, repo = onnx_model(tmp_path / "m"), tmp_path / "repo"
    assert convert("net") == 0
    (repo / "net/labels.txt").write_text("cat")
    assert convert("net", "--shape", "x=1x8:2x8:4x8") == 0
    assert read_config(repo / "net").max_batch_size == 4
    assert sorted(path.name for path in (repo / "net").iterdir()) == [
        "1",
        "config.pbtxt",
        "labels.txt",
        "report.json",
    ]

    stamp = (repo / "net/1/model.plan").stat().st_ctime_ns
    write_repository(pipeline.Report.load(tmp_path / "net"), repo)
    assert (repo / "net/1/model.plan").stat().st_ctime_ns == stamp

    (repo / "theirs").mkdir()
    (repo / "theirs/config.pbtxt").write_text('name: "theirs"')
    assert (convert("theirs"), convert("bare", "--no-engine")) == (2, 2)
    errors = capsys.readouterr().err
    assert "paddle2trt did not write" in errors
    assert "--triton needs an engine" in errors
    assert sorted(path.name for path in repo.iterdir()) == ["net", "theirs"]


def test_a_scalar_is_refused(tmp_path):
    model = save_model(tmp_path / "model", lambda x: x.sum(), {"x": randn(2, 8)})
    with pytest.raises(pipeline.NotConvertibleError, match="is a scalar"):
        pipeline.convert(model, tmp_path / "net", target="rtx", check=False, triton=tmp_path / "repo")
