"""Step through a model's rewrites in a notebook, try your own, and hold any step against Paddle.

session = load("model/", inputs="inputs.npz")
session.step()              # one more rewrite, with a picture of what it changed
session.current.compare()
"""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from paddle2trt.pipeline import BadInputError
from paddle2trt.pipeline.arrays import Arrays
from paddle2trt.pipeline.comparison.stepping import Study, Variant
from paddle2trt.pipeline.engine.machine import find_target
from paddle2trt.pipeline.extensions import gather_rewrites
from paddle2trt.pipeline.report import make_options
from paddle2trt.pipeline.shapes import ShapeSpec
from paddle2trt.rewrites import Rewrite
from paddle2trt.rewrites.core.rewrite import NmsMode

from .views.markup import View, table, tag
from .views.page import show
from .views.step import Step

__all__ = ["Session", "Step", "load", "show"]


class Session:
    """A place in the list of rewrites that have something to say about one model."""

    def __init__(self, study: Study, rewrites: tuple[Rewrite, ...]) -> None:
        self._study, self._rewrites = study, rewrites
        spoke = {event.rewrite for event in study.finished.events}
        self._stops = [n for n, rewrite in enumerate(rewrites) if rewrite.name in spoke]
        start = Variant(study, (), rewrites)
        self._history: list[tuple[Step, int, tuple[Rewrite, ...]]] = [(Step(None, start, start), 0, ())]
        """Each step, with how many stops lie behind it, and the rewrites that were tried on the way."""

    @property
    def current(self) -> Step:
        return self._history[-1][0]

    @property
    def rewrites(self) -> list[str]:
        """The names of the steps, in order."""
        return [self._rewrites[n].name for n in self._stops]

    def step(self) -> Step:
        """Apply the next rewrite."""
        step, done, own = self._history[-1]
        if done == len(self._stops):
            raise BadInputError("Every rewrite is applied. Go back with back() or go(name).")
        # A rewrite that acts only on what others emit has no step of its own, and joins the next or the last.
        end = len(self._rewrites) if done + 1 == len(self._stops) else self._stops[done] + 1
        variant = Variant(self._study, (*own, *self._rewrites[:end]), (*own, *self._rewrites))
        self._history.append((Step(self._rewrites[self._stops[done]], variant, step._variant), done + 1, own))
        return self.current

    def back(self) -> Step:
        """Undo the last step, or the last try."""
        if len(self._history) == 1:
            raise BadInputError("This is the exported graph, and nothing comes before it.")
        self._history.pop()
        return self.current

    def go(self, name: str) -> Step:
        """Go on or back to the step of this rewrite, or to "export"."""
        behind = [step.name for step, *_ in self._history]
        if name not in (names := [*behind, *self.rewrites]):
            close = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]}?" if close else f"The steps are {', '.join(self.rewrites)}."
            raise BadInputError(f"There is no step {name}. {hint}")
        while self.current.name != name:
            self.back() if name in behind else self.step()
        return self.current

    def finish(self) -> Step:
        """Apply all that are left."""
        while self._history[-1][1] < len(self._stops):
            self.step()
        return self.current

    def try_rewrite(self, rewrite: Rewrite) -> Step:
        """Apply a rewrite of your own ahead of all others. It stays in force until you go back past it."""
        if not isinstance(rewrite, Rewrite):
            raise BadInputError(f"{rewrite!r} is not a paddle2trt.rewrites.Rewrite.")
        step, done, own = self._history[-1]
        own = (rewrite, *own)
        before = Variant(self._study, step._variant.applied, (*own, *self._rewrites))
        tried = Step(rewrite, Variant(self._study, (rewrite, *before.applied), before.known), before)
        tried._variant.result  # noqa: B018 (a rewrite that raises must leave the session as it was)
        self._history.append((tried, done, own))
        return tried

    def _repr_html_(self) -> str:
        _, done, own = self._history[-1]
        counts = Counter((event.rewrite, event.kind) for event in self._study.finished.events)
        rows: list[tuple[Sequence[object], str]] = [((0, "export", "", "", ""), "" if done else "current")]
        for n, rewrite in enumerate((self._rewrites[stop] for stop in self._stops), 1):
            numbers = counts[rewrite.name, "applied"], counts[rewrite.name, "declined"] or ""
            mood = "current" if n == done else "muted" * (n > done)
            rows.append(((n, rewrite.name, *numbers, rewrite.lowers_to), mood))
        title = f"{self._study.original.source.label}, for {self._study.options.target}"
        tried = tag("p", f"Tried ahead of these: {', '.join(x.name for x in own)}.") if own else ""
        columns = "Step", "Rewrite", "Applied", "Declined", "Lowers to"
        return View(tag("h3", title), table(columns, rows), tried)._repr_html_()


def load(
    model: str | Path,
    inputs: Arrays | None = None,
    *,
    target: str | None = None,
    shapes: Mapping[str, ShapeSpec] | None = None,
    nms: NmsMode = "auto",
    rewrites: Sequence[Rewrite | str] = (),
    op_libraries: Sequence[str | Path] = (),
) -> Session:
    """Export a model, and stop before its first rewrite. The keywords are those of `convert`."""
    options, gathered = make_options(target=find_target(target).name, nms=nms), gather_rewrites(rewrites)
    return Session(Study(model, options, gathered, inputs, shapes or {}, op_libraries), gathered)
