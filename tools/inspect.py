"""Show a model's inputs, outputs and ops, what each op lowers to, and what would block a conversion."""

import argparse

from paddle2trt import pipeline

from . import arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_model(parser)
    parser.add_argument(
        "--tensors", action="store_true", help="also list the names that convert --outputs takes"
    )
    arguments.add_extensions(parser, "rewrites", "op_libraries")


def main(args: argparse.Namespace) -> int:
    from .terminal import print_rows, stage_display

    with stage_display() as progress:
        found = pipeline.inspect(**arguments.keywords(args), progress=progress)
    if args.json:
        print(found.model_dump_json(indent=1))
        return 0
    width = max((len(use.op) for use in found.ops), default=0)
    print_rows(
        [
            ("Format", [found.format]),
            ("Inputs", [f"{x.name} {x.dtype}{x.shape}" for x in found.inputs]),
            ("Outputs", [f"{x.name} {x.dtype}{x.shape}" for x in found.outputs]),
            (
                "Ops",
                [f"{use.op:<{width}} {use.count:>5}  {use.lowers_to or 'UNSUPPORTED'}" for use in found.ops],
            ),
            ("Tensors", [f"{x.name} {x.dtype}{x.shape}" for x in found.tensors]),
            ("Notes", found.notes),
            ("Blockers", found.blockers or [f"none for {found.target}"]),
        ]
    )
    return 0
