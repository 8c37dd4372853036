"""Every rewrite. Where several look at the same op, the first that takes it wins."""

from .control.arrays import ARRAY_REWRITES
from .control.branches import IF, SELECT_INPUT
from .control.loops import WHILE
from .core.rewrite import Rewrite
from .general.conv_folding import FOLD_BATCH_NORM, FOLD_BIAS
from .general.foreign import FOREIGN_OPS
from .general.types import TYPE_REWRITES
from .nms.generate_proposals import GENERATE_PROPOSALS
from .nms.matrix_nms import MATRIX_NMS
from .nms.multiclass_nms import MULTICLASS_NMS
from .ops.affine_channel import AFFINE_CHANNEL
from .ops.anchor_generator import ANCHOR_GENERATOR
from .ops.box_coder import BOX_CODER
from .ops.deformable_conv import DEFORMABLE_CONV
from .ops.distribute_fpn_proposals import DISTRIBUTE_FPN_PROPOSALS
from .ops.flatten import FLATTEN
from .ops.full_batch_size_like import FULL_BATCH_SIZE_LIKE
from .ops.gather import GATHER
from .ops.gelu import GELU
from .ops.interpolate import INTERPOLATE
from .ops.normalization import GROUP_NORM, LAYER_NORM
from .ops.pad import PAD
from .ops.pooling import POOLING
from .ops.prelu import PRELU
from .ops.prior_box import PRIOR_BOX
from .ops.quantize_linear import DEQUANTIZE_LINEAR, QUANTIZE_LINEAR
from .ops.roi_align import ROI_ALIGN
from .ops.scale import SCALE
from .ops.set_value import SET_VALUE
from .ops.share_data import SHARE_DATA
from .ops.shuffle_channel import SHUFFLE_CHANNEL
from .ops.strided_slice import STRIDED_SLICE
from .ops.temporal_shift import TEMPORAL_SHIFT
from .ops.topk import TOPK
from .ops.yolo_box import YOLO_BOX
from .padding.readers import FOLLOW_PADDING

REWRITES: tuple[Rewrite, ...] = (
    # Control flow
    WHILE,
    IF,
    SELECT_INPUT,
    *ARRAY_REWRITES,
    # Paddle's ops
    AFFINE_CHANNEL,
    ANCHOR_GENERATOR,
    BOX_CODER,
    DEFORMABLE_CONV,
    DEQUANTIZE_LINEAR,
    DISTRIBUTE_FPN_PROPOSALS,
    FLATTEN,
    FULL_BATCH_SIZE_LIKE,
    GATHER,
    GELU,
    GENERATE_PROPOSALS,
    GROUP_NORM,
    INTERPOLATE,
    LAYER_NORM,
    MATRIX_NMS,
    MULTICLASS_NMS,
    PAD,
    POOLING,
    PRELU,
    PRIOR_BOX,
    QUANTIZE_LINEAR,
    ROI_ALIGN,
    SCALE,
    SET_VALUE,
    SHARE_DATA,
    SHUFFLE_CHANNEL,
    STRIDED_SLICE,
    TEMPORAL_SHIFT,
    TOPK,
    YOLO_BOX,
    # Standard ops
    FOREIGN_OPS,
    FOLLOW_PADDING,
    *TYPE_REWRITES,
    FOLD_BATCH_NORM,
    FOLD_BIAS,
)
