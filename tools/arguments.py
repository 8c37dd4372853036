"""The arguments that several subcommands share."""

import argparse
from collections.abc import Callable
from typing import Any

from paddle2trt.plugins.targets import TARGETS

_EXTENSIONS = (
    ("--rewrite", "rewrites", "FILE.py:NAME", "a rewrite of your own; MODULE:NAME works too"),
    ("--op-library", "op_libraries", "LIB.so", "the Paddle kernels of custom ops"),
    ("--plugin-library", "plugin_libraries", "LIB.so", "TensorRT plugins to load"),
)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model",
        metavar="MODEL",
        help="a model's folder, either of its files, their prefix, a .tar, or an ONNX file",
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


def add_no_check(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-check", dest="check", action="store_false", help="do not compare with Paddle")


def add_extensions(parser: argparse.ArgumentParser, *only: str) -> None:
    group = parser.add_argument_group("your own ops (each option can be repeated)")
    for flag, dest, metavar, words in _EXTENSIONS:
        if not only or dest in only:
            group.add_argument(flag, dest=dest, action="append", default=[], metavar=metavar, help=words)


def run_with_summary(command: Callable[..., Any], args: argparse.Namespace) -> int:
    """Call a function that gives a report, with progress on the way and a summary at the end."""
    from .summary import show_report
    from .terminal import stage_display

    with stage_display() as progress:
        report = command(**keywords(args), progress=progress)
    show_report(report, args.json)
    return 0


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
