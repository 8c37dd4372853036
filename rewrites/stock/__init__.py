"""Subgraphs from the stock paddle2onnx, turned back into the Paddle ops that they came from."""
