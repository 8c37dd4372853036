"""The error of each layer, on a logarithmic scale."""

import math
from collections.abc import Sequence

from paddle2trt.pipeline.comparison.results import LayerError

from .markup import BAD, CHANGED, MUTED, Html, svg, tag

_LEFT, _TOP, _WIDTH, _HEIGHT = 60, 22, 700, 200
_LOWEST, _HIGHEST = -9, 1
_MOST_POINTS = 350


def error_plot(layers: Sequence[LayerError], bound: float, culprit: str | None = None) -> Html:
    """In a large graph, each point stands for the worst of its neighbours."""
    if not layers:
        return tag("p", "No tensor has a counterpart to compare with.")
    errors = [math.inf if layer.error is None else layer.error for layer in layers]

    def x(n: int) -> float:
        return _LEFT + 8 + (_WIDTH - 16) * n / max(1, len(layers) - 1)

    parts = []
    for power in range(_LOWEST, _HIGHEST + 1, 2):
        label, y = {_LOWEST: "0", _HIGHEST: "≥10, NaN"}.get(power, f"1e{power}"), _y(10.0**power)
        parts.append(tag("path", d=f"M{_LEFT} {y:.0f}h{_WIDTH}", stroke="#d8dee4"))
        parts.append(_text(label, _LEFT - 6, y + 4, "end"))
    parts.append(tag("path", d=f"M{_LEFT} {_y(bound):.0f}h{_WIDTH}", stroke=MUTED, stroke_dasharray="5 4"))
    parts.append(_text("tolerance", _LEFT + _WIDTH + 4, _y(bound) + 4, "start"))
    stride = math.ceil(len(layers) / _MOST_POINTS)
    for start in range(0, len(layers), stride):
        n = max(range(start, min(start + stride, len(layers))), key=errors.__getitem__)
        hint, colour = (
            tag("title", f"{layers[n].tensor}: {errors[n]:.3g}"),
            BAD if errors[n] > bound else CHANGED,
        )
        parts.append(tag("circle", hint, cx=x(n), cy=_y(errors[n]), r=2.5, fill=colour))
    named = (n for n, layer in enumerate(layers) if layer.tensor == culprit)
    first = next(named, next((n for n, error in enumerate(errors) if error > bound), None))
    if first is not None:
        parts.append(
            tag("path", d=f"M{x(first):.0f} {_TOP - 6}v{_HEIGHT + 6}", stroke=BAD, stroke_opacity=0.4)
        )
        anchor = "start" if x(first) < _LEFT + _WIDTH / 2 else "end"
        parts.append(_text(layers[first].tensor, x(first), _TOP - 10, anchor, BAD))
    caption = f"{len(layers)} tensors, in the order in which they are computed"
    parts.append(_text(caption, _LEFT + _WIDTH / 2, _TOP + _HEIGHT + 20, "middle"))
    return svg(_LEFT + _WIDTH + 64, _TOP + _HEIGHT + 28, *parts)


def _y(error: float) -> float:
    power = min(max(math.log10(error) if error else _LOWEST, _LOWEST), _HIGHEST)
    return _TOP + _HEIGHT * (_HIGHEST - power) / (_HIGHEST - _LOWEST)


def _text(words: str, x: float, y: float, anchor: str, colour: str = MUTED) -> Html:
    return tag("text", words, x=x, y=y, text_anchor=anchor, font_size=11, fill=colour)
