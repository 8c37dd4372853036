"""The op types that Paddle's own TensorRT converters cover."""

_LISTED = """
abs abs_ acos acosh add add_ affine_channel all anchor_generator any arange argmax argmin argsort asin asinh
assign assign_out_ assign_value assign_value_ atan atanh batch_norm batch_norm_ bilinear_interp bitwise_and
bitwise_not bitwise_or bmm cast cast_ ceil celu clip concat conv2d conv2d_transpose conv3d conv3d_transpose
cos cosh cumsum deformable_conv depthwise_conv2d depthwise_conv2d_transpose divide dropout einsum
elementwise_pow elu elu_ embedding equal erf exp expand expand_as flatten flip floor floor_divide full
full_batch_size_like full_int_array full_like full_with_tensor fused_bias_dropout_residual_layer_norm
fused_conv2d_add_act gather gather_nd gelu greater_equal greater_equal_ greater_than grid_sample group_norm
hardsigmoid hardswish index_put index_select instance_norm isnan layer_norm leaky_relu leaky_relu_ less_equal
less_equal_ less_than linear_interp log logical_and logical_not logical_not_ logical_or logical_or_
logical_xor logsigmoid matmul max maximum mean meshgrid min minimum mish multiclass_nms3 multiply
nearest_interp nonzero not_equal numel one_hot p_norm pad pad3d pool2d pool3d pow prelu reciprocal relu relu6
remainder remainder_ reshape roi_align roll round rsqrt scale selu set_value set_value_ set_value_with_tensor
set_value_with_tensor_ shape shape64 share_data share_data_ shuffle_channel sigmoid sign silu sin sinh slice
softmax softplus split split_with_num sqrt sqrt_ squeeze squeeze_ stack stanh strided_slice subtract sum swish
take_along_axis tan tanh tanh_shrink temporal_shift thresholded_relu tile topk transpose unbind unsqueeze
unsqueeze_ where yolo_box
"""
CONVERTER_OPS = frozenset(_LISTED.split())
