"""The Paddle ops that the stock paddle2onnx exports faithfully. An in-place op goes by its plain name."""

_LISTED = """
abs add arange argmax argmin assign bmm cast concat divide dropout einsum elu embedding erf full
full_int_array gather_nd grid_sample hardsigmoid hardswish index_select leaky_relu maximum meshgrid minimum
mish multiply relu relu6 reshape shape shape64 sigmoid silu softmax square stack subtract swish
take_along_axis tanh where
"""
STOCK_OPS = frozenset(_LISTED.split())
