"""Small Paddle models, made on the spot in either format."""

import contextlib
import importlib

import numpy as np
import pytest


def paddle_module():
    return pytest.importorskip("paddle")


def randn(*shape, seed=0, dtype=np.float32):
    return np.asarray(np.random.default_rng([seed, *shape]).standard_normal(shape)).astype(dtype)


def weight(array, name=None):
    """A parameter of the program that is being built."""
    paddle = paddle_module()
    attr = paddle.ParamAttr(name=name, initializer=paddle.nn.initializer.Assign(array))
    return paddle.create_parameter(list(array.shape), array.dtype.name, attr=attr)


def legacy_op(kind, inputs, outputs, **attrs):
    """An op of a legacy program. `outputs` maps each result's slot to its dtype. Gives the results."""
    helper = paddle_module().base.layer_helper.LayerHelper(kind)
    results = {slot: helper.create_variable_for_type_inference(dtype) for slot, dtype in outputs.items()}
    helper.append_op(type=kind, inputs=inputs, outputs=results, attrs=attrs)
    return list(results.values())


@contextlib.contextmanager
def edited_program(folder):
    """A saved legacy program's protobuf, for making what Paddle 3 can no longer write."""
    path = folder / "model.pdmodel"
    program = paddle_module().base.proto.framework_pb2.ProgramDesc.FromString(path.read_bytes())
    yield program
    path.write_bytes(program.SerializeToString())


def save_model(folder, build, feeds, dynamic=None, legacy=False):
    """`build` takes the feeds by name, and gives the fetches. `dynamic` lists each feed's open axes."""
    paddle = paddle_module()
    guard = paddle.pir_utils.OldIrGuard() if legacy else paddle.pir_utils.IrGuard()
    paddle.enable_static()
    try:
        with guard, paddle.utils.unique_name.guard(), paddle.static.scope_guard(paddle.static.Scope()):
            main, startup = paddle.static.Program(), paddle.static.Program()
            with paddle.static.program_guard(main, startup):
                data = {}
                for name, array in feeds.items():
                    open_axes = (dynamic or {}).get(name, ())
                    shape = [-1 if axis in open_axes else size for axis, size in enumerate(array.shape)]
                    data[name] = paddle.static.data(name, shape, array.dtype.name)
                fetches = build(**data)
            executor = paddle.static.Executor(paddle.CPUPlace())
            executor.run(startup)
            fetches = list(fetches) if isinstance(fetches, list | tuple) else [fetches]
            paddle.static.save_inference_model(
                str(folder / "model"), list(data.values()), fetches, executor, program=main
            )
    finally:
        paddle.disable_static()
    return folder


def save_detector(folder, seed=0):
    paddle_module()
    importlib.import_module("examples.make_detector").save(folder, seed)
    return folder
