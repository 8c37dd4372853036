"""What a refit does to the folder. tests/gpu refits real engines."""

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from tests.support.harness import assert_same, paddle_outputs
from tests.support.programs import paddle_module, randn, save_detector, weight

paddle = paddle_module()


def weight_names(folder):
    return [x.name for x in onnx.load(folder / "model.onnx").graph.initializer]


def test_retrained_weights_take_the_old_names(detector, harness):
    feeds, retrained = dict(np.load(detector / "inputs.npz")), save_detector(harness.folder(), seed=1)
    folder = pipeline.convert(detector, harness.folder(), target="rtx", inputs=feeds, refittable=True).folder
    names = weight_names(folder)
    report = pipeline.refit(folder, retrained)
    assert report.check.agrees
    assert weight_names(folder) == names
    assert_same(pipeline.run(folder, feeds).outputs, paddle_outputs(retrained, feeds))


@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_folded_weights_from_a_converted_folder(precision, harness):
    def save(scale, bias):
        def build(x):
            y = paddle.nn.functional.conv2d(x, weight(randn(3, 2, 1, 1)))
            return paddle._C_ops.affine_channel(y, weight(scale), weight(bias), "NCHW")

        return harness.save(build, {"x": randn(1, 2, 3, 3)})

    options = {"target": "rtx", "precision": precision, "engine": False}
    old = pipeline.convert(
        save(np.ones(3, "f"), np.zeros(3, "f")), harness.folder(), refittable=True, **options
    ).folder
    new = pipeline.convert(save(randn(3), randn(3, seed=1)), harness.folder(), **options).folder
    assert pipeline.refit(old, new).check.agrees
    assert_same(*(pipeline.run(folder, new / "inputs.npz").outputs for folder in (old, new)))


def test_another_network_is_refused_and_nothing_is_lost(harness):
    small, large = (
        harness.save(lambda x, n=n: paddle.matmul(x, weight(randn(3, n))), {"x": randn(1, 3)}) for n in (2, 5)
    )
    folder = pipeline.convert(small, harness.folder(), target="rtx", refittable=True).folder
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(pipeline.BadInputError, match=r"another network: it differs at matmul\.0"):
        pipeline.refit(folder, large)
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before
    with pytest.raises(pipeline.BadInputError, match="--refittable"):
        pipeline.refit(pipeline.convert(small, harness.folder(), target="rtx", engine=False).folder, small)


def test_the_forms_and_builder_settings_of_the_folder_stay(harness):
    feeds = {"x": randn(4, 8, 3, 3)}

    def save(seed):
        def build(x):
            shifted = paddle.nn.functional.temporal_shift(x, 2)
            return paddle.nn.functional.conv2d(shifted, weight(randn(4, 8, 1, 1, seed=seed))).sigmoid()

        return harness.save(build, feeds)

    settings = {"forms": {"temporal_shift": "slices"}, "optimization_level": 1, "workspace_mib": 64}
    old = pipeline.convert(save(0), harness.folder(), target="rtx", refittable=True, **settings)
    old.tuning = {"default": 2.0, "--form temporal_shift=slices": 1.0}
    old.save(old.folder)
    retrained = save(1)
    new = pipeline.refit(old.folder, retrained)
    assert (new.options, new.tuning, new.no_engine) == (old.options, old.tuning, old.no_engine)
    assert_same(pipeline.run(old.folder, feeds).outputs, paddle_outputs(retrained, feeds))

    other = pipeline.convert(retrained, harness.folder(), target="rtx", engine=False).folder
    with pytest.raises(pipeline.BadInputError, match=r"was converted with forms \{\}.*slices"):
        pipeline.refit(old.folder, other)


def test_an_option_that_would_have_no_effect_is_refused(harness, monkeypatch):
    feeds = {"x": randn(1, 3)}
    model = harness.save(lambda x: paddle.matmul(x, weight(randn(3, 2))), feeds)
    old, new = (pipeline.convert(model, harness.folder(), target="rtx", refittable=True).folder for _ in "ab")
    with pytest.raises(pipeline.BadInputError, match="was not calibrated"):
        pipeline.refit(old, model, calibration=feeds)
    monkeypatch.setenv("HOME", str(new.parent))
    with pytest.raises(pipeline.BadInputError, match="is converted already"):
        pipeline.refit(old, f"~/{new.name}", inputs=feeds)
