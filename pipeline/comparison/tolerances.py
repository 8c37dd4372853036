"""The user's changes to the default tolerances."""

from collections.abc import Mapping
from dataclasses import replace

from ..agreement import Tolerance
from ..errors import BadInputError

_KINDS = ("error", "flips", "box", "score")


def per_output(default: Tolerance, count: int, changes: Mapping[str, float]) -> list[Tolerance]:
    """A key is a kind, an output, or both, as in "out0.box". The more exact key wins."""
    names, tolerances = [f"out{n}" for n in range(count)], [default] * count
    for key, value in sorted(changes.items(), key=lambda change: (change[0] not in _KINDS, "." in change[0])):
        output, _, kind = ("", "", key) if key in _KINDS else key.partition(".")
        if output not in ("", *names) or kind not in ("", *_KINDS):
            raise BadInputError(
                f"--tolerance names {key}. Name an output ({', '.join(names)}), "
                f"a kind ({', '.join(_KINDS)}), or both, as in out0.box=0.5."
            )
        if not 0 <= value < float("inf"):
            raise BadInputError(f"--tolerance {key}={value} is no bound. Give a finite number, 0 or more.")
        tolerances = [
            _changed(old, kind, value) if output in ("", name) else old
            for name, old in zip(names, tolerances)
        ]
    return tolerances


def _changed(old: Tolerance, kind: str, value: float) -> Tolerance:
    if kind == "box":
        return replace(old, detections=replace(old.detections, box=value, box_share=float("inf")))
    if kind == "score":
        return replace(old, detections=replace(old.detections, score=value))
    return replace(old, flips=value) if kind == "flips" else replace(old, error=value)
