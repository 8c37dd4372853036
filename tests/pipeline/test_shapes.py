"""Where the inputs' ranges come from: --shape, --inputs, the suite's YAML file, or the program."""

import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.export.summary import TensorInfo
from paddle2trt.pipeline.shapes import plan_ranges
from tests.support.programs import randn

INPUTS = [TensorInfo("image", "float32", [-1, 3, -1, -1]), TensorInfo("scale_factor", "float32", [-1, 2])]
SAMPLE = {"image": randn(2, 3, 8, 6), "scale_factor": randn(2, 2)}


def planned(shapes, sample=None):
    return [(x.min, x.opt, x.max) for x in plan_ranges(INPUTS, shapes, sample)]


def test_a_sample_opens_the_batch_only():
    assert planned({}, SAMPLE) == [((1, 3, 8, 6), (2, 3, 8, 6), (2, 3, 8, 6)), ((1, 2), (2, 2), (2, 2))]


def test_other_inputs_follow_the_batch_of_a_given_shape():
    assert planned({"image": "1x3x8x8:2X3X8X8:4,3,16,16"})[1] == ((1, 2), (2, 2), (4, 2))


@pytest.mark.parametrize(
    ("shapes", "sample", "message"),
    [
        ({}, None, "--shape image=1x3xNxN"),
        ({"img": "1x3x8x8"}, None, "the inputs are image, scale_factor"),
        ({"image": "1x4x8x8"}, None, r"the model takes \?x3x\?x\?"),
        ({"image": "1x3x8x8:2x3x8x8"}, None, "is not a shape"),
        ({"image": "2x3x8x8:1x3x8x8:4x3x8x8"}, None, "out of order"),
        ({"image": "2x3x8x8"}, SAMPLE, "outside its range of 2x3x8x8"),
    ],
)
def test_bad_shapes(shapes, sample, message):
    with pytest.raises(pipeline.BadInputError, match=message):
        planned(shapes, sample)


RELEASED = {
    "detection": (
        "infer_cfg.yml",
        "Preprocess:\n- {type: Resize, target_size: [32, 48], keep_ratio: false}\n- type: Permute",
        [(32, 48)] * 3,
    ),
    "detection, any aspect": (
        "infer_cfg.yml",
        "Preprocess:\n- {type: Resize, target_size: [150, 250], keep_ratio: true}\n"
        "- {type: PadStride, stride: '32'}",
        [(128, 128), (160, 256), (256, 256)],
    ),
    "PaddleX, listed": (
        "inference.yml",
        "Hpi:\n  backend_configs:\n    paddle_infer:\n      trt_dynamic_shapes: &id\n"
        "        image: [[1, 3, 8, 8], [1, 3, 8, 16], [1, 3, 8, 64]]\n    tensorrt: {dynamic_shapes: *id}",
        [(8, 8), (8, 16), (8, 64)],
    ),
    "PaddleX, cropped": (
        "inference.yml",
        "\ufeffPreProcess:\r\n  transform_ops:\r\n  - ResizeImage: {resize_short: 36}\r\n"
        "  - CropImage: {size: 24}\r\n  - ToCHWImage: null",
        [(24, 24)] * 3,
    ),
    "segmentation": (
        "deploy.yaml",
        "Deploy:\n  input_shape: [-1, 3, 16, 40]\n  transforms: [{type: Normalize}]",
        [(16, 40)] * 3,
    ),
    "segmentation, resized": (
        "deploy.yaml",
        "Deploy:\n  input_shape: [-1, 3, -1, -1]\n  transforms:\n"
        "  - type: Resize\n    target_size: !!python/tuple [40, 16]",
        [(16, 40)] * 3,
    ),
}


@pytest.mark.parametrize("suite", RELEASED)
def test_shapes_from_a_released_folder(suite, harness):
    file, text, sizes = RELEASED[suite]
    model = harness.save(lambda image: image * 2, {"image": SAMPLE["image"]}, {"image": [0, 2, 3]})
    (model / file).write_bytes(text.encode())
    report = pipeline.convert(model, harness.folder(), target="rtx", engine=False)
    (x,) = report.inputs
    assert [x.min, x.opt, x.max] == [(1, 3, *size) for size in sizes]
    assert file in report.remarks[0]
