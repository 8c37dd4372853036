"""Show what is installed, which GPU there is, and which target is the default."""

import argparse

from paddle2trt import pipeline


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none of its own."""


def main(args: argparse.Namespace) -> int:
    from .terminal import print_rows

    found = pipeline.doctor()
    if args.json:
        print(found.model_dump_json(indent=1))
        return 0
    print_rows(
        [
            ("Python", [found.python]),
            ("Installed", [f"{name} {version}" for name, version in found.versions.items()]),
            ("GPU", [found.gpu or "none"]),
            ("Default target", [found.default_target]),
            ("Can export", [_answer(found.cannot_export)]),
            ("Can build", [f"{name}: {_answer(obstacle)}" for name, obstacle in found.cannot_build.items()]),
            ("Can run engines", [_answer(found.cannot_run)]),
        ]
    )
    return 0


def _answer(obstacle: str | None) -> str:
    return "yes" if obstacle is None else f"no, {obstacle}"
