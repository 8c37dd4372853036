"""From a Paddle model to exported.onnx, where the ops that we lower ourselves are whole `paddle::*` nodes."""
