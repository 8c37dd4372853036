"""Everything that touches TensorRT or the GPU."""
