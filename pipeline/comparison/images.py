"""An image as a model's inputs, preprocessed as the YAML file beside the model says."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..archive import is_archive
from ..errors import BadInputError
from ..released import FILES, find_settings, preprocessing, size_pair
from ..report import InputRange
from ..source import find_source

Step = dict[str, Any]

_IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
_FILTERS = {0: Image.Resampling.NEAREST, 2: Image.Resampling.BICUBIC, 4: Image.Resampling.LANCZOS}
"""By OpenCV's numbers. Every other one is bilinear."""
_NO_EFFECT = ("Permute", "ToCHWImage", "KeepKeys", "Decode", "ReadImage")


@dataclass
class _Picture:
    pixels: np.ndarray
    """[height, width, channel], until the end."""
    scaled: tuple[int, int]
    """Its size after the last resize, before any padding."""
    width_first: bool
    """PaddleSeg writes sizes that way."""

    @property
    def size(self) -> np.ndarray:
        return np.array(self.pixels.shape[:2])

    def resize(self, size: Any, interpolation: Any = 1) -> None:
        height, width = self.scaled = max(1, round(size[0])), max(1, round(size[1]))
        how = _FILTERS.get(interpolation, Image.Resampling.BILINEAR)
        planes = [
            Image.fromarray(plane).resize((width, height), how) for plane in self.pixels.transpose(2, 0, 1)
        ]
        self.pixels = np.stack([*map(np.asarray, planes)], axis=2)

    def pad(self, size: Any, fill: Any = 0, centred: bool = False) -> None:
        canvas = np.full((*np.maximum(size, self.size), 3), fill, np.float32)
        top, left = (canvas.shape[:2] - self.size) // 2 * centred
        canvas[top : top + self.size[0], left : left + self.size[1]] = self.pixels
        self.pixels = canvas

    def normalize(self, scale: float, mean: Any, std: Any) -> None:
        self.pixels = ((self.pixels * scale - np.ravel(mean)) / np.ravel(std)).astype(np.float32)


def image_feeds(path: Path, inputs: Sequence[InputRange], model: Path) -> dict[str, np.ndarray]:
    """The image is repeated, for a model whose smallest batch is over 1."""
    unpacked = find_source(model) if is_archive(model) else None
    home = unpacked.program.parent if unpacked else model if model.is_dir() else model.parent
    if (found := find_settings(home)) is None:
        raise BadInputError(
            f"{model if unpacked else home} has no {' or '.join(FILES)} with the preprocessing. "
            "Give a .npz with --inputs."
        )
    try:
        with Image.open(path) as file:
            pixels = np.asarray(ImageOps.exif_transpose(file).convert("RGB"), np.float32)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInputError(f"Cannot read the image {path}: {error}.") from None
    picture = _Picture(pixels, (pixels.shape[0], pixels.shape[1]), "Deploy" in found[1])
    _preprocess(picture, *found)
    scale = np.divide(picture.scaled, pixels.shape[:2])
    known = {"scale_factor": scale, "im_shape": picture.scaled, "im_size": pixels.shape[:2]}
    known |= {"im_info": [*picture.scaled, scale[0]]}
    feeds = {}
    for x in inputs:
        if len(x.min) == 4:
            value = picture.pixels if x.min[3] == 3 != x.min[1] else picture.pixels.transpose(2, 0, 1)
        elif x.name in known:
            value = np.asarray(known[x.name])
        else:
            raise BadInputError(f"An image gives no value for the input {x.name}. Give a .npz with --inputs.")
        feeds[x.name] = np.repeat(value[None], x.min[0], axis=0).astype(x.dtype)
    return feeds


def _preprocess(picture: _Picture, file: Path, settings: dict[str, Any]) -> None:
    try:
        if not (steps := preprocessing(settings)):
            raise BadInputError(f"{file} lists no preprocessing. Give a .npz with --inputs.")
        for name, step in steps:
            if name in _STEPS:
                _STEPS[name](picture, step)
            elif name not in _NO_EFFECT and not name.endswith("LabelEncode"):
                raise BadInputError(
                    f"{file} has the step {name}, which is not known. Give a .npz with --inputs."
                )
    except (TypeError, ValueError, KeyError, AttributeError, ZeroDivisionError) as error:
        raise BadInputError(f"Cannot follow the preprocessing in {file} ({error!r}). Mend it.") from None


def _decode(p: _Picture, step: Step) -> None:
    if step.get("img_mode") == "BGR" or step.get("to_rgb") is False:
        p.pixels = p.pixels[:, :, ::-1]


def _resize(p: _Picture, step: Step) -> None:
    size = size_pair(step["target_size"])[:: -1 if p.width_first else 1]
    scale = min(min(size) / p.size.min(), max(size) / p.size.max())
    p.resize(p.size * scale if step.get("keep_ratio") else size, step.get("interp"))


def _resize_image(p: _Picture, step: Step) -> None:
    short = step.get("resize_short")
    p.resize(p.size * short / p.size.min() if short else size_pair(step["size"])[::-1])


def _letter_box(p: _Picture, step: Step) -> None:
    size = size_pair(step["target_size"])
    p.resize(p.size * (size / p.size).min())
    p.pad(size, 127.5, centred=True)


def _crop(p: _Picture, step: Step) -> None:
    width, height = size_pair(step["size"])
    top, left = np.maximum(p.size - (height, width), 0) // 2
    p.pixels = p.pixels[top : top + height, left : left + width]


def _normalize_image(p: _Picture, step: Step) -> None:
    """The suites write a scale as "1./255."."""
    top, _, bottom = str(step.get("scale") or "1/255").partition("/")
    scale = float(Fraction(top) / Fraction(bottom or 1)) if step.get("is_scale", True) else 1
    numbers = {"mean": 0, "std": 1} if step.get("norm_type") == "none" else _IMAGENET | step
    p.normalize(scale, numbers["mean"], numbers["std"])


def _pad_stride(p: _Picture, step: Step) -> None:
    if (stride := step.get("stride", 0)) > 0:
        p.pad(-(-p.size // stride) * stride)


def _resize_for_text(p: _Picture, step: Step) -> None:
    if "image_shape" in step:
        return p.resize(step["image_shape"][-2:])
    if "resize_long" in step:
        return p.resize(np.ceil((p.size * step["resize_long"] // p.size.max()) / 128) * 128)
    limit, kind = step.get("limit_side_len", 736), step.get("limit_type", "min")
    scale = max(1, limit / p.size.min()) if kind == "min" else limit / p.size.max()
    scale = min(1, scale) if kind == "max" else scale
    return p.resize(np.maximum((p.size * scale / 32).round(), 1) * 32)


def _resize_text_line(p: _Picture, step: Step) -> None:
    _, height, width = step["image_shape"]
    p.resize((height, min(width, np.ceil(height * p.size[1] / p.size[0]))))
    p.normalize(1 / 255, 0.5, 0.5)
    p.pad((height, width))


_STEPS: dict[str, Callable[[_Picture, Step], None]] = {
    "ClsResizeImg": _resize_text_line,
    "CropImage": _crop,
    "DecodeImage": _decode,
    "DetResizeForTest": _resize_for_text,
    "LetterBoxResize": _letter_box,
    "Normalize": lambda p, step: p.normalize(1 / 255, step.get("mean", 0.5), step.get("std", 0.5)),
    "NormalizeImage": _normalize_image,
    "Pad": lambda p, step: p.pad(size_pair(step["size"]), step.get("fill_value", 114)),
    "PadStride": _pad_stride,
    "RecResizeImg": _resize_text_line,
    "Resize": _resize,
    "ResizeImage": _resize_image,
}
