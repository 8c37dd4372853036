import json
import os
import shutil
import time

import numpy as np
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.fleet import machines
from paddle2trt.pipeline.fleet.cache import Cache
from paddle2trt.tools.cli import main
from tests.support.fleet import (
    contents,
    job_file,
    onnx_fleet,
    onnx_model,
    ran,
    results_in,
    rewrite_that,
    start_batch,
)
from tests.support.programs import paddle_module, randn, save_model, weight

STAGES = ["export", "rewrite", "reference", "build", "check"]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    root = tmp_path_factory.mktemp("converted")
    result = pipeline.batch(onnx_fleet(root / "models", 2), root / "out", jobs=1, target="rtx")
    assert ran(result) == {"m0": STAGES, "m1": STAGES}
    return root


@pytest.fixture
def again(converted, tmp_path):
    """Runs once more, on a copy in another place."""
    shutil.copytree(converted, tmp_path, dirs_exist_ok=True)

    def run(**options):
        result = pipeline.batch(
            tmp_path / "models", tmp_path / "out", **{"jobs": 1, "target": "rtx", **options}
        )
        assert not result.failed
        return result

    return run


def test_variants_share_an_export_and_equal_what_convert_gives(tmp_path):
    def build(x):
        return paddle_module().nn.functional.gelu(x @ weight(randn(8, 4)))

    model = save_model(tmp_path / "net", build, {"x": randn(2, 8)}, {"x": [0]})
    matrix = {
        "precision": ["fp32", "fp16"],
        "target": ["rtx", "trt8.5"],
        "shapes": [{"x": "1x8"}, {"x": "3x8"}],
    }
    result = pipeline.batch(job_file(tmp_path, matrix=matrix, jobs=["net"]), tmp_path / "out", jobs=1)
    stages = [stage for listed in ran(result).values() for stage in listed]
    assert [stages.count(stage) for stage in ("export", "reference", "rewrite")] == [1, 2, 8]
    assert [job.agrees for job in result.jobs] == [True] * 8
    for target in matrix["target"]:
        alone = pipeline.convert(
            model, tmp_path / target, target=target, precision="fp16", shapes={"x": "3x8"}
        )
        assert contents(tmp_path / f"out/net-fp16-{target}-3x8") == contents(alone.folder)


def test_a_second_run_does_nothing_even_if_files_were_touched(again, tmp_path):
    os.utime(tmp_path / "models/m0/model.onnx")
    before = {path: path.stat().st_ctime_ns for path in tmp_path.glob("out/m*/*")}
    assert [job.cached for job in again().jobs] == [True, True]
    assert {path: path.stat().st_ctime_ns for path in tmp_path.glob("out/m*/*")} == before


