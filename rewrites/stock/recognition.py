"""Making a file from the stock exporter look like our own export."""

import contextlib

import onnx_graphsurgeon as gs

from .matching import NoMatch
from .nms import recognise_nms
from .temporal_shift import recognise_temporal_shift

_RECOGNISERS = {"NonMaxSuppression": recognise_nms, "Pad": recognise_temporal_shift}


def recognise(graph: gs.Graph) -> None:
    """Change the graph in place. A subgraph that matches only in part stays as it is."""
    for n, node in enumerate(graph.nodes):
        node.name = f"{node.op}.{n}"
        if node.op == "Constant" and "value" in node.attrs and node.outputs[0] not in graph.outputs:
            result = node.outputs.pop()
            result.to_constant(node.attrs["value"].values)
            # The exporter names its own constants so. All others are weights, under Paddle's names.
            if result.name.startswith(("p2o.", "helper.")):
                result.name = f"constant~{result.name}"
    for node in list(graph.nodes):
        with contextlib.suppress(NoMatch):
            if node.op in _RECOGNISERS:
                _RECOGNISERS[node.op](graph, node)
    graph.cleanup().toposort()
