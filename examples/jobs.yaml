# paddle2trt batch jobs.yaml -o out
# Paths are relative to this file. Each option is a keyword of `convert`, or gpu, timeout or memory.
format: 1

defaults:
  target: trt10
  timeout: 30m

matrix:                          # for each job that does not set the key itself
  precision: [fp32, fp16]

jobs:
  - models/pplcnet               # out/pplcnet-fp32 and out/pplcnet-fp16

  - model: models/ppyoloe        # out/detector-fp32-trt8.5, and three more
    name: detector
    inputs: models/ppyoloe/inputs.npz
    score_threshold: 0.3
    matrix:
      target: [trt8.5, trt10]

  - model: models/ppocr_rec      # out/ppocr_rec-word, -line and -page
    precision: fp16
    memory: 8GB
    matrix:
      shapes:
        word: {x: 1x3x48x160}
        line: {x: 1x3x48x160:1x3x48x320:8x3x48x960}
        page: {x: 32x3x48x960}
