"""From model.onnx to model.engine. This runs in the TensorRT worker."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from paddle2trt.plugins.targets import Target

from ..errors import BadInputError, NotConvertibleError
from . import pins, timing_cache
from .library import Library, load


@dataclass(frozen=True)
class Request:
    target: Target
    model: Path
    engine: Path
    profile: dict[str, Sequence[tuple[int, ...]]]
    """The smallest, optimal and largest shape of each input."""
    fp16: bool = False
    int8: bool = False
    fp32_tensors: Collection[str] = ()
    """The results of the nodes that must stay in FP32."""
    all_tensors: Collection[str] = ()
    refittable: bool = False
    tactic_sources: Sequence[str] | None = None
    optimization_level: int | None = None
    workspace_mib: int | None = None
    timing_cache: Path | None = None


def build(request: Request) -> None:
    library, target = load(request.target.module), request.target
    trt = library.trt
    library.take_errors()
    builder = trt.Builder(library.logger)
    network, _parser = _parse(library, builder, request)
    config = builder.create_builder_config()
    # TF32 keeps 10 bits of each factor, which is not what FP32 promises.
    config.clear_flag(trt.BuilderFlag.TF32)
    if request.refittable:
        config.set_flag(trt.BuilderFlag.REFIT)
    if not target.strongly_typed:
        if request.int8:
            config.set_flag(trt.BuilderFlag.INT8)
        if request.fp16:
            config.set_flag(trt.BuilderFlag.FP16)
            # Told to obey, TensorRT 8.5 finds no format for an INT8 convolution, even with nothing pinned.
            manner = "PREFER" if request.int8 else "OBEY"
            config.set_flag(getattr(trt.BuilderFlag, f"{manner}_PRECISION_CONSTRAINTS"))
            pinned = pins.keep_in_fp32(trt, network, request.fp32_tensors, request.all_tensors)
            if pinned and not target.pins_reach_borders:
                # The name keeps the Python object alive while TensorRT builds.
                config.algorithm_selector = _selector = pins.region_selector(trt, pinned)
    if request.tactic_sources is not None:
        _choose_tactics(trt, config, request.tactic_sources, target)
    if target.dynamic_shapes_preview and any(
        low[1:] != high[1:] for low, _, high in request.profile.values()
    ):
        config.set_preview_feature(trt.PreviewFeature.FASTER_DYNAMIC_SHAPES_0805, True)
    if request.optimization_level is not None:
        config.builder_optimization_level = request.optimization_level
    if request.workspace_mib is not None:
        config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, request.workspace_mib << 20)
    profile = builder.create_optimization_profile()
    for tensor in map(network.get_input, range(network.num_inputs)):
        if tensor.is_shape_tensor:
            raise NotConvertibleError(
                f"The elements of the input {tensor.name} set a shape, which an engine cannot leave open."
            )
        profile.set_shape(tensor.name, *request.profile[tensor.name])
    config.add_optimization_profile(profile)
    if not target.builds_without_gpu:
        timing_cache.attach(builder, config, request.timing_cache)
    library.take_errors()
    if (plan := builder.build_serialized_network(network, config)) is None:
        raise NotConvertibleError(f"{target.name} cannot build the engine:\n  {library.take_errors()}")
    request.engine.write_bytes(plan)
    if request.timing_cache is not None:
        timing_cache.save(config, request.timing_cache)


def _parse(library: Library, builder: Any, request: Request) -> tuple[Any, Any]:
    """The network, and the parser, which owns its weights."""
    trt, target = library.trt, request.target
    flags = ["EXPLICIT_BATCH"] * target.explicit_batch_flag + ["STRONGLY_TYPED"] * target.strongly_typed
    network = builder.create_network(
        sum(1 << int(getattr(trt.NetworkDefinitionCreationFlag, f)) for f in flags)
    )
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse(request.model.read_bytes()):
        problems = "\n  ".join(str(parser.get_error(n)) for n in range(min(parser.num_errors, 3)))
        raise NotConvertibleError(
            f"{target.name} cannot parse the graph:\n  {problems}\n  {library.take_errors()}"
        )
    return network, parser


def _choose_tactics(trt: Any, config: Any, names: Sequence[str], target: Target) -> None:
    known = {name.lower(): int(source) for name, source in trt.TacticSource.__members__.items()}
    chosen = {name.lower() for name in names}
    if unknown := sorted(chosen - known.keys()):
        raise BadInputError(
            f"{target.name} has no tactic source {unknown[0]}. Choose from {', '.join(known)}."
        )
    config.set_tactic_sources(sum(1 << known[name] for name in chosen))
    if target.external_tactics_preview and not any(name.startswith(("cublas", "cudnn")) for name in chosen):
        config.set_preview_feature(trt.PreviewFeature.DISABLE_EXTERNAL_TACTIC_SOURCES_FOR_CORE_0805, True)
