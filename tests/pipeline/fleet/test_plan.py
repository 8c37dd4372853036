"""From a job file or a folder to the list of jobs. A dry run gives that list."""

import inspect
import shutil
from pathlib import Path

import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline import BadInputError
from paddle2trt.pipeline.fleet.options import OPTIONS, OWN
from tests.support.fleet import onnx_model

PLAIN = """defaults:
  check: false
jobs:
  - model: a/model.onnx
    name: é
    shapes:
      x: 1x8:2x8:4x8
"""


@pytest.fixture
def plan(tmp_path):
    for name in "ab":
        onnx_model(tmp_path / name)

    def make(text, **options):
        (tmp_path / "jobs.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        result = pipeline.batch(
            tmp_path / "jobs.yaml", tmp_path / "out", dry_run=True, engine=False, **options
        )
        assert not result.failed
        return {job.name: {k: v for k, v in job.options.items() if k != "engine"} for job in result.jobs}

    yield make
    assert not (tmp_path / "out").exists()


def test_every_keyword_of_convert_is_an_option():
    keywords = set(inspect.signature(pipeline.convert).parameters) - {"model", "output", "progress"}
    assert OPTIONS.keys() == keywords | OWN.keys()


def test_the_matrix_multiplies_and_the_nearest_setting_wins(plan, tmp_path):
    text = """
    defaults: {timeout: 20m, target: trt10}
    matrix: {precision: [fp32, fp16]}
    jobs:
      - a/model.onnx
      - {model: b/model.onnx, precision: fp16, timeout: 5, inputs: b/inputs.npz}
      - model: b/model.onnx
        name: c
        matrix:
          precision: [fp16]
          target: [rtx, trt8.5]
          shapes: {small: {x: 1x8}, large: {x: [[1, 8], [4, 8], [9, 8]]}}
    """
    common = {"timeout": 1200, "target": "trt10"}
    sizes = {"small": {"x": "1x8"}, "large": {"x": "1x8:4x8:9x8"}}
    assert plan(text) == {
        "a-fp32": common,
        "a-fp16": common | {"precision": "fp16"},
        "b": common | {"precision": "fp16", "timeout": 5, "inputs": str(tmp_path / "b/inputs.npz")},
        **{
            f"c-fp16-{target}-{size}": common | {"precision": "fp16", "target": target, "shapes": sizes[size]}
            for target in ("rtx", "trt8.5")
            for size in sizes
        },
    }
    narrowed = plan(text, precision="fp32", target="rtx")
    assert list(narrowed) == ["a-fp32", "b", "c-fp32-rtx-small", "c-fp32-rtx-large"]
    assert all(x["target"] == "rtx" and "precision" not in x for x in narrowed.values())


def test_forms_can_be_an_axis(plan):
    jobs = plan("jobs: [{model: a/model.onnx, matrix: {forms: [{}, temporal_shift=slices]}}]")
    assert jobs == {"a-no_forms": {}, "a-slices": {"forms": {"temporal_shift": "slices"}}}


def test_calibration_goes_to_the_int8_variant_only(plan):
    jobs = plan("jobs: [{model: a/model.onnx, calibration: a, matrix: {precision: [fp16, int8]}}]")
    assert {name: "calibration" in options for name, options in jobs.items()} == {
        "a-fp16": False,
        "a-int8": True,
    }


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r\n"),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        "---\n# jobs\nformat: 1\n" + PLAIN + "...\n",
        PLAIN.replace("false", "No"),
        PLAIN.replace("false", '"False"'),
        PLAIN.replace("x: 1x8:2x8:4x8", "- x=1X8:2X8:4X8"),
        PLAIN.replace("1x8:2x8:4x8", "[[1, 8], [2, 8], [4, 8]]"),
        "x-common: &common {check: off}\n" + PLAIN.replace("check: false", "<<: *common"),
    ],
)
def test_each_ordinary_form_gives_the_same_plan(plan, text):
    assert plan(text) == {"é": {"check": False, "shapes": {"x": "1x8:2x8:4x8"}}}


def test_yaml_does_not_guess_types(plan):
    jobs = plan(
        "jobs: [{model: a/model.onnx, name: 1.10, shapes: {no: 1:2:4},"
        " score_threshold: 1e-3, keep_fp32: 'a, b'}]"
    )
    assert jobs == {"1.10": {"shapes": {"no": "1:2:4"}, "score_threshold": 0.001, "keep_fp32": ["a", "b"]}}


