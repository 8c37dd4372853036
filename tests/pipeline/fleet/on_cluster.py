"""Batch on a real Ray cluster. test_ray.py runs this file in a network namespace.

The head claims a GPU, and the other node has only a CPU. Neither sees the models, the cache or the results.
"""

import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest

from paddle2trt import pipeline
from tests.support.fleet import (
    contents,
    job_file,
    onnx_model,
    rewrite_that,
    run_batch,
    start_batch,
    wait_until,
)
from tests.support.programs import paddle_module, randn, save_model, weight

_WITNESS = """
import os, sys
def note(event, args):
    if event == "open" and args[1] == "w" and str(args[0]).endswith(("exported.onnx", "model.engine")):
        with open(os.environ["WITNESS"], "a") as file:
            print(os.path.basename(args[0]), file=file)
sys.addaudithook(note)
if "--mode=specific-server" in sys.orig_argv and os.path.exists(doom := os.path.expanduser("~/doom")):
    os.remove(doom)
    os._exit(1)
"""
_NODES = """
import json, os, signal
from ray.cluster_utils import Cluster
cluster, pids = Cluster(enable_token_auth=False), {}
head = {"num_gpus": 1, "resources": {"accelerator_type:A10": 1}, "include_dashboard": False}
head["ray_client_server_port"] = 10001
for name, options in (("head", head), ("worker", {})):
    os.environ["WITNESS"] = os.path.abspath(name)
    node = cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", **options)
    pids[name] = [x.process.pid for listed in node.all_processes.values() for x in listed]
with open("nodes.json", "w") as file:
    json.dump({"address": cluster.address, "pids": pids}, file)
signal.pause()
"""


class Cluster:
    def __init__(self, root):
        self.root, self.private, nodes = root, root / "private", root / "nodes.json"
        self.private.mkdir()
        (root / "sitecustomize.py").write_text(_WITNESS)
        # Without this file the head asks the clouds' metadata services where it is, even with statistics off.
        (root / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment = os.environ | {
            "HOME": str(root),
            "RAY_TMPDIR": str(root),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else it finds its address by a route to public DNS
            "RAY_AUTH_MODE": "disabled",
            "RAY_health_check_period_ms": "500",
            # The head forks a server for each ray:// client, and the fork handlers of gRPC kill some of them.
            "GRPC_ENABLE_FORK_SUPPORT": "0",
        }
        path = os.pathsep.join([str(root), *filter(None, [os.environ.get("PYTHONPATH")])])
        hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none private && exec "$@"', "sh"]
        self.host = psutil.Popen(
            [*hidden, sys.executable, "-c", _NODES], env=self.environment | {"PYTHONPATH": path}, cwd=root
        )
        wait_until(lambda: self.host.poll() is not None or (nodes.exists() and nodes.read_text()))
        self.address, self.pids = json.loads(nodes.read_text()).values()

    def kill(self, pids):
        parents = [psutil.Process(pid) for pid in pids]
        for process in [*parents, *(child for x in parents for child in x.children(recursive=True))]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def written_on(self, name):
        return set((self.root / name).read_text().split())


@pytest.fixture(scope="module")
def cluster():
    assert [name for name, card in psutil.net_if_stats().items() if card.isup] == ["lo"]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root:  # a short path, for Ray's sockets
        made = Cluster(Path(root))
        yield made
        made.kill([made.host.pid])


def test_stages_go_to_their_kind_of_node_and_give_what_one_machine_gives(cluster):
    def build(x):
        return paddle_module().nn.functional.gelu(x @ weight(randn(8, 4)))

    home = cluster.private / "placed"
    model = save_model(home / "net", build, {"x": randn(2, 8)}, {"x": [0]})
    np.savez(home / "in.npz", x=randn(2, 8))
    (home / "broken.onnx").write_text("not a model")
    jobs = [
        {"model": "net", "inputs": "in.npz", "gpu": "A10"},
        {"model": "net", "name": "elsewhere", "gpu": "H100"},
        {"model": "broken.onnx"},
        {
            "model": "net",
            "name": "crash",
            "rewrites": [rewrite_that(home, "crash", "print('last words', flush=True); os.abort()")],
        },
    ]
    words = [
        job_file(home, defaults={"target": "rtx"}, jobs=jobs),
        "-o",
        home / "out",
        "--ray",
        cluster.address,
    ]
    run = run_batch(*words, "--node-wait", 1, "--json", env=cluster.environment)
    net, elsewhere, broken, crash = pipeline.BatchResult.model_validate_json(run.stdout).jobs
    assert (run.returncode, net.error, net.agrees) == (3, None, True)
    assert "No Ray node had the GPU H100" in elsewhere.error
    assert "The cluster's GPUs: A10" in elsewhere.error
    assert f"Cannot read {home / 'broken.onnx'}" in broken.error
    assert crash.cause == "crash"
    assert "last words" in (home / "out/crash.log").read_text()
    assert (cluster.written_on("worker"), cluster.written_on("head")) == ({"exported.onnx"}, {"model.engine"})
    alone = pipeline.convert(model, home / "alone", target="rtx", inputs=home / "in.npz")
    assert contents(home / "out/net") == contents(alone.folder)


def test_from_outside_the_cluster(cluster):
    """The first server that the head starts for this client dies, as some do by themselves."""
    (doom := cluster.root / "doom").touch()
    model = onnx_model(cluster.private / "outside/m")
    words = [model.parent, "-o", cluster.private / "outside/out", "--ray", "ray://127.0.0.1:10001", "--json"]
    run = run_batch(*words, "--target", "rtx", "--no-engine", env=cluster.environment)
    assert run.returncode == 0, run.stderr
    assert not doom.exists()
    assert pipeline.BatchResult.model_validate_json(run.stdout).jobs[0].agrees


def test_killing_a_node_in_mid_run_loses_no_job(cluster):
    home, busy = cluster.private / "killed", cluster.root / "busy"
    jobs = [{"model": str(onnx_model(home / f"m{n}", n))} for n in range(4)]
    stall = (
        f"if os.environ['WITNESS'].endswith('worker'): pathlib.Path({str(busy)!r}).touch(); time.sleep(600)"
    )
    jobs[1]["rewrites"] = [rewrite_that(home, "stall", stall)]
    words = [
        job_file(home, jobs=jobs),
        "-o",
        home / "out",
        "--ray",
        cluster.address,
        "--target",
        "rtx",
        "--json",
    ]
    run = start_batch(*words, env=cluster.environment)
    wait_until(busy.exists)
    cluster.kill(cluster.pids["worker"])
    output, errors = run.communicate(timeout=300)
    assert run.returncode == 0, errors
    assert [job.agrees for job in pipeline.BatchResult.model_validate_json(output).jobs] == [True] * 4
    assert len(list(home.glob("out/*/model.engine"))) == 4
