import shutil

import numpy as np
import pytest
import yaml
from PIL import Image

from paddle2trt import pipeline
from paddle2trt.pipeline.comparison.images import image_feeds
from paddle2trt.pipeline.report import InputRange
from tests.pipeline.comparison.models import FEEDS
from tests.support.programs import paddle_module, randn, save_model, weight

COLOUR = np.array([255, 51, 0])
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
NORMALIZE = {"mean": MEAN.tolist(), "std": STD.tolist()}


def save_settings(folder, settings, name="inference.yml"):
    (folder / name).write_text(yaml.safe_dump(settings))


def feeds_for(tmp_path, settings, *others):
    """For an image of one colour, 100 high and 200 wide."""
    Image.new("RGB", (200, 100), tuple(COLOUR)).save(tmp_path / "a.png")
    save_settings(tmp_path, settings)
    shapes = {"image": (1, 3, 1, 1)} | dict.fromkeys(others, (1, 2))
    ranges = [InputRange(name=name, dtype="float32", min=x, opt=x, max=x) for name, x in shapes.items()]
    return image_feeds(tmp_path / "a.png", ranges, tmp_path)


def test_a_detectors_preprocessing(tmp_path):
    steps = [
        {"type": "Resize", "target_size": [50, 120], "keep_ratio": True, "interp": 2},
        {"type": "NormalizeImage", "is_scale": True, **NORMALIZE},
        {"type": "Permute"},
        {"type": "PadStride", "stride": 32},
    ]
    feeds = feeds_for(tmp_path, {"Preprocess": steps}, "scale_factor", "im_shape")
    assert (feeds["image"].shape, feeds["image"][..., 50:, :].any()) == ((1, 3, 64, 128), False)
    assert (feeds["scale_factor"].tolist(), feeds["im_shape"].tolist()) == ([[0.5, 0.5]], [[50, 100]])
    np.testing.assert_allclose(feeds["image"][0, :, 49, 99], (COLOUR / 255 - MEAN) / STD, rtol=1e-5)


@pytest.mark.parametrize(
    ("steps", "size", "corner"),
    [
        (
            [
                {"ResizeImage": {"resize_short": 40}},
                {"CropImage": {"size": 32}},
                {"NormalizeImage": {"scale": "1./255.", **NORMALIZE}},
                {"ToCHWImage": None},
            ],
            (32, 32),
            (COLOUR / 255 - MEAN) / STD,
        ),
        (
            [{"DecodeImage": {"img_mode": "BGR"}}, {"RecResizeImg": {"image_shape": [3, 48, 320]}}],
            (48, 320),
            COLOUR[::-1] / 127.5 - 1,
        ),
        ([{"DetResizeForTest": {"limit_side_len": 128, "limit_type": "max"}}], (64, 128), COLOUR),
        ([{"type": "LetterBoxResize", "target_size": [64, 64]}], (64, 64), [127.5] * 3),
    ],
)
def test_other_suites_steps(tmp_path, steps, size, corner):
    image = feeds_for(tmp_path, {"PreProcess": {"transform_ops": steps}})["image"]
    assert image.shape[2:] == size
    np.testing.assert_allclose(image[0, :, 0, 0], corner, rtol=1e-5)


def test_paddleseg_puts_the_width_first(tmp_path):
    steps = [{"type": "Resize", "target_size": [64, 32]}, {"type": "Normalize"}]
    assert feeds_for(tmp_path, {"Deploy": {"transforms": steps}})["image"].shape == (1, 3, 32, 64)


@pytest.mark.parametrize(
    ("steps", "message"),
    [([{"type": "Swirl"}], "Swirl"), ([{"type": "Resize"}], "target_size"), ([], "no preprocessing")],
)
def test_preprocessing_that_cannot_be_followed(tmp_path, steps, message):
    with pytest.raises(pipeline.BadInputError, match=message):
        feeds_for(tmp_path, {"Preprocess": steps})


def test_an_image_of_too_many_pixels_is_refused(tmp_path):
    (tmp_path / "huge.ppm").write_bytes(b"P6 99999 99999 255 ")
    save_settings(tmp_path, {"Preprocess": [{"type": "Permute"}]})
    with pytest.raises(pipeline.BadInputError, match=r"Cannot read the image .*huge\.ppm.*exceeds limit"):
        image_feeds(tmp_path / "huge.ppm", [], tmp_path)


def test_a_folder_of_images(detector, converted_detector, tmp_path):
    (images := tmp_path / "images").mkdir()
    for n, name in enumerate(["a.jpg", "b.PNG"]):
        Image.fromarray(np.random.default_rng(n).integers(0, 256, (90, 160, 3), np.uint8)).save(images / name)
    model = shutil.copytree(detector, tmp_path / "model")
    with pytest.raises(pipeline.BadInputError, match="infer_cfg"):
        pipeline.compare(model, converted_detector, inputs=images)
    steps = [{"type": "Resize", "target_size": [128, 128]}, {"type": "NormalizeImage", **NORMALIZE}]
    save_settings(model, {"Preprocess": steps}, "infer_cfg.yml")
    result = pipeline.compare(model, converted_detector, inputs=images)
    assert (result.agrees, [case.inputs for case in result.stages[1].cases]) == (True, ["a.jpg", "b.PNG"])
    np.testing.assert_allclose(result.sample.feeds["scale_factor"], [[128 / 90, 0.8]], rtol=1e-6)


def test_an_image_without_detections_gives_a_remark_and_no_warning(detector, converted_detector, recwarn):
    feeds = dict(np.load(detector / "inputs.npz"))
    result = pipeline.compare(detector, converted_detector, inputs=feeds | {"image": 0 * feeds["image"]})
    assert not len(result.sample.expected[0])
    assert any("little" in remark for remark in result.remarks)
    assert not [x for x in recwarn if x.category is RuntimeWarning]


def test_a_folder_of_arrays(classifier, converted_classifier, tmp_path):
    with pytest.raises(pipeline.BadInputError, match="holds no"):
        pipeline.compare(classifier, converted_classifier, inputs=tmp_path)
    np.savez(tmp_path / "a.npz", **FEEDS)
    np.savez(tmp_path / "b.npz", image=FEEDS["image"][:1])
    result = pipeline.compare(classifier, converted_classifier, inputs=tmp_path)
    assert (result.agrees, len(result.stages[1].cases)) == (True, 2)
    np.savez(tmp_path / "c.npz", image=randn(1, 3, 8, 8))
    with pytest.raises(pipeline.BadInputError, match=r"c\.npz.*outside its range"):
        pipeline.compare(classifier, converted_classifier, inputs=tmp_path)


def test_generated_token_ids_span_the_vocabulary(tmp_path):
    def build(input_ids, token_type_ids):
        embed = paddle_module().nn.functional.embedding
        return embed(input_ids, weight(randn(50, 4))) + embed(token_type_ids, weight(randn(2, 4)))

    feeds = dict.fromkeys(["input_ids", "token_type_ids"], np.ones((1, 400), np.int64))
    model = save_model(tmp_path / "model", build, feeds)
    pipeline.convert(model, tmp_path / "out", engine=False)
    first, again, other = (pipeline.compare(model, tmp_path / "out", seed=n).sample.feeds for n in (1, 1, 2))
    assert (first["input_ids"].min(), first["input_ids"].max(), first["token_type_ids"].max()) == (1, 49, 1)
    assert (first["input_ids"] == again["input_ids"]).all()
    assert (first["input_ids"] != other["input_ids"]).any()