@pytest.mark.parametrize(
    ("job", "message"),
    [
        ("precison: fp16", r"job 2 \(b/model.onnx\): there is no key precison. Did you mean precision\?"),
        ("keep-fp32: [a]", r"Did you mean keep_fp32\?"),
        ("precision: FP16", r"job 2 .*precision cannot be FP16. Did you mean fp16\?"),
        ("precision: [fp16, fp32]", "put it under matrix"),
        ("precision: ", "precision has no value"),
        ("matrix: {target: [trt85]}", r"job 2 .*matrix: target cannot be trt85. Did you mean trt8.5\?"),
        ("matrix: {target: []}", "target has no values"),
        ("matrix: {target: [rtx, rtx]}", "two values of target give one name"),
        ("matrix: {shapes: {x: 1x8}}", "shapes needs a list of sets"),
        ("matrix: {target: [rtx]}, target: rtx", "both an option and in the job's matrix"),
        ("shapes: {x: 4x8:2x8:1x8}", "x needs a shape such as"),
        ("shapes: 1x8", "name each input"),
        ("inputs: nowhere.npz", "inputs: .*nowhere.npz does not exist"),
        ("rewrites: [nowhere.py:R]", "rewrites: .*nowhere.py does not exist"),
        ("nms_threshold: 2", "job 2 .*nms_threshold"),
        ("timeout: soon", "a time such as 90s"),
        ("memory: 8", "a size such as 8GB"),
        ("calibration: a", "calibration is for INT8"),
        ("keep_accuracy: true", "keep_accuracy is for FP16"),
        ("tune: true", "tune times checked engines"),
        ("forms: slices", "name each lowering"),
        ("forms: {temporal_shift: slice}", "choose from .*temporal_shift=slices"),
        ("matrix: {forms: {temporal_shift: slices}}", "forms needs a list of sets"),
        ("optimization_level: 9", "job 2 .*optimization_level"),
        ("triton: repo", "triton needs an engine"),
        ("name: ../up", "it names a folder"),
        ("name: A", "The name A is needed for the job of"),
        ("name: summary.json", "batch's own files"),
        ("check: true, check: false", "the key check stands twice"),
        ("check: [", "not valid YAML"),
    ],
)
def test_an_error_names_the_job_the_key_and_the_fix(plan, job, message):
    with pytest.raises(BadInputError, match=message):
        plan(f"jobs:\n- a/model.onnx\n- {{model: b/model.onnx, {job} }}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "jobs must be a list"),
        ("jobs:\xa0a\nformat: 1", "not valid YAML.*line 2"),
        ("jobs:\n\t- a", r"line 2, column 1: '\\t- a'"),
        ("- a", "must be a mapping"),
        ("format: 2\njobs: [a]", "its format is 2"),
        ("job: [a]", r"Did you mean jobs\?"),
        ("precision: fp16\njobs: [a]", "Put it under defaults"),
        (
            "jobs: [{name: a}, nowhere]",
            r"(?s)job 1 \(a\): model must be.*job 2 \(nowhere\): .*does not exist",
        ),
        ("jobs: [é]".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_whole(plan, text, message):
    with pytest.raises(BadInputError, match=message):
        plan(text)


def test_a_folder_is_searched_at_any_depth(tmp_path):
    root = tmp_path / "models"
    for name in ("det/infer", "rec/infer", "deep/er/cls", ".hidden/x", "out/old"):
        onnx_model(root / name)
    (root / "deep/er/cls/inputs.npz").unlink()
    (root / "deep/loop").symlink_to(root)
    (root / "pair").mkdir()
    for name in ("a.pdmodel", "a.pdiparams", "b.pdmodel", "orphan.pdiparams"):
        (root / "pair" / name).touch()
    jobs = pipeline.batch(root, root / "out", dry_run=True).jobs
    assert {job.name: job.options.get("inputs") for job in jobs} == {
        "cls": None,
        "det-infer": str(root / "det/infer/inputs.npz"),
        "rec-infer": str(root / "rec/infer/inputs.npz"),
        **dict.fromkeys(["pair-a", "pair-b", "pair-orphan"]),
    }
    assert [job.name for job in jobs if job.error] == ["pair-orphan"]
    with pytest.raises(BadInputError, match="holds no model"):
        pipeline.batch(root / "out", root / "out/old", dry_run=True)


def test_the_example_is_valid(tmp_path):
    shutil.copy(Path(__file__).parents[3] / "examples/jobs.yaml", tmp_path)
    for name in ("pplcnet", "ppyoloe", "ppocr_rec"):
        (tmp_path / "models" / name).mkdir(parents=True)
        for file in ("model.json", "inputs.npz"):
            (tmp_path / "models" / name / file).touch()
    result = pipeline.batch(tmp_path / "jobs.yaml", tmp_path / "out", dry_run=True)
    assert (len(result.jobs), result.failed) == (9, [])
