"""Put retrained weights into a refittable engine, without building it again."""

import argparse

from paddle2trt import pipeline

from . import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_folder(parser)
    parser.add_argument(
        "model", metavar="NEW_MODEL", help="the retrained model, or a folder converted from it"
    )
    parser.add_argument(
        "--inputs", metavar="IN.npz", help="inputs for the check (default: those that DIR keeps)"
    )
    parser.add_argument(
        "--calibration", metavar="DATA", help="calibrate INT8 again (default: keep the old ranges)"
    )
    arguments.add_no_check(parser)
    arguments.add_extensions(parser)


def main(args: argparse.Namespace) -> int:
    return arguments.run_with_summary(pipeline.refit, args)
