"""Taking turns on GPUs. The list of cards is made up. The builds are real: TensorRT-RTX needs none."""

from collections import Counter

from paddle2trt import pipeline
from paddle2trt.pipeline.fleet import local
from tests.support.fleet import job_file, onnx_model


def test_cpu_stages_overlap_and_each_gpu_builds_one_engine_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(local, "find_gpus", lambda: {"7": "NVIDIA A100-SXM4-40GB", "8": "NVIDIA A10"})
    kinds = {"A10-0": "A10", "A100-1": "A100", "A10-2": "A10", "A100-3": "A100", "H100-4": "H100"}
    jobs = [
        {"name": name, "gpu": gpu, "model": str(onnx_model(tmp_path / name, seed))}
        for seed, (name, gpu) in enumerate(kinds.items())
    ]
    now, most = {}, Counter()

    def watch(update):
        nonlocal most
        now[update.job] = update.stage and (kinds[update.job] if update.stage == "build" else "cpu")
        most |= Counter(filter(None, list(now.values())))

    result = pipeline.batch(
        job_file(tmp_path, jobs=jobs), tmp_path / "out", jobs=2, target="rtx", progress=watch
    )
    assert most == {"cpu": 2, "A10": 1, "A100": 1}
    assert sorted(path.parent.name for path in tmp_path.glob("out/*/model.engine")) == sorted(kinds)[:4]
    assert [job.error for job in result.failed] == [
        "It asks for the GPU H100, and this machine has NVIDIA A100-SXM4-40GB, NVIDIA A10. Use --ray."
    ]
