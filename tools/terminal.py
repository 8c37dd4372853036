"""Progress on stderr, and tables on stdout."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


@contextlib.contextmanager
def stage_display() -> Iterator[Callable[[str], None]]:
    """On a terminal, a spinner with the stage's time; in a log, one line as each stage starts."""
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield lambda words: console.print(f"{words} ...")
        return
    columns = SpinnerColumn(), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task("Starting")
        yield lambda words: progress.reset(task, description=words)


def print_rows(rows: Iterable[tuple[str, Iterable[str]]]) -> None:
    """Each heading, with its lines beside it. Lines are never wrapped, so that paths can be copied."""
    filled = [(heading, listed) for heading, lines in rows if (listed := list(lines))]
    width = max(len(heading) for heading, _ in filled)
    for heading, lines in filled:
        for n, line in enumerate(lines):
            print(f"{'' if n else heading:<{width}}  {line}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row holds the headings. Nothing is wrapped or cut, so that a CI log can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip())
