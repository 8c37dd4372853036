"""Children and scratch folders, when the run that made them ends badly."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline import folder as files
from paddle2trt.pipeline.scratch import scratch_in
from paddle2trt.pipeline.worker import Crash, Stall, Worker, logging_to
from tests.support.fleet import alive, onnx_model, rewrite_that, wait_until

LOAD = "extensions:gather_rewrites"
"""A function of the package that runs a user's file."""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a busy child with its parent")
def test_a_killed_run_leaves_no_busy_child_and_the_next_one_sweeps(tmp_path):
    hang = rewrite_that(tmp_path, "hang", "pathlib.Path('busy').touch(); ctypes.PyDLL(None).sleep(600)")
    script = f"""
import pathlib
from paddle2trt.pipeline import scratch, worker
with scratch.scratch_in(pathlib.Path("results").absolute()) as folder, worker.logging_to(folder / "log"):
    worker.Worker().call({LOAD!r}, [{hang!r}])
"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) as run:
        wait_until((tmp_path / "busy").exists)
        children, theirs = psutil.Process(run.pid).children(), set((tmp_path / "results").iterdir())
        with scratch_in(tmp_path / "results"):
            assert set() < theirs < set((tmp_path / "results").iterdir())
        run.kill()
    assert children
    wait_until(lambda: not alive(children), 10)
    with files.staging(tmp_path / "results/next"):
        pass
    assert not list((tmp_path / "results").iterdir())


def test_a_child_outlives_the_thread_that_started_it():
    worker = Worker()
    with ThreadPoolExecutor(1) as thread:
        versions = thread.submit(worker.call, "versions:installed_versions").result()
    pid = worker.pid
    assert (worker.call("versions:installed_versions"), worker.pid) == (versions, pid)
    worker.stop()
    assert worker.pid is None


def test_a_crash_gives_its_own_last_words_and_the_log_keeps_all(tmp_path):
    worker, log = Worker({"WORD": "second"}), tmp_path / "log"
    log.write_text("first\n")
    crash = tmp_path / rewrite_that(tmp_path, "crash", "print(os.environ['WORD'], flush=True); os.abort()")
    with logging_to(log, insist=True), logging_to(tmp_path / "inner"), pytest.raises(Crash) as caught:
        worker.call(LOAD, [str(crash)])
    assert str(caught.value) == "it died of SIGABRT\n  second"
    assert log.read_text() == "first\nsecond\n"


def test_a_folder_cut_off_in_mid_replacement_is_incomplete_and_can_be_written_again(tmp_path, monkeypatch):
    model, output = onnx_model(tmp_path / "m"), tmp_path / "out"
    pipeline.convert(model, output, engine=False)
    (output / "notes.txt").write_text("the user's")

    def replace(self, target):
        if target.name == files.MODEL:
            raise KeyboardInterrupt
        os.replace(self, target)  # noqa: PTH105

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        pipeline.convert(model, output, engine=False)
    assert not (output / "report.json").exists()
    assert pipeline.convert(model, output, engine=False).check.agrees
    assert (output / "notes.txt").exists()
    assert not list(output.glob(".*"))


def test_a_call_past_its_time_limit_is_ended_and_the_next_one_works(tmp_path):
    worker, hang = Worker(), tmp_path / rewrite_that(tmp_path, "hang", "ctypes.PyDLL(None).sleep(600)")
    versions = worker.call("versions:installed_versions", seconds=600)
    child = psutil.Process(worker.pid)
    with pytest.raises(Stall, match="still running after 1 seconds"):
        worker.call(LOAD, [str(hang)], seconds=1)
    assert not alive([child])
    assert worker.call("versions:installed_versions") == versions
    worker.stop()
