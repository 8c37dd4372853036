"""The convolution that cuts an image into patches, as a transformer's first layer does.

Conv(x, W, stride = kernel)    →    x as one row for each patch, times W as a matrix

TensorRT 8.5 runs such a convolution on very few thread blocks.
"""

from ..core.builder import Builder
from ..core.dims import static
from ..core.rewrite import Rewrite
from ..core.value import Op, Value
from .convs import pads, with_bias

_MOST_CHANNELS, _SMALLEST_WINDOW = 4, 64


def as_product(b: Builder, op: Op) -> Value | None:
    x, weight, *bias = op.inputs
    if b.settings.form("patch_embedding") != "product" or weight.const is None or weight.ndim != 4:
        return None
    filters, channels, high, wide = weight.const.shape
    if not _cuts_patches(op, [high, wide]) or (image := static(x.shape[2:])) is None:
        return None
    if channels > _MOST_CHANNELS or high * wide < _SMALLEST_WINDOW:
        return None
    rows, columns = image[0] // high, image[1] // wide
    grid = x[:, :, : rows * high, : columns * wide].reshape(0, channels, rows, high, columns, wide)
    patches = grid.transpose(0, 2, 4, 1, 3, 5).reshape(0, rows * columns, channels * high * wide)
    result = with_bias(patches @ weight.reshape(0, -1).transpose(1, 0), bias, axis=2)
    return result.transpose(0, 2, 1).reshape(0, filters, rows, columns)


def _cuts_patches(conv: Op, window: list[int]) -> bool:
    return (
        list(conv.attrs.get("strides", ())) == window
        and conv.attrs.get("group", 1) == 1
        and set(conv.attrs.get("dilations", ())) <= {1}
        and not pads(conv)
    )


PATCH_EMBEDDING = Rewrite("patch_embedding", ("Conv",), as_product, "a matrix product")
