"""Build a converted folder's engine with this machine's TensorRT. It needs no Paddle."""

import argparse

from paddle2trt import pipeline

from . import arguments
from .building import add_building


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_folder(parser)
    add_building(parser)
    arguments.add_extensions(parser, "plugin_libraries")


def main(args: argparse.Namespace) -> int:
    return arguments.run_with_summary(pipeline.build, args)
