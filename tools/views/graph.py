"""A few nodes of a graph, with their neighbours, as a picture. The cost does not grow with the graph."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import onnx

from paddle2trt.pipeline.comparison.blame import attributes
from paddle2trt.pipeline.comparison.walk import origin

from .markup import BAD, CHANGED, INK, MUTED, Html, svg, tag

MOST_NODES = 40
_MOST_READERS = 4
_WIDTH, _HEIGHT, _GAP, _ROW, _LETTERS = 164, 38, 14, 62, 26
_BEND = 12
"""The width that an edge takes in a row that it passes."""


@dataclass(eq=False)
class _Box:
    node: onnx.NodeProto | None = None
    """None for a graph input, or where an edge passes a row."""
    label: str = ""
    sources: list["_Box"] = field(default_factory=list)
    row: int = 0
    x: float = 0

    @property
    def width(self) -> int:
        return _WIDTH if self.label else _BEND


def neighbourhood(
    graph: onnx.GraphProto, focus: Sequence[onnx.NodeProto], culprit: str | None = None
) -> Html:
    """`focus` is drawn in colour, and the node that writes `culprit` in red. Constants are left out."""
    focus = [node for node in focus if node.op_type != "Constant" or culprit in node.output]
    if not focus:
        return tag("p", "No node is left of it.")
    centre = next((n for n, node in enumerate(focus) if culprit in node.output), 0)
    start = max(0, min(centre - MOST_NODES // 2, len(focus) - MOST_NODES))
    shown = focus[start : start + MOST_NODES]
    rows = _arrange(_boxes(graph, shown))
    width = max(sum(box.width + _GAP for box in row) for row in rows)
    for row in rows:
        left = (width - sum(box.width + _GAP for box in row) + _GAP) / 2
        for box in row:
            box.x, left = left + box.width / 2, left + box.width + _GAP
    shapes = {x.name: x for x in (*graph.value_info, *graph.output, *graph.input)}
    ours = {node.output[0] for node in focus}
    parts = [_edge(source, box) for row in rows for box in row for source in box.sources]
    parts += [_draw(box, ours, culprit, shapes) for row in rows for box in row if box.label]
    picture = svg(width, len(rows) * _ROW - _ROW + _HEIGHT + 4, *parts)
    if len(shown) < len(focus):
        return tag("div", picture, tag("p", f"{len(shown)} of its {len(focus)} nodes are shown."))
    return picture


def _boxes(graph: onnx.GraphProto, shown: Sequence[onnx.NodeProto]) -> list[_Box]:
    read = {name for node in shown for name in node.input if name}
    made = {name for node in shown for name in node.output if name}
    boxes = [_Box(label=x.name) for x in graph.input if x.name in read]
    makers, readers = {box.label: box for box in boxes}, 0
    for node in graph.node:
        inside = not made.isdisjoint(node.output)
        feeds = node.op_type != "Constant" and not read.isdisjoint(node.output)
        follows = not inside and not made.isdisjoint(node.input) and readers < _MOST_READERS
        if inside or feeds or follows:
            readers += follows
            sources = dict.fromkeys(makers[x] for x in node.input if x in makers and (inside or x in made))
            boxes.append(_Box(node, f"{node.domain}::{node.op_type}".removeprefix("::"), list(sources)))
            makers.update(dict.fromkeys(filter(None, node.output), boxes[-1]))
    return boxes


def _arrange(boxes: list[_Box]) -> list[list[_Box]]:
    """Rows by depth, each ordered by where its sources stand. An edge has a place in each row on its way."""
    readers = defaultdict(list)
    for box in boxes:
        box.row = max((source.row + 1 for source in box.sources), default=0)
        for source in box.sources:
            readers[source].append(box)
    for box in reversed(boxes):
        box.row = min((reader.row - 1 for reader in readers[box]), default=box.row)
    rows: list[list[_Box]] = [[] for _ in range(max(box.row for box in boxes) + 1)]
    bends: dict[tuple[_Box, int], _Box] = {}
    for box in boxes:
        rows[box.row].append(box)
        for n, source in enumerate(list(box.sources)):
            for row in range(source.row + 1, box.row):
                if (source, row) not in bends:
                    bends[source, row] = _Box(sources=[box.sources[n]], row=row)
                    rows[row].append(bends[source, row])
                box.sources[n] = bends[source, row]
    for above, members in pairwise(rows):
        places = {box: n for n, box in enumerate(above)}
        members.sort(
            key=lambda b: sum(places[x] for x in b.sources) / len(b.sources) if b.sources else len(places)
        )
    return [row for row in rows if row]


def _edge(source: _Box, box: _Box) -> Html:
    top, bottom = source.row * _ROW + _HEIGHT + 2, box.row * _ROW + 2
    middle = (top + bottom) / 2
    path = f"M{source.x:.0f} {top}C{source.x:.0f} {middle} {box.x:.0f} {middle} {box.x:.0f} {bottom}"
    return tag(
        "path", d=path + ("m-3 -5l3 5l3 -5" if box.label else f"v{_HEIGHT}"), fill="none", stroke=MUTED
    )


def _draw(
    box: _Box, ours: Collection[str], culprit: str | None, shapes: dict[str, onnx.ValueInfoProto]
) -> Html:
    node, top = box.node, box.row * _ROW + 2
    tensor = node.output[0] if node else box.label
    stroke, fill = (CHANGED, "#ddf4ff") if tensor in ours else (MUTED, "#f6f8fa")
    if node and culprit in node.output:
        stroke, fill = BAD, "#ffebe9"
    dims = shapes[tensor].type.tensor_type.shape.dim if tensor in shapes else []
    shape = "×".join(str(dim.dim_value or "?") for dim in dims)
    details = [node.name, *(f"{k} = {v}" for k, v in attributes(node).items())] if node else ["input"]
    second = shape if tensor in ours else f"{origin(node) if node else 'input'} {shape}"
    return tag(
        "g",
        tag("title", "\n".join([*details, f"→ {tensor} {shape}"])),
        tag(
            "rect", x=box.x - _WIDTH / 2, y=top, width=_WIDTH, height=_HEIGHT, rx=6, fill=fill, stroke=stroke
        ),
        tag("text", _short(box.label), x=box.x, y=top + 16, text_anchor="middle", font_size=11.5, fill=INK),
        tag("text", _short(second), x=box.x, y=top + 31, text_anchor="middle", font_size=10, fill=MUTED),
    )


def _short(text: str) -> str:
    return text if len(text) <= _LETTERS else f"{text[: _LETTERS - 1]}…"
