import shutil

import numpy as np
import pytest

from paddle2trt.tools.cli import main
from tests.input.models import FEEDS, contents, save_net


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    """The network in both formats, its sample, and a converted folder. Tests must not change them."""
    folder = tmp_path_factory.mktemp("originals")
    save_net(folder / "pir")
    save_net(folder / "legacy", legacy=True)
    np.savez(folder / "inputs.npz", **FEEDS)
    words = ["convert", folder / "pir", "-o", folder / "result", "--inputs", folder / "inputs.npz"]
    assert main([*map(str, words), "--target", "rtx"]) == 0
    return folder


@pytest.fixture
def pir(originals, tmp_path):
    return shutil.copytree(originals / "pir", tmp_path / "pir")


@pytest.fixture
def legacy(originals, tmp_path):
    return shutil.copytree(originals / "legacy", tmp_path / "legacy")


@pytest.fixture
def result(originals, tmp_path):
    return shutil.copytree(originals / "result", tmp_path / "result")


@pytest.fixture
def refused(result, capfd):
    """Runs a command that must fail cleanly, and gives its message. `convert` aims at an earlier result."""

    def call(*words, status=2):
        words += ("-o", result, "--no-engine") if words[0] == "convert" and "-o" not in words else ()
        before = contents(result)
        capfd.readouterr()
        found = main([*map(str, words)])
        out, err = capfd.readouterr()
        assert (found, out) == (status, ""), err
        progress, _, message = f"\n{err}".partition("\nerror: ")
        assert all(line.endswith(" ...") for line in progress.splitlines()[1:]), err
        assert message
        assert not any(part in message for part in ("Traceback", "Unexpected", "\nerror: ")), message
        assert contents(result) == before
        return message

    return call
