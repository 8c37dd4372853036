"""Compare every stage of a converted folder with Paddle, and find where a difference starts."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from paddle2trt import pipeline

from . import arguments

if TYPE_CHECKING:
    from paddle2trt.pipeline import Comparison


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="the model that was converted")
    arguments.add_folder(parser)
    parser.add_argument(
        "--inputs",
        metavar="IN.npz",
        help="a .npz, an image, Polygraphy's JSON, or a folder of them (default: the inputs that DIR keeps)",
    )
    parser.add_argument("--seed", type=int, metavar="N", help="generate the inputs from this seed")
    parser.add_argument(
        "--tolerance",
        dest="tolerances",
        action="append",
        type=_tolerance,
        default=[],
        metavar="[WHAT=]X",
        help="change a bound, as in 0.01, out1=0.01, score=0.005 or out0.box=0.5",
    )
    parser.add_argument(
        "--locate", action="store_true", help="name the stage, the rewrite and the op at fault"
    )
    parser.add_argument(
        "--reproducer", metavar="FOLDER", help="where --locate puts the sub-model (default: DIR/reproducer)"
    )
    parser.add_argument("--html", metavar="FILE", help="write the result, with pictures, as one page")
    group = parser.add_argument_group("Polygraphy's JSON files")
    group.add_argument("--save-inputs", metavar="FILE", help="for polygraphy run --load-inputs")
    group.add_argument("--save-outputs", metavar="FILE", help="Paddle's, for polygraphy run --load-outputs")
    group.add_argument("--load-outputs", metavar="FILE", help="results that take the place of Paddle's")
    arguments.add_extensions(parser)


def main(args: argparse.Namespace) -> int:
    from .terminal import stage_display

    given = arguments.keywords(args)
    given["tolerances"], page = dict(args.tolerances), given.pop("html")
    with stage_display() as progress:
        result = pipeline.compare(**given, layers=page is not None, progress=progress)
    if page is not None:
        from .views.page import write_page

        write_page(result, page)
    if args.json:
        print(result.model_dump_json(indent=1))
    else:
        _show(result)
    return 0 if result.agrees else 1


def _show(result: Comparison) -> None:
    from .terminal import print_rows, print_table
    from .views import wording

    print_table([wording.COLUMNS, *(row.cells for row in wording.table(result))])
    print()
    print_rows(wording.findings(result))


def _tolerance(text: str) -> tuple[str, float]:
    what, _, number = text.rpartition("=")
    try:
        return what or "error", float(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} does not end in a number") from None
