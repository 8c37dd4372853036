"""One step of a notebook session, and the views that it offers."""

from collections import Counter
from pathlib import Path

from paddle2trt.pipeline import BadInputError, Comparison
from paddle2trt.pipeline.comparison.results import Culprit, LayerError
from paddle2trt.pipeline.comparison.stepping import Variant
from paddle2trt.pipeline.comparison.walk import origin
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.rewrite import Event

from . import page, wording
from .boxes import draw_boxes
from .changes import before_and_after, reasons
from .markup import Html, View, tag
from .plot import error_plot


class Compared(View):
    def __init__(self, comparison: Comparison) -> None:
        boxes = comparison.sample and draw_boxes(comparison.sample)
        super().__init__(page.verdicts(comparison), *(tag("p", x) for x in comparison.remarks), boxes or "")
        self.comparison, self.agrees = comparison, comparison.agrees


class Errors(View):
    def __init__(self, layers: list[LayerError], bound: float) -> None:
        super().__init__(error_plot(layers, bound))
        self.layers = layers


class Located(View):
    def __init__(self, culprit: Culprit | None, picture: str = "") -> None:
        found = page.findings(wording.about(culprit)[1:]) if culprit else tag("p", "No op diverges.")
        super().__init__(found, picture)
        self.culprit = culprit


class Step:
    """The graph after a rewrite, and after all those before it. It is computed when first looked at."""

    def __init__(self, rewrite: Rewrite | None, variant: Variant, before: Variant) -> None:
        self.name = rewrite.name if rewrite else "export"
        self._rewrite, self._variant, self._before = rewrite, variant, before

    @property
    def changed(self) -> list[str]:
        """The Paddle ops that this step's rewrite changed."""
        return list(dict.fromkeys(event.node for event in self._events if event.kind == "applied"))

    @property
    def declined(self) -> dict[str, str]:
        """For each op that it matched and left alone, the reason."""
        return {event.node: event.text for event in self._events if event.kind == "declined"}

    def change(self, op: str | int = 0) -> View:
        """One changed op, by name or by place, with its neighbours before and after."""
        changed = self.changed
        if op not in changed and op not in range(-len(changed), len(changed)):
            raise BadInputError(
                f"{self.name} did not change {op}. It changed {', '.join(changed[:8]) or 'nothing'}."
            )
        return View(self._picture(op if isinstance(op, str) else changed[op]))

    def compare(self) -> Compared:
        """This graph's outputs against Paddle's, with both sets of boxes for a detector."""
        return Compared(self._variant.compare(f"after {self.name}"))

    def errors(self) -> Errors:
        """The error of each tensor against Paddle's, as a plot."""
        return Errors(self._variant.layers(), self._variant.tolerance.error)

    def locate(self) -> Located:
        """The first op whose result diverges from Paddle's, and the rewrite that lowered it."""
        if (culprit := self._variant.locate()) is None:
            return Located(None)
        exported = self._variant.study.export(self._variant.known).graph
        ops, captions = [*culprit.merged_ops, str(culprit.op)], ("Exported", f"After {self.name}")
        return Located(
            culprit, before_and_after(exported, self._variant.model.graph, ops, captions, culprit.tensor)
        )

    def save(self, path: str | Path) -> Path:
        """Write the graph as ONNX, with shapes, for Netron."""
        try:
            (path := Path(path).expanduser()).write_bytes(self._variant.model.SerializeToString())
        except OSError as error:
            raise BadInputError(f"Cannot write {path}: {error.strerror}. Name another file.") from None
        return path

    def __repr__(self) -> str:
        return f"<Step {self.name}>"

    def _repr_html_(self) -> str:
        nodes, changed = self._variant.model.graph.node, self.changed
        left = Counter(node.op_type for node in nodes if node.domain == "paddle")
        summary = f"{len(nodes)} nodes."
        if self._rewrite:
            count = f"{len(changed)} op{'s' * (len(changed) != 1)}"
            summary = f"It changed {count}: {len(self._before.model.graph.node)} → {len(nodes)} nodes."
        listed = ", ".join(f"{op} ×{n}" for op, n in left.items())
        parts = [tag("h3", self.name), tag("p", summary + f" Still to lower: {listed}." * bool(left))]
        parts += [self._picture(changed[0])] if changed else []
        return View(*parts, reasons(self._events) or "")._repr_html_()

    @property
    def _events(self) -> list[Event]:
        return [x for x in self._variant.result.events if self._rewrite and x.rewrite == self.name]

    def _picture(self, op: str) -> Html:
        before, after = self._before.model.graph, self._variant.model.graph
        own = [node for node in before.node if origin(node) == op]
        read, made = {x for node in own for x in node.input}, {x for node in own for x in node.output}
        # An op that is folded into its neighbour leaves a node with the name of either.
        gone = read - {name for node in after.node for name in node.output}
        ops = {origin(node) for node in before.node if node.output[0] in gone and node.op_type != "Shape"}
        ops |= {origin(node) for node in after.node if not made.isdisjoint(node.output)}
        return before_and_after(before, after, {op, *ops}, (f"{op} before", "after"))
