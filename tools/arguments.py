"""The arguments that several subcommands share."""

import argparse
from typing import Any

from paddle2trt.plugins.targets import TARGETS


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a model's folder, either of its files, or their prefix"
    )
    parser.add_argument(
        "--target",
        choices=list(TARGETS),
        help="the TensorRT to convert for (default: the one that builds here)",
    )
    parser.add_argument(
        "--shape",
        dest="shapes",
        action="append",
        type=_named_shape,
        default=[],
        metavar="NAME=MIN[:OPT:MAX]",
        help="an input's shape or range of shapes, such as image=1x3x640x640",
    )


def add_folder(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a folder that convert wrote")


def add_building(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tactic-sources",
        type=comma_separated,
        metavar="A,B",
        help="the only kernel libraries that the builder may use, such as edge_mask_convolutions",
    )
    parser.add_argument("--no-check", dest="check", action="store_false", help="do not compare with Paddle")


def keywords(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments as those of the subcommand's Python function, which have the same names."""
    given = {name: value for name, value in vars(args).items() if name not in ("main", "json")}
    return given | {"shapes": dict(given["shapes"])} if "shapes" in given else given


def comma_separated(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _named_shape(text: str) -> tuple[str, str]:
    name, _, shape = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text} lacks the input's name: write NAME={text}")
    return name, shape
