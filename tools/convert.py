"""Convert a Paddle model to a TensorRT engine, and check it against Paddle."""

import argparse

from paddle2trt import pipeline

from . import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--precision", choices=["fp32", "fp16", "int8"], default="fp32")
    parser.add_argument("--inputs", metavar="IN.npz", help="sample inputs, for the shapes and for the check")
    parser.add_argument("--no-engine", dest="engine", action="store_false", help="stop at model.onnx")
    arguments.add_building(parser)
    nms = parser.add_argument_group("NMS")
    nms.add_argument(
        "--nms",
        choices=["auto", "batched", "batched-static", "efficient", "native"],
        default="auto",
        help="auto takes BatchedNMSDynamic_TRT where it gives Paddle's result, and else native, which needs no plugin",
    )
    nms.add_argument(
        "--nms-candidates", type=int, metavar="N", help="how many scores per image native NMS looks at"
    )
    nms.add_argument(
        "--nms-rounds", type=int, metavar="N", help="the longest chain of overlaps that native NMS settles"
    )


def main(args: argparse.Namespace) -> int:
    from .summary import show_report
    from .terminal import stage_display

    with stage_display() as progress:
        report = pipeline.convert(**arguments.keywords(args), progress=progress)
    show_report(report, args.json)
    return 0
