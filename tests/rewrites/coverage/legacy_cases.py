"""Forms that only legacy programs have. Paddle's translator turns each into one or more of today's ops."""

from tests.support.programs import legacy_op, paddle_module, randn, weight

from .feeds import Case

paddle_module()


def op(kind, dtype="float32", attrs=None, **inputs):
    return legacy_op(kind, inputs, {"Out": dtype}, **attrs or {})[0]


_BUILDS = {
    "elementwise_with_axis": lambda image, y, x: [
        op(f"elementwise_{kind}", X=x, Y=y, attrs={"axis": axis})
        for kind, x, axis in (
            ("add", image, 1),
            ("sub", image, 1),
            ("mul", image, 1),
            ("div", x, -1),
            ("max", image, 1),
        )
    ],
    "products": lambda x, z, theta: [
        op("mul", X=theta, Y=weight(randn(3, 2)), attrs={"x_num_col_dims": 2}),
        op("mul", X=theta, Y=weight(randn(6, 2))),
        op("matmul", X=x, Y=z, attrs={"alpha": 0.5}),
        op("matmul", X=z, Y=x, attrs={"transpose_X": True, "transpose_Y": True}),
    ],
    "reductions": lambda x: [
        *(
            op(f"reduce_{kind}", X=x, attrs={"dim": [0], "keep_dim": keep})
            for kind in ("sum", "mean", "max", "min", "prod")
            for keep in (False, True)
        ),
        op("mean", X=x),
    ],
    "reduce_all": lambda x: [
        op(f"reduce_{kind}", X=x, attrs={"dim": [0], "reduce_all": True})
        for kind in ("sum", "mean", "max", "min", "prod")
    ],
    "lookup_table": lambda ids: [
        op("lookup_table_v2", Ids=ids, W=weight(randn(5, 3)), attrs={"padding_idx": 2}),
        op(
            "lookup_table", Ids=op("reshape", "int64", X=ids, attrs={"shape": [-1, 1]}), W=weight(randn(4, 3))
        ),
    ],
    "activations": lambda x: [
        op("hard_swish", X=x),
        op("swish", X=x),
        op("relu6", X=x),
        op("brelu", X=x, attrs={"t_min": -1.0, "t_max": 2.0}),
        op("leaky_relu", X=x, attrs={"alpha": 0.3}),
        op("softplus", X=x),
        op("pow", X=x, attrs={"factor": 2.0}),
    ],
}
CASES = {f"legacy_{name}": Case(build, legacy=True) for name, build in _BUILDS.items()}
