"""The versions of the libraries that a result depends on."""

from importlib import metadata

PACKAGES = (
    "paddle2trt",
    "paddlepaddle",
    "paddlepaddle-gpu",
    "paddle2onnx",
    "onnx",
    "onnx-graphsurgeon",
    "onnxruntime",
    "polygraphy",
    "numpy",
    "tensorrt",
    "tensorrt-cu11",
    "tensorrt-cu12",
    "tensorrt-cu13",
    "tensorrt-rtx",
)


def installed_versions() -> dict[str, str]:
    return {name: found.version for name in PACKAGES for found in metadata.distributions(name=name)}
