"""Each page's examples run in order, in a folder where examples/first_engine.sh has run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from paddle2trt import pipeline
from tests.docs.pages import PAGES, ROOT, blocks, is_synopsis

# These install, test or measure the checkout. CI runs the first two kinds around this test.
_FOR_THE_CHECKOUT = re.compile(
    r"(\w+=\S+ )*(source |pip |pytest |\.ci/|tests/|examples/first_engine"
    r"|python (-m )?(tests|benchmarks|docs)\b)"
)


def script(block):
    return [line for line in block.lines if not is_synopsis(line) and not _FOR_THE_CHECKOUT.match(line)]


def runnable(page):
    return [
        block
        for block in blocks(page)
        if not block.needs
        and (block.file or block.language == "python" or (block.language == "sh" and script(block)))
    ]


@pytest.fixture(scope="module")
def first_engine(detector, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    shutil.copytree(detector, out / "detector")
    pipeline.convert(out / "detector", out / "engine", inputs=out / "detector/inputs.npz")
    return out


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)))
def test_the_examples_run(page, first_engine, harness, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("page"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    shutil.copytree(first_engine, "out")
    shutil.copytree(ROOT / "examples", "examples")
    names = {}
    for block in runnable(page):
        if block.file:
            Path(block.file).write_text(block.text)
        elif block.language == "python":
            exec(compile(block.text, block.place, "exec"), names)
        else:
            command = ["bash", "-exo", "pipefail", "-c", "\n".join(script(block))]
            run = subprocess.run(command, capture_output=True, text=True, check=False)
            assert run.returncode == 0, f"{block.place}\n{run.stdout}{run.stderr}"
    for name, test in names.items():
        if name.startswith("test_"):
            test(harness)