def test_a_change_redoes_only_what_depends_on_it(again, tmp_path):
    stamp = (tmp_path / "models/m0/model.onnx").stat()
    os.utime(onnx_model(tmp_path / "models/m0", seed=9), ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    np.savez(tmp_path / "models/m1/inputs.npz", x=randn(2, 8, seed=9))
    assert [job.cached for job in again(dry_run=True).jobs] == [False, False]
    assert ran(again()) == {"m0": STAGES, "m1": ["rewrite", "reference", "check"]}


def test_options_versions_and_the_gpu_are_in_the_key(again, tmp_path, monkeypatch):
    def first_to_run(**options):
        stages = again(dry_run=True, **options).jobs[0].stages
        return next((name for name, state in stages.items() if state == "to run"), None)

    assert first_to_run() is first_to_run(timeout=9, memory="1GB") is first_to_run(check=False) is None
    assert first_to_run(precision="fp16") == first_to_run(target="trt10") == "rewrite"
    assert first_to_run(forms={"temporal_shift": "slices"}) == "rewrite"
    assert first_to_run(optimization_level=1) == first_to_run(workspace_mib=64) == "rewrite"
    assert first_to_run(timing_cache=tmp_path / "timings") is None
    assert first_to_run(outputs=["h"]) == "export"
    with monkeypatch.context() as patch:
        patch.setattr(machines.machine, "gpu", lambda: machines.machine.Gpu("Another card", (9, 0)))
        patch.setattr("paddle2trt.pipeline.fleet.local.find_gpus", dict)
        assert first_to_run() == "build"
    newer = machines.software() | {"onnxruntime": "99"}
    monkeypatch.setattr(machines, "software", lambda: newer)
    assert first_to_run() == "export"


def test_the_text_of_a_users_rewrite_is_in_the_key(again, tmp_path):
    (tmp_path / "models/m1/model.onnx").unlink()
    options = {
        "rewrites": [str(tmp_path / rewrite_that(tmp_path, "mine", ""))],
        "engine": False,
        "check": False,
    }
    again(**options)
    assert again(dry_run=True, **options).jobs[0].cached
    rewrite_that(tmp_path, "mine", "# edited")
    assert again(dry_run=True, **options).jobs[0].stages["export"] == "to run"


def test_damage_is_noticed_and_mended(again, tmp_path):
    def entry(stage, job):
        manifests = tmp_path.glob(f"out/.cache/entries/{stage}-*/entry.json")
        return next(x.parent for x in manifests if json.loads(x.read_text())["job"] == job)

    clean, flipped = results_in(tmp_path / "out"), entry("export", "m0") / "exported.onnx"
    flipped.write_bytes(flipped.read_bytes()[:-1] + b"?")
    (entry("build", "m0") / "model.engine").unlink()
    (entry("reference", "m1") / "entry.json").write_text("{")
    (tmp_path / "out/m0/report.json").write_text("{")
    (tmp_path / "out/m1/model.onnx").write_bytes(b"")
    assert ran(again()) == {"m0": ["export", "build"], "m1": ["reference"]}
    assert results_in(tmp_path / "out") == clean


def test_a_prune_in_mid_run_fails_no_job(again, tmp_path):
    once = iter([True])

    def prune(update):
        if update.stage == "rewrite" and next(once, False):
            assert Cache(tmp_path / "out/.cache").prune(size=0)

    assert [job.agrees for job in again(precision="fp16", engine=False, progress=prune).jobs] == [True, True]


def test_an_option_that_the_stages_do_not_know_goes_through_convert(again, tmp_path):
    options = {"precision": "fp16", "keep_accuracy": True}
    assert ran(again(**options)) == {"m0": ["convert"], "m1": ["convert"]}
    assert ran(again(**options)) == {}
    sample = tmp_path / "models/m0/inputs.npz"
    alone = pipeline.convert(
        sample.with_name("model.onnx"), tmp_path / "alone", target="rtx", inputs=sample, **options
    )
    assert contents(tmp_path / "out/m0") == contents(alone.folder)


def test_builder_settings_reach_the_build(again, tmp_path):
    options = {"optimization_level": 1, "workspace_mib": 64, "forms": {"temporal_shift": "slices"}}
    assert ran(again(**options))["m0"] == ["rewrite", "build", "check"]
    sample = tmp_path / "models/m0/inputs.npz"
    alone = pipeline.convert(
        sample.with_name("model.onnx"), tmp_path / "alone", target="rtx", inputs=sample, **options
    )
    assert contents(tmp_path / "out/m0") == contents(alone.folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "trt8.5", "optimization_level": 1}, "trt8.5 has no optimization levels"),
        ({"target": "rtx", "timing_cache": "."}, "timing cache"),
        ({"target": "rtx", "timing_cache": ".", "precision": "fp16", "keep_accuracy": True}, "timing cache"),
        ({"target": "rtx", "tune": True}, "tune must run engines"),
    ],
)
def test_a_setting_that_the_builder_cannot_follow_fails_the_job(options, message, tmp_path):
    if "tune" in options and not pipeline.doctor().cannot_run:
        pytest.skip("this machine can run engines")
    (job,) = pipeline.batch(onnx_fleet(tmp_path / "models", 1), tmp_path / "out", jobs=1, **options).jobs
    assert job.cause == "bad-input"
    assert message in job.error


def test_concurrent_runs_share_the_work(tmp_path):
    models = onnx_fleet(tmp_path / "models", 6)
    options = ["--cache", tmp_path / "cache", "--no-engine", "--jobs", 1, "--json"]
    runs = [start_batch(models, "-o", tmp_path / name, *options) for name in "ab"]
    results = [pipeline.BatchResult.model_validate_json(run.communicate()[0]) for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    assert sum(len(stages) for result in results for stages in ran(result).values()) == 6 * 4
    assert results_in(tmp_path / "a") == results_in(tmp_path / "b") != {}
    assert not (tmp_path / "a/.cache").exists()


def test_listing_and_pruning(again, tmp_path, capsys):
    def cache(*words):
        assert main(["batch", "-o", str(tmp_path / "out"), "--json", *words]) == 0
        return json.loads(capsys.readouterr().out)

    entries = cache("--list-cache")["entries"]
    assert sorted((x["job"], x["stage"]) for x in entries) == sorted(
        (m, s) for m in ("m0", "m1") for s in STAGES
    )
    damaged, old = (tmp_path / "out/.cache/entries/{stage}-{key}".format(**x) for x in entries[:2])
    (damaged / "log.txt").write_text("changed")
    os.utime(old / "entry.json", (time.time() - 3 * 86400,) * 2)
    pruned = cache("--prune-unused", "2d")
    assert [x["key"] for x in pruned["removed"]] == [x["key"] for x in entries[:2]]
    newest = pruned["entries"][:3]
    assert cache("--prune-to", str(sum(x["size"] for x in newest)))["entries"] == newest
    assert main(["batch", "--cache", str(tmp_path / "out/.cache"), "--list-cache"]) == 0
    assert "The cache holds 3 entries" in capsys.readouterr().out
    assert main(["batch", "--cache", str(tmp_path / "models"), "--prune-to", "0"]) == 2
    assert "is not a cache" in capsys.readouterr().err
