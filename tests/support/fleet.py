"""Small fleets for the tests of batch. Most use ONNX files, which spare each child the import of Paddle."""

import contextlib
import subprocess
import sys
import time

import numpy as np
import onnx
import psutil
import pytest
import yaml
from onnx import TensorProto, helper, numpy_helper

from paddle2trt.pipeline import Report

from .programs import randn

COMMAND = [sys.executable, "-m", "paddle2trt.tools", "batch"]


def onnx_model(folder, seed=0, width=8):
    """relu(x @ w), with a sample beside it."""
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["h"], "matmul"),
        helper.make_node("Relu", ["h"], ["y"], "relu"),
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", width]) for name in "xy")
    graph = helper.make_graph(
        nodes, "g", [x], [y], [numpy_helper.from_array(randn(width, width, seed=seed), "w")]
    )
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]),
        folder / "model.onnx",
    )
    np.savez(folder / "inputs.npz", x=randn(2, width))
    return folder / "model.onnx"


def onnx_fleet(root, count, width=8):
    for n in range(count):
        onnx_model(root / f"m{n}", n, width)
    return root


def job_file(folder, **sections):
    (folder / "jobs.yaml").write_text(yaml.safe_dump(sections, sort_keys=False))
    return folder / "jobs.yaml"


def rewrite_that(folder, name, code):
    """A user's rewrite file, whose code runs inside the job as it loads."""
    (folder / f"{name}.py").write_text(f"import ctypes, os, pathlib, signal, time\n{code}\nRULES = []\n")
    return f"{name}.py:RULES"


def run_batch(*words, **keywords):
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **keywords
    )


def start_batch(*words, **keywords):
    return subprocess.Popen(
        [*COMMAND, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **keywords
    )


def ran(result):
    """For each job that did any work, its stages that ran."""
    stages = {job.name: [name for name, state in job.stages.items() if state == "ran"] for job in result.jobs}
    return {name: listed for name, listed in stages.items() if listed}


def contents(folder):
    """A result, without what differs from run to run: times, the log, and the bytes of the engine."""
    report = Report.load(folder)
    found = {path.name: path.read_bytes() for path in folder.glob("*.onnx")}
    found |= {path.name: {k: v.tobytes() for k, v in np.load(path).items()} for path in folder.glob("*.npz")}
    engine = (folder / "model.engine").exists() and (folder / "model.engine").stat().st_size > 0
    return found | {"engine": engine, "report": report.model_dump(exclude={"seconds"})}


def results_in(output):
    return {path.parent.name: contents(path.parent) for path in output.glob("[!.]*/report.json")}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            found += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return found


def unshare(*flags):
    """The start of a command that runs in namespaces of its own."""
    command = ["unshare", "--map-root-user", *flags]
    try:
        subprocess.run([*command, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"`{' '.join(command)}` is not permitted here")
    return command
