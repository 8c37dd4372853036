"""What each row of the engine benchmark compares, as converted folders. Making them needs Paddle."""

import filecmp
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx_graphsurgeon as gs

from paddle2trt import pipeline
from paddle2trt.pipeline import folder as files
from paddle2trt.pipeline.arrays import read_arrays
from paddle2trt.pipeline.onnx_files import read_graph, write_graph
from paddle2trt.rewrites import Builder, Op, Rewrite, Value
from tests.support.programs import save_model

DETECTOR, SMALL, VIDEO = "ppyoloe_plus_s_pir", "picodet_s_pir", "tsm_r50_pir"
STOCK_MODELS = (
    ("ernie", "ERNIE 3.0 nano", "ernie3_nano_legacy"),
    ("resnet", "ResNet-50 vd", "resnet50_vd_legacy"),
    ("vit", "ViT", "vit_pir"),
)


def variants_in(home: Path) -> list[Path]:
    return sorted(home.glob("[0-9] *"))


def name_of(variant: Path) -> str:
    return variant.name.partition(" ")[2]


class Row:
    """Adds variants to one row's folder. The first is the baseline."""

    def __init__(self, home: Path, models: Path, target: str) -> None:
        self.home, self.models, self.target = home, models, target

    def add(self, name: str, model: Path, feeds: dict[str, np.ndarray], **options: Any) -> Path:
        folder = self.home / f"{len(variants_in(self.home))} {name}"
        shapes = {name: x.shape for name, x in feeds.items()}
        with suppress(pipeline.MismatchError):  # the engine's own check goes into the table
            pipeline.convert(
                model, folder, target=self.target, inputs=feeds, shapes=shapes, engine=False, **options
            )
        return folder

    def first_sample(self, model: str) -> tuple[Path, dict[str, np.ndarray]]:
        feeds = read_arrays(self.models / model / "inputs.npz")
        return self.models / model, {name: x[:1] for name, x in feeds.items()}


def nms_alone(row: Row, batch: int) -> None:
    """The detector's own NMS, on its real boxes and scores."""
    import paddle

    detector, before, model = row.models / DETECTOR, row.home / "before", row.home / "model"
    images = read_arrays(detector / "inputs.npz")
    pipeline.convert(detector, before, inputs=images, nms="none", engine=False, check=False)
    boxes, scores = (x.take(range(batch), 0, mode="wrap") for x in pipeline.run(before, images).outputs)
    pipeline.convert(detector, before, inputs=images, engine=False, check=False)
    attrs = next(n.attrs for n in read_graph(before / files.EXPORTED).nodes if n.op == "multiclass_nms3")
    limits = [attrs[name] for name in ("score_threshold", "nms_top_k", "keep_top_k", "nms_threshold")]
    rest = bool(attrs["normalized"]), attrs["nms_eta"], attrs["background_label"]
    feeds = {"boxes": boxes, "scores": scores}
    save_model(
        model,
        lambda boxes, scores: paddle._C_ops.multiclass_nms3(boxes, scores, None, *limits, *rest)[::2],
        feeds,
    )
    for name, nms in (("BatchedNMSDynamic_TRT alone", "batched"), ("EfficientNMS_TRT alone", "efficient")):
        folder = row.add(name, model, feeds, nms=nms)
        graph = read_graph(folder / files.MODEL)
        graph.outputs = list(next(node for node in graph.nodes if node.domain).outputs)
        _as_baseline(folder, graph.cleanup())
    row.add("--nms auto", model, feeds)
    row.add("--nms native", model, feeds, nms="native")
    row.add(
        "--nms native --form native_nms=sorted", model, feeds, nms="native", forms={"native_nms": "sorted"}
    )
    for scratch in (before, model):
        shutil.rmtree(scratch)


def detector(row: Row, kept: Sequence[str] = ()) -> None:
    for nms in ("none", "auto", "native"):
        row.add(f"--nms {nms}", *row.first_sample(DETECTOR), precision="fp16", nms=nms, keep_fp32=kept)


