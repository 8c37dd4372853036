"""What `convert --no-engine --no-check` costs on the CPU. It writes two tables of docs/performance.md.

    python -m benchmarks.conversion [--models FOLDER] [--only stock|growth]

Every figure is from the real command, with its start-up. Run it on a quiet machine.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.programs import paddle_module, randn, save_model

from .tables import CORPUS, write_rows
from .variants import stock_command

_REPEATS = 3
_GROWTH = {"1,000 ops": (250, 64), "10,000 ops": (2500, 64), "67 MB": (4, 2048), "671 MB": (4, 6476)}
"""Residual blocks of four ops, and their width."""


def measure(command: Sequence[str], watch_memory: bool = False) -> tuple[float, int]:
    """The seconds, and the most bytes that it and its children held at once. Watching takes time."""
    began, peak = time.perf_counter(), 0
    run = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while watch_memory and run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(p.memory_info().rss for p in [run, *run.children(recursive=True)]))
        time.sleep(0.005)
    if status := run.wait():
        raise subprocess.CalledProcessError(status, command)
    return time.perf_counter() - began, peak


def in_turns(*commands: Sequence[str]) -> list[float]:
    rounds = [[measure(command)[0] for command in commands] for _ in range(_REPEATS)]
    return list(map(statistics.median, zip(*rounds)))


def our_command(model: Path, output: Path, *more: str) -> list[str]:
    program = str(Path(sys.executable).with_name("paddle2trt"))
    return [program, "convert", str(model), "-o", str(output), "--no-engine", "--no-check", *more]


def against_stock(models: Path, scratch: Path) -> None:
    for model in sorted(models.iterdir()):
        stock = stock_command(model, written := scratch / f"{model.name}.onnx")
        with suppress(subprocess.CalledProcessError):
            measure(stock)
        if written.exists():
            ours = our_command(model, scratch / "out", "--inputs", str(model / "inputs.npz"))
            theirs, own = in_turns(stock, ours)
            write_rows("stock", model.name, [[f"{theirs:.2f}", f"{own:.2f} ({own / theirs:.2f})"]])


def growth(scratch: Path) -> None:
    models = [_residual_network(scratch / name, *size) for name, size in _GROWTH.items()]
    commands = [our_command(model, scratch / "out") for model in models]
    seconds = in_turns(*commands)
    for n, (model, command) in enumerate(zip(models, commands)):
        size, peak = (model / "model.pdiparams").stat().st_size / 1e6, measure(command, True)[1] / 1e6
        time_taken = f"{seconds[n]:.2f}" + f" ({seconds[n] / seconds[n - 1]:.1f})" * (n % 2)
        write_rows(
            "growth", model.name, [[f"{size:,.0f}", time_taken, f"{peak:,.0f}", f"{1000 + 4 * size:,.0f}"]]
        )


def _residual_network(folder: Path, blocks: int, width: int) -> Path:
    paddle = paddle_module()

    def build(x):
        for _ in range(blocks):
            x = x + paddle.nn.functional.relu(paddle.nn.Linear(width, width)(x))
        return x

    return save_model(folder, build, {"x": randn(1, width)}, {"x": [0]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=Path, default=CORPUS)
    parser.add_argument("--only", choices=["stock", "growth"])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.only != "growth":
            against_stock(args.models, Path(scratch))
        if args.only != "stock":
            growth(Path(scratch))


if __name__ == "__main__":
    main()
