"""Every rewrite. Where several look at the same op, the first that takes it wins."""

from .core.rewrite import Rewrite
from .general.conv_folding import FOLD_BATCH_NORM, FOLD_BIAS
from .nms.multiclass_nms import MULTICLASS_NMS
from .ops.affine_channel import AFFINE_CHANNEL
from .ops.anchor_generator import ANCHOR_GENERATOR
from .ops.flatten import FLATTEN
from .ops.full_batch_size_like import FULL_BATCH_SIZE_LIKE
from .ops.prelu import PRELU
from .ops.set_value import SET_VALUE
from .ops.share_data import SHARE_DATA
from .ops.shuffle_channel import SHUFFLE_CHANNEL
from .ops.strided_slice import STRIDED_SLICE
from .ops.temporal_shift import TEMPORAL_SHIFT

REWRITES: tuple[Rewrite, ...] = (
    AFFINE_CHANNEL,
    ANCHOR_GENERATOR,
    FLATTEN,
    FULL_BATCH_SIZE_LIKE,
    MULTICLASS_NMS,
    PRELU,
    SET_VALUE,
    SHARE_DATA,
    SHUFFLE_CHANNEL,
    STRIDED_SLICE,
    TEMPORAL_SHIFT,
    FOLD_BATCH_NORM,
    FOLD_BIAS,
)