def accurate_detector(row: Row) -> None:
    """Every variant keeps in FP32 what --keep-accuracy chooses on all of the corpus's images."""
    model, scratch = row.models / DETECTOR, row.home / "search"
    options = {"target": row.target, "precision": "fp16", "keep_accuracy": True, "engine": False}
    kept = pipeline.convert(model, scratch, inputs=model / "inputs.npz", **options).options.keep_fp32
    shutil.rmtree(scratch)
    detector(row, kept)


def _padded_shift(b: Builder, op: Op) -> Value:
    (x,), frames = op.inputs, op.attrs["seg_num"]
    padded = b.op("Pad", x.reshape(-1, frames, *x.dims[1:]), b.vector([0, 1, 0, 0, 0] * 2))
    first, second = (int(b.fixed(x, 1, "the channels") * n * op.attrs["shift_ratio"]) for n in (1, 2))
    cuts = [(0, 0, first), (2, first, second), (1, second, x.dim(1))]
    parts = [b.op("Slice", padded, *map(b.vector, ([t, c], [t + frames, end], [1, 2]))) for t, c, end in cuts]
    return b.concat(parts, 2).reshape(*x.dims)


def video(row: Row) -> None:
    add = partial(row.add, model=row.models / VIDEO, feeds=row.first_sample(VIDEO)[1], precision="fp16")
    add(
        "pad, three slices, concat",
        rewrites=[Rewrite("padded", ("paddle::temporal_shift",), _padded_shift, "")],
    )
    add("default")
    add("--form temporal_shift=slices", forms={"temporal_shift": "slices"})


def against_stock(row: Row, model: str) -> None:
    folder = row.add("stock paddle2onnx", *row.first_sample(model), precision="fp16")
    subprocess.run(stock_command(row.models / model, folder / files.MODEL), check=True, capture_output=True)
    _as_baseline(folder, gs.import_onnx(onnx.load(folder / files.MODEL)))
    add = partial(row.add, model=row.models / model, feeds=row.first_sample(model)[1], precision="fp16")
    default = add("paddle2trt")
    other = add("--form patch_embedding=convolution", forms={"patch_embedding": "convolution"})
    if filecmp.cmp(default / files.MODEL, other / files.MODEL, shallow=False):
        shutil.rmtree(other)


def stock_command(model: Path, output: Path) -> list[str]:
    program = next(p.name for p in model.glob("model.*") if p.suffix in (".json", ".pdmodel"))
    return [
        str(Path(sys.executable).with_name("paddle2onnx")),
        *("--model_dir", str(model), "--model_filename", program, "--params_filename", "model.pdiparams"),
        *("--save_file", str(output), "--opset_version", "16", "--optimize_tool", "None"),
    ]


def _as_baseline(folder: Path, graph: gs.Graph) -> None:
    """Another's graph in our folder. It is built with no precision constraints, and is not checked."""
    write_graph(graph, folder / files.MODEL)
    report = pipeline.Report.load(folder)
    report.fp32_nodes, report.reference, report.check, report.status = [], None, None, "ok"
    report.save(folder)


class Work(NamedTuple):
    title: str
    fill: Callable[[Row], object]
    from_python: bool = False
    """A whole call from Python is timed too."""


ROWS = {
    "detector": Work("PP-YOLOE+ s, FP16", detector, from_python=True),
    "accurate": Work("PP-YOLOE+ s, FP16 with --keep-accuracy", accurate_detector),
    "video": Work("TSM-R50, FP16", video),
    "nms1": Work("NMS alone, batch 1", partial(nms_alone, batch=1)),
    "nms8": Work("NMS alone, batch 8", partial(nms_alone, batch=8)),
    "small": Work("PicoDet-S, FP32", lambda row: row.add("default", *row.first_sample(SMALL)), True),
    **{key: Work(f"{title}, FP16", partial(against_stock, model=name)) for key, title, name in STOCK_MODELS},
}
