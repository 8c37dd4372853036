"""Time a converted folder's engine, and show which Paddle ops its time goes to."""

import argparse

from paddle2trt import pipeline

from . import arguments

_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_folder(parser)
    parser.add_argument(
        "--inputs", metavar="IN.npz", help="the inputs to time (default: those that DIR keeps)"
    )
    parser.add_argument("--runs", type=int, default=500, metavar="N", help="timed runs for each figure")
    arguments.add_extensions(parser, "plugin_libraries")


def main(args: argparse.Namespace) -> int:
    from .terminal import print_rows

    found = pipeline.bench(**arguments.keywords(args))
    if args.json:
        print(found.model_dump_json(indent=1))
        return 0
    timings = [
        f"{x.median_ms:8.3f} ms median {x.p99_ms:8.3f} ms p99 {x.samples_per_second:9.0f} samples/s  "
        f"{'with' if x.copies else 'no'} copies, {'CUDA graph' if x.cuda_graph else 'plain launch'}"
        for x in found.timings
    ]
    print_rows(
        [
            ("GPU", [found.gpu]),
            ("Inputs", [f"{name} {list(shape)}" for name, shape in found.shapes.items()]),
            ("Latency", timings),
            ("By op", [f"{ms:8.3f} ms  {kinds}" for kinds, ms in found.ms_by_op_type.items()][:_SHOWN]),
            ("By layer", [f"{x.ms:8.3f} ms  {', '.join(x.ops) or x.name}" for x in found.layers[:_SHOWN]]),
        ]
    )
    return 0
