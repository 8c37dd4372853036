#!/usr/bin/env bash
# Installs paddle2trt into .venv, makes a small detector with Paddle, and converts it into out/engine.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/environment
GLOG_minloglevel=2 python -W ignore examples/make_detector.py out/detector # Paddle warns of things that do not apply
paddle2trt convert out/detector -o out/engine --inputs out/detector/inputs.npz
