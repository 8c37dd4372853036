"""What each TensorRT release can build. No other module tests a version number."""

from dataclasses import dataclass

OPSET = 17
"""The ONNX opset of every graph: the highest that all targets parse."""

_NMS_PLUGINS = frozenset({"BatchedNMSDynamic_TRT", "BatchedNMS_TRT", "EfficientNMS_TRT"})


@dataclass(frozen=True)
class Target:
    name: str
    module: str
    """The Python module that builds for it."""
    since: tuple[int, int]
    """The first version of that module."""
    plugins: frozenset[str] = frozenset()
    missing_ops: frozenset[str] = frozenset()
    """Standard ONNX ops that it cannot build."""
    strongly_typed: bool = False
    """The graph's types set the precision; the builder has no FP16 or INT8 flag."""
    int64: bool = True
    """Without it, the parser narrows every int64 tensor to int32."""
    moves_bools: bool = True
    """Its layers that gather, slice, join and scatter take bools."""
    reduces_integers: bool = True
    """Without it, the largest or smallest of some integers comes out rounded to FP32."""
    computed_filters: bool = True
    """A convolution's filter may be a tensor that depends on the inputs."""
    counts_in_fusions: bool = True
    """A Range of dynamic length stays right when it is fused with the ops after it."""
    pins_reach_borders: bool = True
    """Without it, a fused region of layers that are pinned to FP32 can still take and give FP16."""
    int8_everywhere: bool = True
    """Without it, a grouped convolution can be wrong in INT8."""
    merges_sums: bool = False
    """Two sums of one shape that are added become one kernel. TensorRT-RTX can fail to build them."""
    cumulative_layer: bool = False
    """Without it, the parser turns CumSum into a loop."""
    builds_without_gpu: bool = False
    explicit_batch_flag: bool = False
    """Networks have an implicit batch unless a flag says otherwise."""
    external_tactics_preview: bool = False
    """cuBLAS and cuDNN stay in use, whatever the tactic sources say, unless a preview feature is set."""
    dynamic_shapes_preview: bool = False
    """Dynamic heights and widths come out wrong, or do not build, unless a preview feature is set."""
    optimization_levels: bool = True
    timing_cache_files: bool = True
    """Its builder times kernels, and can read the timings that an earlier process saved."""
    max_top_k: int = 3840
    capabilities: tuple[tuple[int, int], ...] = ()
    """The compute capabilities on which its engines run, if not on all."""
    caveat: str = ""


TARGETS = {
    target.name: target
    for target in (
        Target(
            "trt8.5",
            "tensorrt",
            (8, 5),
            plugins=_NMS_PLUGINS,
            missing_ops=frozenset({"LayerNormalization"}),
            int64=False,
            moves_bools=False,
            counts_in_fusions=False,
            reduces_integers=False,
            computed_filters=False,
            explicit_batch_flag=True,
            external_tactics_preview=True,
            dynamic_shapes_preview=True,
            pins_reach_borders=False,
            int8_everywhere=False,
            merges_sums=True,
            optimization_levels=False,
            timing_cache_files=False,
        ),
        Target(
            "trt8.6",
            "tensorrt",
            (8, 6),
            plugins=_NMS_PLUGINS,
            int64=False,
            moves_bools=False,
            counts_in_fusions=False,
            explicit_batch_flag=True,
        ),
        Target("trt10", "tensorrt", (10, 0), plugins=_NMS_PLUGINS),
        Target(
            "trt11",
            "tensorrt",
            (11, 0),
            plugins=frozenset({"EfficientNMS_TRT"}),
            strongly_typed=True,
            cumulative_layer=True,
        ),
        Target(
            "rtx",
            "tensorrt_rtx",
            (1, 0),
            missing_ops=frozenset({"NonMaxSuppression", "NonZero", "RoiAlign"}),
            strongly_typed=True,
            cumulative_layer=True,
            builds_without_gpu=True,
            timing_cache_files=False,
            capabilities=((8, 6), (8, 9), (12, 0), (12, 1)),
            caveat="TensorRT-RTX engines run on RTX cards only, from the 30 series on. "
            "For another GPU, pass its --target.",
        ),
    )
}


def target_of(module: str, version: str) -> Target | None:
    """The target that an installed TensorRT builds for, or None if it is older than all of them."""
    release = tuple(int(part) for part in version.split(".")[:2])
    reached = [t for t in TARGETS.values() if t.module == module and t.since <= release]
    return reached[-1] if reached else None
