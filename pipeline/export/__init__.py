"""From a Paddle model to exported.onnx, in which the ops that we lower ourselves are whole `paddle::*` nodes."""
