"""Run a converted folder, and save its outputs in Paddle's order and shapes."""

import argparse
import json

from paddle2trt import pipeline

from . import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_folder(parser)
    parser.add_argument("--inputs", required=True, metavar="IN.npz", help="one array for each input, by name")
    parser.add_argument(
        "--outputs", required=True, metavar="OUT.npz", help="overwritten with out0, out1, ..."
    )
    parser.add_argument(
        "--backend",
        choices=["auto", "tensorrt", "onnxruntime"],
        default="auto",
        help="auto takes the engine if this machine can run it",
    )
    arguments.add_extensions(parser, "plugin_libraries")


def main(args: argparse.Namespace) -> int:
    result = pipeline.run(**arguments.keywords(args))
    outputs = {
        f"out{n}": {"dtype": x.dtype.name, "shape": list(x.shape)} for n, x in enumerate(result.outputs)
    }
    if args.json:
        print(json.dumps({"backend": result.backend, "file": args.outputs, "outputs": outputs}, indent=1))
    else:
        listed = ", ".join(f"{name} {x['dtype']}{x['shape']}" for name, x in outputs.items())
        print(f"Ran on {result.backend}, and wrote {listed} to {args.outputs}")
    return 0
