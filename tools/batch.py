"""Convert many models, with a cache, on this machine or on a Ray cluster."""

import argparse
import contextlib
import sys

from paddle2trt import pipeline
from paddle2trt.pipeline.errors import BadInputError
from paddle2trt.plugins.targets import TARGETS

from . import arguments

_CACHE_WORK = ("list_cache", "prune_to", "prune_unused")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", metavar="JOBS.yaml|FOLDER", help="a job file, or a folder to search for models"
    )
    parser.add_argument("-o", "--output", metavar="DIR", help="the folder for the results, one folder a job")
    parser.add_argument("--dry-run", action="store_true", help="list what would run and what is cached")
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="how many CPU stages run at once (default: one a core)"
    )
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="run on this Ray cluster: HOST:PORT, auto or ray://HOST:PORT"
    )
    parser.add_argument(
        "--node-wait",
        type=float,
        default=300,
        metavar="SECONDS",
        help="how long a stage waits for a Ray node of its kind (default: 300)",
    )

    group = parser.add_argument_group("options for every job, over those of the file")
    group.add_argument("--target", choices=list(TARGETS), help="the TensorRT to convert for")
    group.add_argument("--precision", choices=["fp32", "fp16", "int8"])
    group.add_argument(
        "--no-engine", dest="engine", action="store_const", const=False, help="stop at model.onnx"
    )
    group.add_argument(
        "--no-check", dest="check", action="store_const", const=False, help="do not compare with Paddle"
    )
    group.add_argument(
        "--tactic-sources", type=arguments.comma_separated, metavar="A,B", help="as for convert"
    )
    group.add_argument("--timing-cache", metavar="FILE", help="as for convert")
    group.add_argument(
        "--triton", metavar="REPO", help="also put each engine into this Triton model repository"
    )
    group.add_argument("--gpu", metavar="KIND", help="build on this kind of GPU, such as A100")
    group.add_argument(
        "--timeout", metavar="TIME", help="the longest that a job may work, such as 90 or 20m (default: 1h)"
    )
    group.add_argument("--memory", metavar="SIZE", help="the most memory that a job may hold, such as 8GB")

    group = parser.add_argument_group("the cache (listing and pruning take no jobs)")
    group.add_argument("--cache", metavar="FOLDER", help="where it lives (default: DIR/.cache)")
    group.add_argument("--list-cache", action="store_true", help="list its entries")
    group.add_argument(
        "--prune-to", metavar="SIZE", help="keep only the most recently used, up to a size such as 20GB"
    )
    group.add_argument(
        "--prune-unused", metavar="TIME", help="remove what has not been used for a time such as 30d"
    )


def main(args: argparse.Namespace) -> int:
    from . import batch_display

    keywords = arguments.keywords(args)
    if any([keywords.pop(name) for name in _CACHE_WORK]):  # noqa: C419
        return _tend_cache(args)
    if args.source is None or args.output is None:
        raise BadInputError("batch needs jobs and a place for them: paddle2trt batch JOBS.yaml|FOLDER -o DIR")
    # Ray prints its news, such as a node's death, to stdout, which is for the result.
    with contextlib.redirect_stdout(sys.stderr), batch_display.live(quiet=args.dry_run) as progress:
        result = pipeline.batch(**keywords, progress=progress)
    batch_display.show_result(result, args.json, args.dry_run)
    return result.exit_status


def _tend_cache(args: argparse.Namespace) -> int:
    from pydantic import ByteSize, TypeAdapter, ValidationError

    from paddle2trt.pipeline.fleet.batch import find_cache
    from paddle2trt.pipeline.fleet.options import Duration

    from . import batch_display

    if args.source or args.dry_run or not (args.output or args.cache):
        raise BadInputError(
            "To list or prune the cache, give -o DIR or --cache FOLDER, and no jobs or --dry-run."
        )
    try:
        size = TypeAdapter[int | None](ByteSize | None).validate_python(args.prune_to)
        unused = TypeAdapter[float | None](Duration | None).validate_python(args.prune_unused)
    except ValidationError:
        raise BadInputError(
            "--prune-to takes a size such as 20GB, and --prune-unused a time such as 30d."
        ) from None
    cache = find_cache(args.output, args.cache)
    removed = None if size is None and unused is None else cache.prune(size, unused)
    batch_display.show_cache(cache.entries(), removed, args.list_cache, args.json)
    return 0
