"""The Paddle ops that the stock paddle2onnx exports faithfully. An in-place op goes by its plain name."""

_LISTED = """
abs acos add all any arange argmax argmin asin assign assign_value atan batch_norm bitwise_and bmm cast ceil
clip concat conv2d conv2d_transpose conv3d conv3d_transpose cos cosh cumsum depthwise_conv2d
depthwise_conv2d_transpose divide dot dropout einsum elementwise_pow elu embedding equal erf exp expand
expand_as flip floor floor_divide full full_int_array full_like full_with_tensor gather_nd
greater_equal greater_than grid_sample hardsigmoid hardswish index_select leaky_relu less_equal less_than log
logical_and logical_not logical_or logical_xor matmul max maximum mean meshgrid min minimum mish multiply
not_equal pow prod relu relu6 remainder reshape roll shape shape64 sigmoid silu sin sinh softmax
split split_with_num sqrt square squeeze stack subtract sum swish take_along_axis tan tanh tile transpose
unsqueeze where
"""
STOCK_OPS = frozenset(_LISTED.split())
