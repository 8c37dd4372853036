"""How large an input may be. Each limit is far above real models, and docs/troubleshooting.md states it."""

from pathlib import Path

from .errors import NotConvertibleError

PROGRAM_BYTES = 64_000_000
OPS = 100_000
NESTING = 16
"""Of loops and branches."""
WEIGHT_BYTES = 2_000_000_000
"""An ONNX file holds 2 GiB. The rest is room for the graph."""
CONSTANT_BYTES = 1_000_000_000
"""What the ops that read no input may add to the weights."""
UNPACKED_BYTES = 4_000_000_000
ARCHIVE_MEMBERS = 10_000
YAML_BYTES = 1_000_000
YAML_VALUES = 200_000
"""An alias counts as all that it stands for."""
INPUT_ELEMENTS = 2**31 - 1
"""TensorRT 8 takes no larger tensor."""


def spell_bytes(count: int) -> str:
    return f"{count / 1e9:.3g} GB" if count >= 1e9 else f"{count / 1e6:.3g} MB"


def require_weights_fit(model: Path, size: int) -> None:
    if size > WEIGHT_BYTES:
        raise NotConvertibleError(
            f"{model} has too many bytes of weights: the limit for weights is {spell_bytes(WEIGHT_BYTES)}. "
            "Export the model in FP16, or in parts."
        )
