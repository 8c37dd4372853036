"""Rewrites of standard ONNX ops, into forms that the target builds, or builds better."""
