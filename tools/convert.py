"""Convert a Paddle model to a TensorRT engine, and check it against Paddle."""

import argparse
from typing import Any

from paddle2trt import pipeline

from . import arguments
from .building import add_building


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument("-o", "--output", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--inputs", metavar="IN.npz", help="sample inputs, for the shapes and for the check")
    _add_list(parser, "--outputs", "NAME", "end the graph at these tensors (see inspect --tensors)")
    parser.add_argument("--no-engine", dest="engine", action="store_false", help="stop at model.onnx")
    parser.add_argument("--refittable", action="store_true", help="let `refit` change the engine's weights")
    parser.add_argument(
        "--triton", metavar="REPO", help="also put the engine into this Triton model repository"
    )
    parser.add_argument(
        "--tune", action="store_true", help="time the exact variants on this GPU, and keep the fastest"
    )
    _add_list(parser, "--form", "LOWERING=FORM", "choose a variant, such as temporal_shift=slices", "forms")
    add_building(parser)
    _add_precision(parser.add_argument_group("precision"))
    _add_nms(parser.add_argument_group("NMS"))
    arguments.add_extensions(parser)
    _add_list(
        parser, "--keep-op", "OP", "keep this Paddle op whole, for a TensorRT plugin of its name", "keep_ops"
    )


def main(args: argparse.Namespace) -> int:
    args.forms = dict(choice.partition("=")[::2] for choice in args.forms)
    return arguments.run_with_summary(pipeline.convert, args)


def _add_precision(group: Any) -> None:
    group.add_argument("--precision", choices=["fp32", "fp16", "int8"], default="fp32")
    _add_list(
        group, "--keep-fp32", "PATTERN", "keep these nodes or ops in FP32, such as 'conv2d.1*' or softmax"
    )
    group.add_argument(
        "--keep-accuracy",
        action="store_true",
        help="keep in FP32 the ops that FP16 does not suit",
    )
    group.add_argument(
        "--calibration", metavar="DATA", help="real inputs for INT8: a .npz file, or a folder of them"
    )
    group.add_argument("--calibrator", choices=["minmax", "entropy", "percentile"], default="minmax")


def _add_nms(group: Any) -> None:
    group.add_argument(
        "--nms",
        choices=["auto", "batched", "batched-static", "efficient", "native", "none"],
        default="auto",
        help="auto takes BatchedNMSDynamic_TRT where the settings allow it, and else native, which "
        "needs no plugin; none ends the graph before the NMS",
    )
    group.add_argument(
        "--nms-candidates", type=int, metavar="N", help="how many scores per image native NMS looks at"
    )
    group.add_argument(
        "--nms-rounds", type=int, metavar="N", help="the longest chain of overlaps that it settles"
    )
    for flag, kind in (
        ("--score-threshold", float),
        ("--nms-threshold", float),
        ("--nms-top-k", int),
        ("--keep-top-k", int),
    ):
        group.add_argument(
            flag, type=kind, metavar="X", help=f"override the model's {flag[2:].replace('-', '_')}"
        )


def _add_list(parser: Any, flag: str, name: str, words: str, dest: str | None = None) -> None:
    parser.add_argument(
        flag,
        dest=dest,
        action="extend",
        type=arguments.comma_separated,
        default=[],
        metavar=f"{name},...",
        help=words,
    )
