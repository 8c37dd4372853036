"""Runs that end badly: SIGKILL, Ctrl-C and a full disk."""

import json
import os
import random
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

from paddle2trt import pipeline
from tests.support.fleet import (
    COMMAND,
    alive,
    job_file,
    onnx_fleet,
    onnx_model,
    results_in,
    rewrite_that,
    start_batch,
    unshare,
    wait_until,
)

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux ends a busy child with its parent"
)
MODELS, KILLS = 8, 20


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return onnx_fleet(tmp_path_factory.mktemp("models"), MODELS, width=256)


@pytest.fixture(scope="module")
def clean(models, tmp_path_factory):
    result = pipeline.batch(models, tmp_path_factory.mktemp("clean"), jobs=1, target="rtx")
    assert [job.agrees for job in result.jobs] == [True] * MODELS
    return results_in(result.folder)


def assert_whole_or_absent(output, clean):
    """A job's folder is there only when it is right."""
    found = results_in(output)
    assert found == {name: clean[name] for name in found}
    assert {path.name for path in output.glob("m*") if path.is_dir()} == found.keys()


def test_a_rerun_after_sigkill_equals_a_clean_run(models, clean, tmp_path):
    """Each run is killed a random moment after a random one of its first stages starts."""
    output, rng = tmp_path / "out", random.Random(0)
    for _ in range(KILLS):
        with start_batch(models, "-o", output, "--jobs", 1, "--target", "rtx") as run:
            starts = (line for line in run.stderr if line.endswith("...\n"))
            for _ in range(rng.randint(1, 3)):
                next(starts, None)
            time.sleep(rng.expovariate(30))
            children = psutil.Process(run.pid).children(recursive=True)
            run.kill()
        wait_until(lambda children=children: not alive(children), 10)
        assert_whole_or_absent(output, clean)
    result = pipeline.batch(models, output, jobs=1, target="rtx")
    assert results_in(output) == clean
    assert any(state == "cached" for job in result.jobs for state in job.stages.values())
    assert not list(output.rglob(".paddle2trt-*"))


@pytest.mark.parametrize("whole_group", [True, False])
def test_ctrl_c_leaves_no_child(tmp_path, whole_group):
    onnx_model(tmp_path / "m")
    busy = f"pathlib.Path({str(tmp_path / 'busy')!r}).touch(); ctypes.PyDLL(None).sleep(600)"
    jobs = [
        {"model": "m/model.onnx", "name": name, "rewrites": [rewrite_that(tmp_path, "hang", busy)]}
        for name in "ab"
    ]
    # A shell starts its background jobs with SIGINT ignored, and children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    words = [job_file(tmp_path, jobs=jobs), "-o", tmp_path / "out", "--jobs", 1]
    run = start_batch(*words, start_new_session=True, preexec_fn=heed)
    try:
        wait_until((tmp_path / "busy").exists)
        children = psutil.Process(run.pid).children(recursive=True)
        (os.killpg if whole_group else os.kill)(run.pid, signal.SIGINT)
        errors = run.communicate(timeout=60)[1]
    finally:
        run.kill()
    assert (run.returncode, errors.splitlines()[-1], "Traceback" in errors) == (130, "interrupted", False)
    assert children
    assert not alive(children)
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".cache"]
    assert not list((tmp_path / "out").rglob(".paddle2trt-*"))


@pytest.mark.parametrize("size", ["700k", "5m"])
def test_a_rerun_after_a_full_disk_equals_a_clean_run(models, clean, tmp_path, size):
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size={size} none disk || exit 99; "$@"; s=$?; cp -a disk/out out; exit $s'
    words = [*COMMAND, models, "-o", "disk/out", "--jobs", "1", "--target", "rtx"]
    run = subprocess.run(
        [*unshare("--mount"), "sh", "-c", script, "sh", *words],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 2
    assert "No space left on device" in run.stderr
    assert "Traceback" not in run.stderr
    assert_whole_or_absent(tmp_path / "out", clean)
    if (tmp_path / "out/summary.json").exists():
        assert {job["cause"] for job in json.loads((tmp_path / "out/summary.json").read_text())["jobs"]} <= {
            "disk",
            None,
        }
    assert not pipeline.batch(models, tmp_path / "out", jobs=1, target="rtx").failed
    assert results_in(tmp_path / "out") == clean
    assert not list((tmp_path / "out").glob("*.log"))
