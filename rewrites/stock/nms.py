"""The stock exporter's multiclass_nms3.

[boxes + 1] ─ NonMaxSuppression ─ [drop the background] ─ [TopK] ─ Gather ─ Concat    →    multiclass_nms3

That subgraph is right for one image only. The op that replaces it is right for any batch.
"""

import numpy as np
import onnx_graphsurgeon as gs

from .matching import NoMatch, maker, numbers, optional, reader, replace


def recognise_nms(graph: gs.Graph, nms: gs.Node) -> None:
    if len(nms.inputs) != 5 or nms.attrs.get("center_point_box"):
        raise NoMatch("it lacks a threshold, or its boxes are not corners")
    given, scores, *limits = nms.inputs
    (top_k,), (iou,), (threshold,) = map(numbers, limits)
    inside, rows = _up_to_rows(nms)
    gather = maker(rows.inputs[2], "Gather")
    boxes, places = gather.inputs
    if boxes is not given and maker(maker(given, "Concat").inputs[0], "Split").inputs[0] is not boxes:
        raise NoMatch("it returns other boxes than it compares")
    out = reader(rows.outputs[0], "Squeeze").outputs[0]
    index = optional(reader, places, "Reshape", "Cast")
    counts = optional(reader, out, "Shape", "Slice", "Cast") or optional(
        reader, out, "Shape", "Slice", "Reshape", "Cast"
    )
    out.shape, out.dtype = [None, 6], np.float32
    extras = [
        gs.Variable(f"{nms.name}:{n}") if node is None else node.outputs[0]
        for n, node in enumerate((index, counts))
    ]
    replace(
        graph,
        "multiclass_nms3",
        [boxes, scores],
        [out, *extras],
        score_threshold=float(threshold),
        nms_top_k=top_k,
        keep_top_k=_keep_top_k(inside),
        nms_threshold=float(iou),
        normalized=int(boxes is given),
        nms_eta=1.0,
        background_label=_background(inside),
    )


def _up_to_rows(nms: gs.Node) -> tuple[list[gs.Node], gs.Node]:
    """The subgraph's nodes, and the Concat of labels, scores and boxes that ends it."""
    inside, rows = {nms.name: nms}, None
    pending = [nms]
    while pending:
        for node in (node for x in pending.pop().outputs for node in x.outputs):
            if node.op == "Concat" and len(node.inputs) == 3 and node.attrs["axis"] == 2:
                rows = rows or node
            elif node.name not in inside:
                inside[node.name] = node
                pending.append(node)
    if rows is None:
        raise NoMatch("it does not end in rows of label, score and box")
    return list(inside.values()), rows


def _keep_top_k(inside: list[gs.Node]) -> int:
    smallest = next((node for node in inside if node.op == "ReduceMin"), None)
    return -1 if smallest is None else int(numbers(maker(smallest.inputs[0], "Concat").inputs[1])[0])


def _background(inside: list[gs.Node]) -> int:
    if (nonzero := next((node for node in inside if node.op == "NonZero"), None)) is None:
        return -1
    shift = optional(maker, nonzero.inputs[0], "Sub")
    return 0 if shift is None else int(numbers(shift.inputs[1])[0])
