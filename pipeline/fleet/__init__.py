"""Many conversions in one run."""

import os

# ONNX Runtime reports to its maker unless this is set before it loads. Children inherit it.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
