"""The `paddle2trt` command. Nothing heavy is imported until a subcommand runs."""

import argparse
import json
import sys
from collections.abc import Sequence

from paddle2trt.pipeline.errors import MismatchError, Paddle2TrtError

from . import batch, bench, build, compare, convert, doctor, inspect, refit, run

SUBCOMMANDS = (convert, build, run, refit, compare, inspect, bench, batch, doctor)
_INTERRUPTED = 130


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="paddle2trt",
        description="Convert PaddlePaddle models to TensorRT engines, and prove that they agree with Paddle.",
        epilog="Exit status: 0 done; 1 outputs differ from Paddle's; 2 bad input; "
        "3 not convertible for the target.",
    )
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in SUBCOMMANDS:
        name = module.__name__.rpartition(".")[2]
        subparser = choices.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(subparser)
        subparser.add_argument("--json", action="store_true", help="print the result as JSON")
        subparser.set_defaults(main=module.main)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = make_parser().parse_args(argv)
    try:
        return args.main(args)
    except Paddle2TrtError as error:
        if isinstance(error, MismatchError):
            from .summary import show_report

            show_report(error.report, args.json)
        elif args.json:
            print(json.dumps({"error": str(error), "exit_status": error.exit_status}))
        print(f"error: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED
