"""The builder's arguments, which convert and build share."""

import argparse

from .arguments import add_no_check, comma_separated


def add_building(parser: argparse.ArgumentParser) -> None:
    add_no_check(parser)
    group = parser.add_argument_group("the builder")
    group.add_argument(
        "--tactic-sources",
        type=comma_separated,
        metavar="A,B",
        help="the only kernel libraries that it may use, such as edge_mask_convolutions",
    )
    group.add_argument(
        "--optimization-level", type=int, metavar="0..5", help="a lower one builds sooner, and runs slower"
    )
    group.add_argument(
        "--workspace-mib", type=int, metavar="N", help="the most scratch memory that a layer may use"
    )
    group.add_argument(
        "--timing-cache", metavar="FILE", help="keep its kernel timings here, which shortens later builds"
    )
