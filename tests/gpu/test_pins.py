"""Pinned nodes stay in FP32 even if the builder's timings favour FP16."""

from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from paddle2trt import pipeline
from paddle2trt.pipeline.engine import builder, pins, stage

MODEL = """<ir_version: 8, opset_import: ["": 17]>
choose (float[1, 64] x) => (float[1, 64] y) {
    bar = Constant <value = float {3000.5}> ()
    above = Greater(x, bar)
    y = Where(above, x, bar)
}"""


def favouring_fp16(make_selector, offered):
    """The product's selector, and then the choice with an FP16 result if it has left one."""

    def make(trt, pinned):
        own = make_selector(trt, pinned)

        class Selector(trt.IAlgorithmSelector):
            def select_algorithms(self, context, choices):
                results = [choice.get_algorithm_io_info(context.num_inputs).dtype for choice in choices]
                left = own.select_algorithms(context, choices) or list(range(len(choices)))
                if "ForeignNode" not in context.name:
                    return left
                offered.append(trt.float16 in results)
                return [n for n in left if results[n] == trt.float16] or left

            def report_algorithms(self, contexts, choices):
                pass

        return Selector()

    return make


def test_a_pinned_region_is_not_rounded_at_its_borders(target, tactics, tmp_path, monkeypatch):
    if target.pins_reach_borders:
        pytest.skip(f"{target.name} needs no selector")
    feeds, folder, offered = {"x": np.linspace(2999, 3002, 64, dtype=np.float32)[None]}, tmp_path / "out", []
    onnx.save(onnx.parser.parse_model(MODEL), model := tmp_path / "choose.onnx")
    options = {"precision": "fp16", "keep_fp32": ["Greater", "Where"], "tactic_sources": tactics}
    report = pipeline.convert(model, folder, inputs=feeds, engine=False, **options)
    with monkeypatch.context() as patch:
        patch.setattr(pins, "region_selector", favouring_fp16(pins.region_selector, offered))
        patch.setattr(stage, "_worker", lambda *_: SimpleNamespace(call=lambda _, x: builder.build(x)))
        stage.build_engine(folder, report)
    report.save(folder)
    assert any(offered)
    (y,) = pipeline.run(folder, feeds, backend="tensorrt").outputs
    np.testing.assert_array_equal(y, np.maximum(feeds["x"], 3000.5))
