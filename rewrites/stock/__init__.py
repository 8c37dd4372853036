"""Subgraphs in files that the stock paddle2onnx wrote, turned back into the Paddle ops that they came from."""
