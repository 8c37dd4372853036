"""One run with every kind of failure mixed in, and what it tells the user."""

import json
import os
import pty
import subprocess

import junitparser
import numpy as np
import pytest

from paddle2trt.pipeline import Report
from paddle2trt.tools.cli import main
from tests.support.fleet import COMMAND, job_file, onnx_fleet, onnx_model, rewrite_that, run_batch
from tests.support.programs import paddle_module, randn, save_model

WRONG_RELU = """
from paddle2trt.rewrites import Rewrite
RULE = Rewrite("wrong", ("Relu",), lambda b, op: b.op("Abs", op.inputs[0]), "Abs")
"""
CAUSES = {
    "good": None,
    "corrupt": "bad-input",
    "unsupported": "not-convertible",
    "crashes": "crash",
    "hangs": "timeout",
    "greedy": "memory",
    "killed": "memory",
    "wrong": "mismatch",
    "last": None,
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    root, paddle, feeds = tmp_path_factory.mktemp("mixed"), paddle_module(), {"x": randn(3, 3)}
    for name in ("good", "corrupt"):
        save_model(root / name, lambda x: paddle.tanh(x), feeds)
    (root / "corrupt/model.json").write_bytes((root / "corrupt/model.json").read_bytes()[:300])
    save_model(root / "unsupported", lambda x: paddle.linalg.eigh(x)[0], feeds)
    (root / "wrong.py").write_text(WRONG_RELU)
    model = str(onnx_model(root / "m"))

    def job(name, code, **options):
        return {"model": model, "name": name, "rewrites": [rewrite_that(root, name, code)], **options}

    jobs = [
        *("good", "corrupt", "unsupported"),
        job("crashes", "print('\\x1b[31mlast\\x00 words', flush=True); ctypes.string_at(0)"),
        job("hangs", "ctypes.PyDLL(None).sleep(600)", timeout=3),
        job("greedy", "held = b'x' * 600_000_000; time.sleep(600)", memory="500MB"),
        job("killed", "os.kill(os.getpid(), signal.SIGKILL)"),
        {"model": model, "name": "wrong", "rewrites": ["wrong.py:RULE"], "engine": False},
        {"model": model, "name": "last", "triton": "repo"},
    ]
    return run_batch(
        job_file(root, jobs=jobs), "-o", root / "out", "--jobs", 2, "--target", "rtx"
    ), root / "out"


def test_each_failure_is_named_and_the_others_finish(mixed):
    run, output = mixed
    summary = json.loads((output / "summary.json").read_text())
    jobs = {job["name"]: job for job in summary["jobs"]}
    assert (run.returncode, summary["format"], summary["status"]) == (3, 1, "failed")
    assert {name: job["cause"] for name, job in jobs.items()} == CAUSES
    assert {name: job["agrees"] for name, job in jobs.items() if job["folder"]} == {
        "good": True,
        "wrong": False,
        "last": True,
    }
    assert all(job["seconds"] > 0 for job in jobs.values())
    for name, words in (
        ("corrupt", "model.json"),
        ("unsupported", "eigh"),
        ("crashes", "SIGSEGV"),
        ("greedy", "500 MB"),
    ):
        assert words in jobs[name]["error"]
    assert sorted(path.name for path in output.glob("*/") if path.is_dir()) == [
        ".cache",
        "good",
        "last",
        "wrong",
    ]
    assert Report.load(output / "wrong").status == "failed"
    assert (output.parent / "repo/last/1/model.plan").read_bytes() == (
        output / "last/model.engine"
    ).read_bytes()


def test_a_failed_job_keeps_its_log(mixed):
    _, output = mixed
    assert {path.stem for path in output.glob("*.log")} == {name for name, cause in CAUSES.items() if cause}
    log = (output / "crashes.log").read_text()
    assert "words" in log
    assert 'crashes.py", line 2' in log


def test_the_terminal_gets_progress_a_table_and_the_errors(mixed):
    run, _ = mixed
    rows = {line.split()[0]: line for line in run.stdout.splitlines() if line}
    assert rows["good"].split()[1:5] == ["rtx", "fp32", "ok", "agrees"]
    assert "FAILED in export (timeout)" in rows["hangs"]
    assert "DIFFERS" in rows["wrong"]
    assert "good: build ..." in run.stderr
    assert "[9/9]" in run.stderr
    assert all(f"error: {name}, FAILED" in run.stderr for name, cause in CAUSES.items() if cause)


def test_junit_xml_is_what_a_ci_reader_takes(mixed):
    (suite,) = junitparser.JUnitXml.fromfile(str(mixed[1] / "junit.xml"))
    assert (suite.tests, suite.failures) == (9, 7)
    assert {case.name: case.result[0].type if case.result else None for case in suite} == CAUSES
    assert "last words" in next(case for case in suite if case.name == "crashes").system_out
    assert all(case.time > 0 for case in suite)


def test_a_dry_run_lists_what_is_cached(mixed, capsys):
    _, output = mixed
    before = {path: path.stat().st_mtime_ns for path in output.rglob("*")}
    assert (
        main(["batch", str(output.parent / "jobs.yaml"), "-o", str(output), "--dry-run", "--target", "rtx"])
        == 0
    )
    rows = {
        line.split()[0]: " ".join(line.split()[3:]) for line in capsys.readouterr().out.splitlines() if line
    }
    assert rows["good"] == "export, rewrite, reference, build, check -"
    assert rows["hangs"] == "- export, rewrite, reference, build, check"
    assert {path: path.stat().st_mtime_ns for path in output.rglob("*")} == before


def test_a_folder_on_a_terminal_gets_live_progress_and_its_samples(tmp_path):
    ours, theirs = pty.openpty()
    words = [*COMMAND, onnx_fleet(tmp_path / "models", 1), "-o", tmp_path / "out", "--no-engine"]
    with subprocess.Popen(
        words, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as run:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):
            while block := os.read(ours, 4096):
                shown += block
    os.close(ours)
    assert run.returncode == 0
    assert b"0 of 1 jobs" in shown
    assert b"m0: export" in shown
    np.testing.assert_array_equal(*(np.load(tmp_path / x / "m0/inputs.npz")["x"] for x in ("models", "out")))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o out", "batch needs jobs"),
        ("nowhere.yaml -o out", "Cannot read"),
        ("models -o out --jobs 0", "--jobs cannot be 0"),
        ("models -o out --timeout soon", "timeout cannot be soon"),
        ("models -o models/m0/inputs.npz", "is a file"),
        ("models -o out --list-cache", "no jobs"),
        ("-o out --prune-to lots", "a size such as 20GB"),
        ("models -o models/m0/../../models", "holds the models"),
    ],
)
def test_bad_usage(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(onnx_fleet(tmp_path / "models", 1).parent)
    assert main(["batch", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_name_that_the_terminal_cannot_spell(tmp_path):
    onnx_model(tmp_path / "models/é")
    run = run_batch(
        tmp_path / "models",
        "-o",
        tmp_path / "out",
        "--dry-run",
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert (run.returncode, run.stdout.splitlines()[1][0]) == (0, "\\")
