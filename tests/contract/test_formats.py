"""format1/ holds files as the first release wrote them. Every later one must open them: never edit them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml

from paddle2trt import pipeline
from paddle2trt.tools.cli import main
from tests.support.harness import assert_same
from tests.support.programs import paddle_module


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "old")


@pytest.fixture
def cli(capsys):
    def call(*words, status=0):
        assert main([*map(str, words), "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return call


def assert_holds(now, then):
    """Fields may have been added, at any depth."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("batch/net-fp32/report.json", "Report"),
        ("batch/summary.json", "BatchResult"),
        ("compare.json", "Comparison"),
    ],
)
def test_no_field_is_lost_or_changed(old, file, kind):
    text = (old / file).read_text()
    assert_holds(getattr(pipeline, kind).model_validate_json(text).model_dump(mode="json"), json.loads(text))


def test_the_folder_runs(old, cli):
    folder = old / "batch/net-fp32"
    printed = cli("run", folder, "--inputs", folder / "inputs.npz", "--outputs", old / "result.npz")
    with np.load(old / "result.npz") as got, np.load(folder / "expected.npz") as wanted:
        assert list(got) == list(wanted) == ["out0", "out1"]
        assert_same(list(got.values()), list(wanted.values()))
    assert_holds(printed | {"file": "result.npz"}, json.loads((old / "run.json").read_text()))


def test_the_folder_still_flags_an_input_past_its_bound(old):
    left = np.arange(8, dtype=np.float32)[None, :, None] * [1, 0, 1, 0]
    chain = {"boxes": left + np.float32([0, 0, 4, 1]), "logits": np.tile(np.linspace(3, 2, 8), (1, 2, 1))}
    with pytest.raises(pipeline.LimitError, match="--nms-rounds"):
        pipeline.run(old / "batch/net-fp32", chain)


def test_the_folder_builds(old, cli):
    printed = cli("build", folder := old / "batch/net-fp32")
    assert (printed["status"], printed["folder"]) == ("ok", str(folder))
    assert [x["agrees"] for x in printed["check"]["outputs"]] == [True, True]
    assert (folder / "model.engine").stat().st_size


def test_the_folder_compares(old):
    paddle_module()
    result = pipeline.compare(old / "net", old / "batch/net-fp32")
    assert [(x.stage, x.agrees) for x in result.stages[:2]] == [("export", True), ("rewrite", True)]


def test_the_cache_lists_and_prunes(old, cli):
    listed = cli("batch", "-o", old / "batch", "--list-cache")
    assert [(x["stage"], x["job"]) for x in listed["entries"]] == [("check", "net-fp32")]
    assert listed["entries"][0].keys() >= {"key", "size", "last_used"}
    assert cli("batch", "-o", old / "batch", "--prune-to", 0)["entries"] == []


def test_the_job_file_runs_again_into_its_results(old, cli):
    def outcomes():
        jobs = json.loads((old / "batch/summary.json").read_text())["jobs"]
        (suite,) = JUnitXml.fromfile(str(old / "batch/junit.xml"))
        return [
            [[job[key] for key in ("name", "status", "cause", "agrees", "folder", "log")] for job in jobs],
            [[x.classname, x.name, [failure.type for failure in x.result]] for x in suite],
        ]

    paddle_module()
    then = outcomes()
    cli("batch", old / "jobs.yaml", "-o", old / "batch", status=2)
    assert outcomes() == then
    assert pipeline.Report.load(old / "batch/net-fp32").options.nms_rounds == 3
