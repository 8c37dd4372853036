"""Build a converted folder's engine with this machine's TensorRT. It needs no Paddle."""

import argparse

from paddle2trt import pipeline

from . import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_folder(parser)
    arguments.add_building(parser)


def main(args: argparse.Namespace) -> int:
    from .summary import show_report
    from .terminal import stage_display

    with stage_display() as progress:
        report = pipeline.build(**arguments.keywords(args), progress=progress)
    show_report(report, args.json)
    return 0
