"""Putting results into docs/performance.md. Each table there follows a line such as <!-- table: calls -->."""

import itertools
from collections.abc import Sequence
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/performance.md"
CORPUS = Path(__file__).parents[2] / "shared/models"


def write_rows(table: str, work: str, rows: Sequence[Sequence[str]], page: Path = PAGE) -> None:
    """The rows replace those whose first cell is `work`. The others stay, so a run may measure only some."""
    new = [f"| {' | '.join([work, *row])} |" for row in rows]
    print(*new, sep="\n", flush=True)
    lines = page.read_text(encoding="utf-8").split("\n")
    start = lines.index(f"<!-- table: {table} -->") + 3
    old = list(itertools.takewhile(lambda line: line.startswith("|"), lines[start:]))
    before = list(itertools.takewhile(lambda line: not line.startswith(f"| {work} |"), old))
    after = [line for line in old[len(before) :] if not line.startswith(f"| {work} |")]
    lines[start : start + len(old)] = [*before, *new, *after]
    page.write_text("\n".join(lines), encoding="utf-8")
