format: 1
x-light: &light {engine: false, timeout: 30m, memory: 8GB}
defaults: {target: rtx}
jobs:
  - model: net
    <<: *light
    inputs: net/inputs.npz
    shapes: {boxes: 1x8x4:2x8x4:2x8x4}
    nms_rounds: 3
    matrix:
      precision: [fp32, fp16]
  - broken.onnx
