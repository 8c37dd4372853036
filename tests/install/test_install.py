"""Installs into new environments outside the checkout. That downloads, so it runs only with `-m install`."""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from paddle2trt import pipeline
from tests.support.harness import assert_same

ROOT = Path(__file__).parents[2]
PACKAGES = ("pipeline", "plugins", "rewrites", "tools")

pytestmark = pytest.mark.install


def call(*command, cwd):
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GIT_"))}
    run = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


class Environment:
    def __init__(self, home, *requirements, python=sys.executable):
        self.home = home
        call(python, "-m", "venv", "venv", cwd=home)
        self.python("-m", "pip", "install", "--no-compile", *requirements)

    def python(self, *words):
        return call(self.home / "venv/bin/python", *words, cwd=self.home)

    def paddle2trt(self, *words):
        return json.loads(call(self.home / "venv/bin/paddle2trt", *words, "--json", cwd=self.home))

    def assert_runs(self, folder):
        self.paddle2trt("run", folder, "--inputs", f"{folder}/inputs.npz", "--outputs", "result.npz")
        with np.load(self.home / "result.npz") as got, np.load(self.home / folder / "expected.npz") as wanted:
            assert_same(list(got.values()), list(wanted.values()))
        assert (self.home / folder / "model.engine").stat().st_size

    def assert_converts(self):
        self.python(shutil.copy(ROOT / "examples/make_detector.py", self.home), "detector")
        report = self.paddle2trt(
            "convert", "detector", "-o", "out", "--target", "rtx", "--inputs", "detector/inputs.npz"
        )
        assert [x["agrees"] for x in report["check"]["outputs"]] == [True, True]
        self.assert_runs("out")
        assert self.paddle2trt("compare", "detector", "out")["agrees"]


@pytest.fixture
def home(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path / "venv", ignore_errors=True)  # over a gigabyte, which pytest would keep


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the checkout, so that no build writes into it, or finds what an earlier one left there."""
    skipped = shutil.ignore_patterns("__pycache__", "*.egg-info")
    copy = tmp_path_factory.mktemp("source")
    for name in (*PACKAGES, ".ci", "benchmarks", "docs", "examples", "tests"):
        shutil.copytree(ROOT / name, copy / name, ignore=skipped)
    for file in filter(Path.is_file, ROOT.glob("[!.]*")):
        shutil.copy(file, copy)
    return copy


@pytest.fixture(scope="module")
def dist(source, tmp_path_factory):
    """The sdist, and the wheel, which is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, source, cwd=folder)
    return {path.suffix: path for path in folder.iterdir()}


def test_the_wheel_has_every_file_and_claims_one_name(source, dist):
    """A new package folder must be listed in setup.cfg, or only an editable install has it."""
    files = [path for name in PACKAGES for path in (source / name).rglob("*") if path.is_file()]
    with zipfile.ZipFile(dist[".whl"]) as wheel:
        names = set(wheel.namelist())
    metadata = {name for name in names if ".dist-info/" in name}
    assert names - metadata == {f"paddle2trt/{path.relative_to(source)}" for path in files}
    assert any(name.endswith("/LICENSE") for name in metadata)


def test_the_sdist_has_what_the_readme_uses(dist):
    with tarfile.open(dist[".gz"]) as sdist:
        modes = {member.name.partition("/")[2]: member.mode for member in sdist}
    assert {"LICENSE", ".ci/environment", "docs/api.md", "tests/conftest.py"} <= modes.keys()
    assert modes["examples/first_engine.sh"] & modes["tests/run.sh"] & 0o100


def test_from_the_wheel(home, dist):
    Environment(home, f"{dist['.whl']}[paddle,rtx]").assert_converts()


@pytest.mark.slow
def test_a_folder_builds_and_runs_without_paddle(home, dist, detector):
    pipeline.convert(detector, home / "out", target="rtx", inputs=detector / "inputs.npz", engine=False)
    environment = Environment(home, f"{dist['.whl']}[rtx]")
    assert "paddle is not installed" in environment.paddle2trt("doctor")["cannot_export"]
    assert [x["agrees"] for x in environment.paddle2trt("build", "out")["check"]["outputs"]] == [True, True]
    environment.assert_runs("out")


@pytest.mark.slow
def test_from_the_sdist(home, dist):
    Environment(home, f"{dist['.gz']}[paddle,rtx]").assert_converts()


@pytest.mark.slow
def test_from_a_git_url(home, source):
    repository = shutil.copytree(source, home / "repository")
    shutil.copy(ROOT / ".gitignore", repository)
    for words in ("init", "add --all", "-c user.name=test -c user.email=test@example.invalid commit -m all"):
        call("git", *words.split(), cwd=repository)
    url = repository.as_uri().replace("file://", "git+file://localhost")  # pip 23 insists on a host
    Environment(home, f"paddle2trt[paddle,rtx] @ {url}").assert_converts()


def find_python(version):
    found = shutil.which(f"python{version}")
    if not found or subprocess.run([found, "-V"], capture_output=True, check=False).returncode:
        pytest.skip(f"python{version} is not on the PATH")
    return found


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.10", "3.11", "3.12"])
def test_on_each_python(home, dist, version):
    environment = Environment(home, f"{dist['.whl']}[paddle,rtx]", python=find_python(version))
    assert environment.paddle2trt("doctor")["python"].startswith(f"{version}.")
    environment.assert_converts()


@pytest.mark.slow
def test_with_the_lowest_releases_allowed(home, dist):
    (setup := configparser.ConfigParser()).read(ROOT / "setup.cfg")
    listed = setup["options"]["install_requires"] + setup["options.extras_require"]["paddle"]
    lowest = [f"{name}=={version}.*" for name, version in re.findall(r"(\S+) >=([\d.]+)", listed)]
    assert len(lowest) > 5
    Environment(home, f"{dist['.whl']}[paddle,rtx]", *lowest, python=find_python("3.10")).assert_converts()
