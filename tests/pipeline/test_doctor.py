import json
import os
import subprocess
import sys


def test_a_tensorrt_that_does_not_load_is_a_finding(tmp_path):
    (tmp_path / "tensorrt_rtx.py").write_text("raise ImportError('libtensorrt_rtx.so.1: file too short')")
    paths = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    done = subprocess.run(
        [sys.executable, "-m", "paddle2trt.tools", "doctor", "--json"],
        capture_output=True,
        check=True,
        env=os.environ | {"PYTHONPATH": paths},
    )
    assert "file too short" in json.loads(done.stdout)["cannot_build"]["rtx"]
