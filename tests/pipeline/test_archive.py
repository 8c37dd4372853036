"""A released .tar in the place of a model's folder."""

import gc
import shutil
import tarfile
import tempfile

import pytest
from PIL import Image

from paddle2trt import pipeline
from paddle2trt.pipeline.source import find_source
from tests.support.programs import randn, save_model, weight

SETTINGS = "Preprocess:\n- {type: Resize, target_size: [8, 12], keep_ratio: false}\n- {type: Permute}"
QUICK = {"target": "rtx", "engine": False}


def save(folder, seed=0):
    feeds = {"image": randn(1, 3, 8, 12)}
    save_model(folder, lambda image: image * weight(randn(3, 1, 1, seed=seed)), feeds, {"image": [2, 3]})
    (folder / "infer_cfg.yml").write_text(SETTINGS)
    (folder / "._model.pdmodel").write_text("what macOS adds")
    return folder


def pack(path, folder, *places):
    path.parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w" if path.suffix == ".tar" else "w:gz") as file:
        for place in places or ["net"]:
            file.add(folder, place)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return save(tmp_path_factory.mktemp("model"))


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    ("name", "place", "label"),
    [("a.tar", "net", "net"), ("a.tar.gz", ".", "a.tar.gz"), ("a.tgz", "output/net", "net")],
)
def test_convert_finds_the_model_and_its_settings(name, place, label, model, tmp_path, temporary):
    report = pipeline.convert(pack(tmp_path / name, model, place), tmp_path / "out", **QUICK)
    assert report.check.agrees
    assert (report.model, list(report.inputs[0].opt)) == (f"{label}/model.json", [1, 3, 8, 12])
    gc.collect()
    assert not list(temporary.iterdir())


def test_inspect_compare_and_refit_take_one(model, tmp_path):
    first, second = pack(tmp_path / "a.tar", model), pack(tmp_path / "b.tar", save(tmp_path / "b", seed=1))
    assert pipeline.inspect(first).ops == pipeline.inspect(model).ops
    folder = pipeline.convert(first, tmp_path / "out", refittable=True, **QUICK).folder
    Image.new("RGB", (20, 20), "orange").save(image := tmp_path / "image.png")
    assert pipeline.compare(first, folder, inputs=image).agrees
    assert pipeline.refit(folder, second).check.agrees
    assert [pipeline.compare(x, folder).agrees for x in (first, second)] == [False, True]


def test_batch_takes_them_from_a_folder_and_from_a_job_file(model, tmp_path):
    pack(tmp_path / "zoo/a.tar.gz", model)
    pack(tmp_path / "zoo/b.tar", model)
    shutil.copytree(model, tmp_path / "zoo/b")
    pack(tmp_path / "zoo/no_model.tar", model / "infer_cfg.yml")
    (tmp_path / "zoo/damaged.tar").write_text("<html>")
    result = pipeline.batch(tmp_path / "zoo", tmp_path / "out", jobs=1, **QUICK)
    assert sorted(job.name for job in result.jobs) == ["a", "b", "b.tar", "damaged"]
    assert [job.name for job in result.failed] == ["damaged"]
    (tmp_path / "jobs.yaml").write_text("format: 1\njobs:\n- model: zoo/a.tar.gz")
    result = pipeline.batch(tmp_path / "jobs.yaml", tmp_path / "out", jobs=1, **QUICK)
    assert ([job.name for job in result.jobs], result.status) == (["a"], "ok")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("a.tar", lambda data: b"<html>Not found</html>"),
        ("a.tar", lambda data: data.rstrip(b"\0")[:-20]),
        ("a.tar", lambda data: data[: data.index(b"net/model.json") + 100]),
        ("a.tgz", lambda data: data[: len(data) // 2]),
        ("a.tgz", lambda data: data[:-8] + bytes(4) + data[-4:]),
    ],
    ids=["no archive", "cut in a file", "cut in a header", "cut stream", "wrong checksum"],
)
def test_a_damaged_one_is_refused(name, damage, model, tmp_path, temporary):
    path = pack(tmp_path / name, model)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(pipeline.BadInputError, match=f"{name} is damaged"):
        find_source(path)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize(
    ("part", "places", "message"),
    [
        ("", ["det", "rec"], "several models: det/model.json, rec/model.json"),
        ("infer_cfg.yml", ["net/infer_cfg.yml"], "a.tar holds no Paddle inference model"),
        ("model.pdiparams", ["net/best.pdparams"], "a.tar holds training weights"),
    ],
)
def test_wrong_contents_are_refused(part, places, message, model, tmp_path, temporary):
    with pytest.raises(pipeline.BadInputError, match=message):
        find_source(pack(tmp_path / "a.tar", model / part, *places))
    assert not list(temporary.iterdir())
