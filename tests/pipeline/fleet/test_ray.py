import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from paddle2trt import pipeline
from tests.support.fleet import onnx_fleet, unshare

pytestmark = pytest.mark.skipif(find_spec("ray") is None, reason="the ray extra is not installed")


def test_on_a_cluster_of_two_nodes(tmp_path):
    """Runs on_cluster.py with no network but loopback. All that it starts ends with its PID namespace."""
    command = unshare("--net", "--pid", "--fork", "--kill-child", "--mount-proc")
    (resolver := tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    script = 'ip link set lo up && mount --bind "$0" /etc/resolv.conf && "$@"'
    tests = [sys.executable, "-m", "pytest", "-x", Path(__file__).with_name("on_cluster.py")]
    run = subprocess.run(
        [*command, "sh", "-c", script, resolver, *tests],
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "skipped" not in run.stdout


def test_a_wrong_address_is_refused_at_once(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{closed.getsockname()[1]}", "no-port"):
            with pytest.raises(pipeline.BadInputError, match=f"Cannot join Ray at {address}"):
                pipeline.batch(onnx_fleet(tmp_path / "models", 1), tmp_path / "out", ray=address)
