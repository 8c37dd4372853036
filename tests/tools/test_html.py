import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from paddle2trt import pipeline
from paddle2trt.tools.cli import main
from tests.pipeline.comparison.planting import editing, op_type, plant

HOSTILE = "<img src=x onerror=\"document.title='ran'\">&</svg><script>document.title='ran'</script>"


@pytest.fixture(scope="module")
def page(detector, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    pipeline.convert(detector, folder, inputs=detector / "inputs.npz", engine=False)
    old = plant(folder / "model.onnx", "softplus.0/*Softplus*", op_type("Relu")).output[0]
    for file in ("exported.onnx", "model.onnx"):
        with editing(folder / file) as graph:
            for x in graph.value_info:
                x.name = x.name.replace(old, HOSTILE)
            for names in (names for node in graph.node for names in (node.input, node.output)):
                names[:] = [HOSTILE if name == old else name for name in names]
    assert main(["compare", str(detector), str(folder), "--locate", "--html", str(folder / "page.html")]) == 1
    return folder / "page.html"


def test_it_has_every_view_and_needs_no_other_file(page):
    text = page.read_text()
    for words in ("DIFFERS", "Around softplus.0", "Error by layer", "Detections", "What the rewrites said"):
        assert words in text
    assert {link.partition(":")[0] for link in re.findall(r'(?:href|src)="([^"]*)"', text)} == {"data"}


def test_names_are_escaped(page):
    text = page.read_text()
    assert "&lt;script&gt;" in text
    assert "<script" not in text and "<img" not in text


def test_in_chromium(page, tmp_path):
    if (browser := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("chromium is not on the PATH")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=1200,2000",
    ]
    files = [f"--user-data-dir={tmp_path / 'profile'}", f"--screenshot={tmp_path / 'page.png'}"]
    command = [browser, *options, *files, "--dump-dom", page.as_uri()]
    document = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert "<title>paddle2trt compare" in document
    assert (document.count("<svg"), document.count("<script"), document.count("<img")) == (5, 0, 0)
    pixels = np.asarray(Image.open(tmp_path / "page.png").convert("RGB"))
    for part, colour in {
        "culprit": (255, 235, 233),
        "Paddle's boxes": (45, 164, 78),
        "ours": (229, 25, 125),
    }.items():
        assert (pixels == colour).all(axis=2).sum() > 200, part
