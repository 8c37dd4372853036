"""What rewrites did to an op, and why they left others alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import onnx

from paddle2trt.pipeline.comparison.walk import origin
from paddle2trt.rewrites.core.rewrite import Event

from .graph import neighbourhood
from .markup import Html, beside, figure, table

_MOST_NAMED = 5


def before_and_after(
    before: onnx.GraphProto,
    after: onnx.GraphProto,
    ops: Collection[str],
    captions: tuple[str, str] = ("Before", "After"),
    culprit: str | None = None,
) -> Html:
    """The nodes of these Paddle ops, in both graphs."""
    figures = []
    for caption, graph, marked in zip(captions, (before, after), (None, culprit)):
        focus = [node for node in graph.node if (node.name and origin(node) in ops) or marked in node.output]
        figures.append(figure(caption, neighbourhood(graph, focus, marked)))
    return beside(*figures)


def reasons(events: Iterable[Event]) -> Html | None:
    """Why rewrites declined, and what they noted. None if they said nothing."""
    nodes: dict[tuple[str, str, str], dict[str, None]] = defaultdict(dict)
    for event in events:
        if event.kind != "applied":
            nodes[event.rewrite, event.kind, event.text][event.node] = None
    rows = []
    for (rewrite, kind, text), names in nodes.items():
        listed = ", ".join(list(names)[:_MOST_NAMED]) + f", … ({len(names)})" * (len(names) > _MOST_NAMED)
        rows.append(((rewrite, listed, kind, text), "" if kind == "note" else "bad"))
    return table(("Rewrite", "Ops", "What", "Why"), rows) if rows else None
