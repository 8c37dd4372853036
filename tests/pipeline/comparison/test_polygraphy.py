import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from polygraphy.backend.onnxrt import OnnxrtRunner, SessionFromOnnx
from polygraphy.comparator import Comparator, IterationResult

from paddle2trt import pipeline
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.pipeline.comparison.runners import DetectionCompareFunc, PaddleRunner
from tests.pipeline.comparison.models import FEEDS
from tests.pipeline.comparison.planting import attribute, copy_of, plant


def polygraphy_run(folder, *options):
    command = [
        Path(sys.executable).with_name("polygraphy"),
        "run",
        folder / "model.onnx",
        "--onnxrt",
        *options,
    ]
    done = subprocess.run([sys.executable, *command, "--atol", "1e-3"], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode


def test_the_paddle_runner_beside_polygraphys_own(classifier, converted_classifier):
    runners = [
        PaddleRunner(classifier),
        OnnxrtRunner(SessionFromOnnx(str(converted_classifier / "model.onnx"))),
    ]
    results = Comparator.run(runners, data_loader=[FEEDS])
    assert Comparator.compare_accuracy(results)
    assert Comparator.compare_accuracy(results, compare_func=DetectionCompareFunc())


def test_detections_as_sets(detector):
    results = Comparator.run([PaddleRunner(detector)], data_loader=[read_arrays(detector / "inputs.npz")])
    rows, counts = results["paddle"][0].values()
    reordered = np.vstack([image[::-1] for image in np.split(rows, np.cumsum(counts)[:-1])])
    for name, other in (("reordered", reordered), ("moved", reordered + np.float32([0, 0, 1, 0, 0, 0]))):
        results.append((name, [IterationResult(dict(zip(results["paddle"][0].keys(), (other, counts))))]))
    function = DetectionCompareFunc(score_threshold=0.3, keep_top_k=50)
    assert not Comparator.compare_accuracy(results, comparisons=[(0, 1)])
    assert Comparator.compare_accuracy(results, comparisons=[(0, 1)], compare_func=function)
    assert not Comparator.compare_accuracy(results, comparisons=[(0, 2)], compare_func=function)


@pytest.mark.parametrize("kind", ["classifier", "detector"])
def test_files_go_both_ways(request, tmp_path, kind):
    model, folder = request.getfixturevalue(kind), request.getfixturevalue(f"converted_{kind}")
    inputs, ours, theirs = tmp_path / "in.json", tmp_path / "ours.json", tmp_path / "theirs.json"
    pipeline.compare(model, folder, save_inputs=inputs, save_outputs=ours)
    assert (
        polygraphy_run(folder, "--load-inputs", inputs, "--load-outputs", ours, "--save-outputs", theirs) == 0
    )
    for saved in (ours, theirs):
        result = pipeline.compare(model, folder, inputs=inputs, load_outputs=saved)
        assert (result.agrees, result.reference) == (True, f"the outputs in {saved.name}")


def test_polygraphy_fails_on_the_reproducer(classifier, converted_classifier, tmp_path):
    plant(
        (folder := copy_of(converted_classifier, tmp_path)) / "model.onnx",
        "leaky_relu.0/*",
        attribute(alpha=0.9),
    )
    home = pipeline.compare(classifier, folder, locate=True).culprit.reproducer.parent
    options = "--load-inputs", home / "inputs.json", "--load-outputs", home / "expected.json"
    assert polygraphy_run(home, *options) == 1
    plant(home / "model.onnx", "leaky_relu.0/*", attribute(alpha=0.1))
    assert polygraphy_run(home, *options) == 0


@pytest.mark.parametrize("option", ["inputs", "load_outputs"])
@pytest.mark.parametrize("text", ["{", "[1]"])
def test_a_file_that_is_not_polygraphys(classifier, converted_classifier, tmp_path, option, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(pipeline.BadInputError, match=r"a\.json"):
        pipeline.compare(classifier, converted_classifier, **{option: tmp_path / "a.json"})
