"""Both sets of detections, drawn on the input image."""

import base64
import io

import numpy as np
from PIL import Image

from paddle2trt.pipeline.comparison.results import Sample
from paddle2trt.pipeline.detections import find_detections, split_images

from .markup import Html, beside, figure, join, svg, tag

_SIDE, _MOST_IMAGES, _MOST_BOXES = 440, 4, 25
_REFERENCE, _SUBJECT = "#2da44e", "#e5197d"


def draw_boxes(sample: Sample) -> Html | None:
    """None for a model that gives no detections."""
    verdict = next((x for x in sample.verdicts if x.images), None)
    found = next(iter(find_detections(sample.expected, has_nms=True)), None)
    if verdict is None or verdict.images is None or found is None:
        return None
    wants, gots = split_images(found, sample.expected) or [], split_images(found, sample.actual) or []
    order = sorted(range(len(wants)), key=[match.agrees for match in verdict.images].__getitem__)
    figures = []
    for n in sorted(order[:_MOST_IMAGES]):
        match, picture = verdict.images[n], _picture(sample, n)
        scale, zoom = _scale(sample, n, wants[n], picture), _SIDE / max(picture.size)
        width, height = picture.width * zoom, picture.height * zoom
        parts = [
            tag("image", href=_data_url(picture), width=width, height=height, opacity=0.55),
            *_rectangles(wants[n], match.missing, scale * zoom, _REFERENCE, "none"),
            *_rectangles(gots[n], match.extra, scale * zoom, _SUBJECT, "5 4"),
        ]
        caption = (
            f"Image {n}: {match.matched} matched, {len(match.missing)} missing, {len(match.extra)} extra"
        )
        figures.append(figure(caption, svg(width, height, *parts)))
    legend = tag(
        "p",
        tag("span", "━ the reference", style=f"color:{_REFERENCE}"),
        " and ",
        tag("span", f"╍ {sample.subject}", style=f"color:{_SUBJECT}"),
        f". Boxes without a partner are bold. Each side shows up to {_MOST_BOXES} of either kind.",
    )
    return join([legend, beside(*figures)])


def _picture(sample: Sample, n: int) -> Image.Image:
    """The network's own input, stretched back to the range of a picture."""
    batch = max((x for x in sample.feeds.values() if x.ndim == 4 and n < len(x)), key=np.size, default=None)
    if batch is None:
        extent = int(np.clip(np.nan_to_num(sample.expected[0]).max(initial=1) * 1.05, 16, 4096))
        return Image.new("RGB", (extent, extent), "#eaeef2")
    pixels = np.nan_to_num(batch[n] if batch.shape[3] <= 4 < batch.shape[1] else batch[n].transpose(1, 2, 0))
    pixels = pixels[:, :, [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]].astype(np.float64)
    return Image.fromarray(((pixels - pixels.min()) / (np.ptp(pixels) or 1) * 255).astype(np.uint8))


def _scale(sample: Sample, n: int, rows: np.ndarray, picture: Image.Image) -> np.ndarray:
    """From a box's x and y, which are in the original image or in [0, 1], to the network's input."""
    if len(rows) and np.nanmax(np.abs(rows[:, 2:6])) <= 2:
        return np.array(picture.size, float)
    factors = sample.feeds.get("scale_factor")
    return factors[n, ::-1].astype(float) if factors is not None and factors.shape[1:] == (2,) else np.ones(2)


def _rectangles(
    rows: np.ndarray, alone: list[int], scale: np.ndarray, colour: str, dashes: str
) -> list[Html]:
    best = [n for n in np.argsort(-rows[:, 1]) if np.isfinite(rows[n]).all()]
    shapes = []
    for bold in (False, True):
        for n in [n for n in best if (n in alone) == bold][:_MOST_BOXES]:
            (left, top), (right, bottom) = np.sort(rows[n, 2:6].reshape(2, 2) * scale, axis=0).tolist()
            place = {"x": left, "y": top, "width": max(right - left, 1), "height": max(bottom - top, 1)}
            line = {"stroke": colour, "stroke_width": 2.5 if bold else 1, "stroke_dasharray": dashes}
            hint = tag("title", f"class {rows[n, 0]:.0f}, score {rows[n, 1]:.3f}")
            shapes.append(tag("rect", hint, fill="none", **place, **line))
    return shapes


def _data_url(picture: Image.Image) -> str:
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((_SIDE, _SIDE))
    small.save(file, "JPEG", quality=75)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
