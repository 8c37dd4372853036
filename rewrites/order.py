"""Every rewrite. Where several look at the same op, the first that takes it wins."""

from .control.arrays import ARRAY_REWRITES
from .control.branches import IF, SELECT_INPUT
from .control.loops import WHILE
from .core.rewrite import Rewrite
from .general.computed_filters import COMPUTED_FILTERS
from .general.conv_folding import FOLD_BATCH_NORM, FOLD_CHANNEL_ARITHMETIC, FOLD_INTO_NEXT_CONV
from .general.einsum import EINSUM
from .general.expectations import EXPECTATIONS
from .general.foreign import FOREIGN_OPS
from .general.grouped_int8 import GROUPED_INT8
from .general.indices import NEGATIVE_INDICES
from .general.large_fills import LARGE_FILLS
from .general.patches import PATCH_EMBEDDING
from .general.ranges import RANGES
from .general.shifted_sums import SHIFTED_SUMS
from .general.types import TYPE_REWRITES
from .general.unsigned import UNSIGNED
from .general.vectors import VECTORS
from .nms.generate_proposals import GENERATE_PROPOSALS
from .nms.matrix_nms import MATRIX_NMS
from .nms.multiclass_nms import MULTICLASS_NMS
from .ops.activations import ACTIVATIONS
from .ops.affine_channel import AFFINE_CHANNEL
from .ops.affine_grid import AFFINE_GRID
from .ops.anchor_generator import ANCHOR_GENERATOR
from .ops.argsort import ARGSORT
from .ops.batch_norm import BATCH_NORM
from .ops.bitwise import BITWISE
from .ops.box_coder import BOX_CODER
from .ops.channel_blocks import CHANNEL_BLOCKS
from .ops.clips import FOLLOW_CLIPS
from .ops.comparisons import COMPARISONS
from .ops.convolution import CONVOLUTIONS
from .ops.creation import CREATION
from .ops.cumsum import CUMSUM
from .ops.deformable_conv import DEFORMABLE_CONV
from .ops.distribute_fpn_proposals import DISTRIBUTE_FPN_PROPOSALS
from .ops.flatten import FLATTEN
from .ops.full_batch_size_like import FULL_BATCH_SIZE_LIKE
from .ops.functions import FUNCTIONS
from .ops.gather import GATHER
from .ops.gelu import GELU
from .ops.index_sample import INDEX_SAMPLE
from .ops.interpolate import INTERPOLATE
from .ops.log_softmax import LOG_SOFTMAX
from .ops.masking import MASKING
from .ops.normalization import GROUP_NORM, LAYER_NORM
from .ops.pad import PAD
from .ops.pooling import POOLING
from .ops.power import POWER
from .ops.prelu import PRELU
from .ops.prior_box import PRIOR_BOX
from .ops.products import PRODUCTS
from .ops.quantize_linear import DEQUANTIZE_LINEAR, QUANTIZE_LINEAR
from .ops.rearranging import REARRANGING
from .ops.reductions import REDUCTIONS
from .ops.rnn import RNN
from .ops.roi_align import ROI_ALIGN
from .ops.rounding import ROUNDING
from .ops.scale import SCALE
from .ops.scatter import SCATTERS
from .ops.set_value import SET_VALUE
from .ops.share_data import SHARE_DATA
from .ops.shuffle_channel import SHUFFLE_CHANNEL
from .ops.split import SPLITS
from .ops.strided_slice import STRIDED_SLICE
from .ops.temporal_shift import TEMPORAL_SHIFT
from .ops.topk import TOPK
from .ops.unfold import UNFOLD
from .ops.yolo_box import YOLO_BOX
from .padding.readers import FOLLOW_PADDING

REWRITES: tuple[Rewrite, ...] = (
    # Control flow
    WHILE,
    IF,
    SELECT_INPUT,
    *ARRAY_REWRITES,
    # Paddle's ops
    *ACTIVATIONS,
    AFFINE_CHANNEL,
    AFFINE_GRID,
    ANCHOR_GENERATOR,
    ARGSORT,
    BATCH_NORM,
    *BITWISE,
    BOX_CODER,
    *CHANNEL_BLOCKS,
    *COMPARISONS,
    *CONVOLUTIONS,
    *CREATION,
    CUMSUM,
    DEFORMABLE_CONV,
    DEQUANTIZE_LINEAR,
    DISTRIBUTE_FPN_PROPOSALS,
    FLATTEN,
    FULL_BATCH_SIZE_LIKE,
    *FUNCTIONS,
    GATHER,
    GELU,
    GENERATE_PROPOSALS,
    GROUP_NORM,
    INDEX_SAMPLE,
    INTERPOLATE,
    LAYER_NORM,
    LOG_SOFTMAX,
    *MASKING,
    MATRIX_NMS,
    MULTICLASS_NMS,
    PAD,
    POOLING,
    POWER,
    PRELU,
    PRIOR_BOX,
    *PRODUCTS,
    QUANTIZE_LINEAR,
    *REARRANGING,
    *REDUCTIONS,
    RNN,
    ROI_ALIGN,
    *ROUNDING,
    SCALE,
    *SCATTERS,
    SET_VALUE,
    SHARE_DATA,
    SHUFFLE_CHANNEL,
    *SPLITS,
    STRIDED_SLICE,
    TEMPORAL_SHIFT,
    TOPK,
    UNFOLD,
    YOLO_BOX,
    # Standard ops
    FOREIGN_OPS,
    EINSUM,
    FOLLOW_PADDING,
    UNSIGNED,
    NEGATIVE_INDICES,
    RANGES,
    COMPUTED_FILTERS,
    GROUPED_INT8,
    SHIFTED_SUMS,
    LARGE_FILLS,
    *VECTORS,
    *TYPE_REWRITES,
    FOLD_BATCH_NORM,
    FOLD_CHANNEL_ARITHMETIC,
    FOLD_INTO_NEXT_CONV,
    EXPECTATIONS,
    PATCH_EMBEDDING,
    FOLLOW_CLIPS,
)
