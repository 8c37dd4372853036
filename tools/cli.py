"""The `paddle2trt` command. Nothing heavy is imported until a subcommand runs."""

import argparse
import io
import json
import os
import sys
from collections.abc import Sequence

from paddle2trt.pipeline.errors import MismatchError, Paddle2TrtError

from . import batch, bench, build, compare, convert, doctor, inspect, refit, run

SUBCOMMANDS = (convert, build, run, refit, compare, inspect, bench, batch, doctor)
_INTERRUPTED, _PIPE_CLOSED = 130, 141
_TRACEBACK = "PADDLE2TRT_TRACEBACK"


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # A path may hold what the terminal's encoding cannot.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = args.main(args)
        sys.stdout.flush()
        return status
    except Paddle2TrtError as error:
        return _fail(error, args)
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:  # as after `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except Exception as error:  # Python's own exit status, 1, would say that the outputs differ.
        return _fail(_unforeseen(error, args), args)


def _fail(error: Paddle2TrtError, args: argparse.Namespace) -> int:
    if isinstance(error, MismatchError):
        from .summary import show_report

        show_report(error.report, args.json)
    elif args.json:
        print(json.dumps({"error": str(error), "exit_status": error.exit_status}))
    print(f"error: {error}", file=sys.stderr)
    return error.exit_status


def _unforeseen(error: Exception, args: argparse.Namespace) -> Paddle2TrtError:
    subject = getattr(args, "model", None) or getattr(args, "folder", "the input")
    if isinstance(error, MemoryError):
        return Paddle2TrtError(f"Out of memory on {subject}. Free some, or give smaller shapes.")
    if os.environ.get(_TRACEBACK):
        raise error
    return Paddle2TrtError(
        f"Unexpected {type(error).__name__} on {subject}: {error}\n"
        f"Unless a file is damaged, this is a bug. Set {_TRACEBACK}=1 to see where it happened."
    )
