"""How batch scales with workers, and what a cached job costs.

    python benchmarks/batch.py [--models FOLDER] [--only workers|cached]

Every figure is from the real command, with its start-up. Run it on a quiet machine.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil


def make_models(root: Path, count: int, blocks: int) -> Path:
    """Residual networks with different weights, so that no two share a cache entry."""
    import paddle
    from paddle import nn

    class Block(nn.Layer):
        def __init__(self) -> None:
            super().__init__()
            self.body = nn.Sequential(nn.Conv2D(32, 32, 3, padding=1), nn.BatchNorm2D(32), nn.Hardswish())

        def forward(self, x: paddle.Tensor) -> paddle.Tensor:
            return x + self.body(x)

    for n in range(count):
        paddle.seed(n)
        body = [Block() for _ in range(blocks)]
        network = nn.Sequential(nn.Conv2D(3, 32, 3, 2), *body, nn.AdaptiveAvgPool2D(1), nn.Flatten())
        network.eval()
        signature = [paddle.static.InputSpec([None, 3, 32, 32], name="x")]
        paddle.jit.save(network, str(root / f"net{n}/model"), signature)
    return root


def batch(*words: object) -> tuple[float, float, list[dict]]:
    """The seconds, the peak memory of the coordinating process in MB, and the jobs."""
    command = [sys.executable, "-m", "paddle2trt.tools", "batch", *map(str, words), "--json"]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began, peak = time.perf_counter(), 0
        run = psutil.Popen(command, stdout=output, stderr=errors)
        while run.poll() is None:
            peak = max(peak, run.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - began
        output.seek(0)
        errors.seek(0)
        if run.returncode:
            raise subprocess.SubprocessError(errors.read())
        return seconds, peak / 1e6, json.load(output)["jobs"]


def workers(root: Path, models: Path | None, count: int) -> None:
    models = models or make_models(root / "models", count, blocks=40)
    seconds = {}
    for n in (2, 1):  # whatever the first run warms helps the baseline
        seconds[n], _, jobs = batch(models, "-o", root / f"workers{n}", "--jobs", n)
        print(f"{len(jobs)} models, --jobs {n}: {seconds[n]:.1f} s", flush=True)
    print(f"Two workers are {seconds[1] / seconds[2]:.2f}× as fast as one.")
    again = batch(models, "-o", root / "workers2", "--jobs", 2)[0]
    print(f"A second run: {again:.1f} s, {again / seconds[2]:.1%} of the first.", flush=True)


def cached(root: Path, count: int) -> None:
    """Each job has its own shape, and so its own entries for all stages but the export."""
    model = make_models(root / "small", 1, blocks=1) / "net0"
    jobs = [
        {"model": str(model), "name": f"job{n}", "shapes": {"x": f"1x3x32x32:1x3x32x32:{n + 1}x3x32x32"}}
        for n in range(count)
    ]
    for size in (count, count // 10):
        (root / f"{size}.yaml").write_text(json.dumps({"jobs": jobs[:size]}))
    batch(root / f"{count}.yaml", "-o", root / "filled")
    cases = [(count // 10, "filled", "up to date"), (count, "filled", "up to date"), (count, "empty", "new")]
    for size, folder, words in cases:
        seconds, peak, done = batch(
            root / f"{size}.yaml", "-o", root / folder, "--cache", root / "filled/.cache"
        )
        assert all(set(job["stages"].values()) == {"cached"} for job in done)
        print(
            f"{size} cached jobs, folders {words}: {1000 * seconds / size:.1f} ms each, peak {peak:.0f} MB",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, help="time the workers on these models, not on generated ones")
    parser.add_argument("--count", type=int, default=48, help="how many models to generate")
    parser.add_argument("--cached-jobs", type=int, default=1000)
    parser.add_argument("--only", choices=["workers", "cached"])
    args = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}", flush=True)
    with tempfile.TemporaryDirectory() as root:
        if args.only != "cached":
            workers(Path(root), args.models, args.count)
        if args.only != "workers":
            cached(Path(root), args.cached_jobs)


if __name__ == "__main__":
    main()
