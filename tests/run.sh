#!/usr/bin/env bash
# Installs paddle2trt into .venv, and runs the tests. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/environment
exec pytest --numprocesses auto --maxprocesses 4 "$@"
