"""Convert whole models for test_folders.py, which then needs no Paddle.

Usage: python -m tests.gpu.prepare OUT MODEL... [options]
Each MODEL is a folder with an inputs.npz beside the program.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

from paddle2trt import pipeline
from paddle2trt.pipeline.arrays import read_arrays
from tests.support.harness import paddle_outputs, ranges_of, save_cases


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("out", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--target", default="trt8.5")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--keep-fp32", action="append", default=[])
    parser.add_argument("--width", type=int, action="append", default=[], help="also run at this image width")
    parser.add_argument("--refit", action="store_true", help="also refit to changed weights")
    parser.add_argument("--one-image", action="store_true", help="fix the batch at 1, which builds sooner")
    parser.add_argument("--suffix", default="", help="for the folder's name")
    args = parser.parse_args()
    for model in args.models:
        prepare(model, args.out / f"{model.name}_{args.precision}{args.suffix}", args)


def prepare(model, folder, args):
    whole = {name: x[:1] if args.one_image else x for name, x in read_arrays(model / "inputs.npz").items()}
    cases = [whole, {name: array[:1] for name, array in whole.items()}][: 2 - args.one_image]
    cases += [
        {name: x.take(range(width), -1, mode="wrap") for name, x in whole.items()} for width in args.width
    ]
    options = {
        "target": args.target,
        "precision": args.precision,
        "keep_fp32": args.keep_fp32,
        "inputs": whole,
    }
    options |= {"shapes": ranges_of(cases) if args.width else None, "refittable": args.refit, "engine": False}
    options |= {"calibration": whole} if args.precision == "int8" else {}
    report = pipeline.convert(model, folder, **options)
    cases = [case for case in cases if all(len(case[x.name]) >= x.min[0] for x in report.inputs)]
    save_cases(folder, cases, [paddle_outputs(model, case) for case in cases])
    if args.refit:
        with tempfile.TemporaryDirectory() as scratch:
            pipeline.convert(retrained(model, Path(scratch)), folder / "retrained", **options)


def retrained(model, folder):
    """A copy of the model in which every weight has moved by up to a fifth."""
    from paddle2trt.pipeline.export import weights

    for path in model.glob("model.*"):
        shutil.copyfile(path, folder / path.name)
    rng, path = np.random.default_rng(0), folder / "model.pdiparams"
    changed = [
        (x * rng.uniform(0.8, 1.2, x.shape)).astype(x.dtype) if x.dtype.kind == "f" else x
        for x in weights.read_tensors(path)
    ]
    weights.write_weights(path, {f"{n:06}": array for n, array in enumerate(changed)})
    return folder


if __name__ == "__main__":
    main()
