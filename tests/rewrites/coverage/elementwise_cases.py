"""Ops that work on each element alone."""

from tests.support.programs import paddle_module

from .feeds import Case

P = paddle_module()
C, F = P._C_ops, P.nn.functional


def each(names, *operands):
    return [getattr(C, name)(*operands) for name in names.split()]


def in_place(names, x, *rest):
    return [getattr(C, name)(P.assign(x), *rest) for name in names.split()]


COMPARISONS = "equal not_equal less_than less_equal greater_than greater_equal"
LOGIC = "logical_and logical_or logical_xor"
BITWISE = "bitwise_and bitwise_or bitwise_xor"

CASES = {
    "unary": Case(
        lambda x, s: [
            *each("abs atan ceil cos cosh erf exp floor sin sinh square tanh", x),
            *each("abs exp floor tanh", s),
        ]
    ),
    "unary_on_a_domain": Case(lambda unit: [*each("acos asin tan", unit), *each("log sqrt", unit + 1)]),
    "formulas": Case(
        lambda x, unit, s: [
            *each("asinh expm1 reciprocal sign", x),
            *each("atanh log1p", unit),
            C.acosh(unit + 2),
            *each("log2 log10 rsqrt", unit + 1),
            *each("expm1 log1p", unit * 1e-6),
            *each("sign reciprocal", s),
            P.logit(unit.abs()),
            P.logit(unit, 0.1),
        ]
    ),
    "unary_on_integers": Case(
        lambda i, k: [
            *each("abs sign square", i),
            *each("abs sign floor ceil trunc", k),
            P.round(k),
            *(x.astype("float32") for x in (P.exp(k), P.log(i + 30), P.log2(i + 30))),
            P.isnan(k),
            P.isfinite(k),
        ]
    ),
    "rounding": Case(
        lambda halves, x, s: [
            P.round(halves),
            P.round(x, 1),
            P.round(x * 10, -1),
            P.round(s),
            P.trunc(x),
            P.sign(halves),
        ]
    ),
    "special_numbers": Case(
        lambda special, y: [
            *each("isnan isinf isfinite", special),
            *each("fmax fmin", special.clip(-9, 9), y),
            C.fmax(y, special) > 0,
        ]
    ),
    "activations": Case(
        lambda x, s: [
            *each("relu relu6 sigmoid silu swish hardswish", x * 2),
            *each("relu sigmoid silu hardswish", s),
            F.elu(x, 0.3),
            F.leaky_relu(x, 0.2),
            F.leaky_relu(x, 1.5),
            F.hardsigmoid(x),
            F.hardsigmoid(x, 0.3, 0.4),
            F.mish(x),
            F.mish(x * 40),
        ]
    ),
    "activation_formulas": Case(
        lambda x, halves, s: [
            F.celu(x, 0.4),
            F.celu(s),
            F.selu(x),
            F.selu(x, 1.5, 0.7),
            F.softplus(x * 40),
            F.softplus(x, 2.5, 1.0),
            F.log_sigmoid(x),
            F.log_sigmoid(x * 40),
            P.stanh(x, 0.5, 2.0),
            F.tanhshrink(x),
            F.softsign(x),
            F.thresholded_relu(halves),
            F.thresholded_relu(x, -0.5, 2.0),
            F.hardtanh(x, -0.5, 2.0),
            F.hardshrink(halves),
            F.hardshrink(x, 1.2),
            F.softshrink(x, 1.2),
        ]
    ),
    "arithmetic": Case(
        lambda x, y, s, i, j, k, m: [
            result
            for pair in ((x, y), (s, x), (s, s), (i, j), (k, m))
            for result in each("add subtract multiply divide maximum minimum", *pair)
        ]
    ),
    "arithmetic_on_bools": Case(lambda p, q: each("add multiply", p, q)),
    "sums_and_angles": Case(
        lambda x, y, halves, s: [
            P.add_n([x, halves, x]),
            P.increment(s.exp(), 2.5),
            P.atan2(x, halves),
            P.atan2(halves.abs(), halves),
            P.lerp(x, halves, y),
        ]
    ),
    "division": Case(
        lambda x, y, halves, s, i, j, k, m, big: [
            result
            for pair in ((x, y), (halves, P.full([], -1.5)), (s, y), (i, j), (k, m), (big, m))
            for result in each("floor_divide remainder", *pair)
        ]
    ),
    "powers": Case(
        lambda x, y, s, i, k, ids, halves: [
            x**2,
            x**3,
            x.abs() ** 0.5,
            x**-1,
            x**0,
            s**2,
            P.pow(x.abs(), y),
            P.pow(x, halves.abs().floor()),
            i**2,
            i**7,
            k**0,
            P.pow(k, ids),
            2**x,
        ]
    ),
    "comparisons": Case(
        lambda halves, s, i, j, p, q: [
            result
            for pair in ((halves, halves[:, :1]), (s, halves), (i, j), (p, q))
            for result in each(COMPARISONS, *pair)
        ]
    ),
    "logic": Case(
        lambda p, q, halves, i, j: [
            *each(LOGIC, p, q),
            *each(LOGIC, i, j),
            *each(LOGIC, halves, halves + 1),
            *map(P.logical_not, (p, i, halves)),
        ]
    ),
    "bitwise": Case(
        lambda p, q, i, j, big, m: [
            *each(BITWISE, p, q),
            *each(BITWISE, i, j),
            *each(BITWISE, big, m),
            *map(P.bitwise_not, (p, i, big)),
        ]
    ),
    "cast": Case(
        lambda halves, i, k, p, s: [
            x.astype(dtype)
            for x in (halves, i, k, p, s)
            for dtype in ("bool", "int32", "int64", "float32", "float64")
            if x.dtype.name.lower() != dtype
        ]
    ),
    "clip": Case(
        lambda x, s, i, k, count, big: [
            P.clip(x, -1, 2),
            P.clip(x, min=0.5),
            P.clip(x, max=-0.5),
            P.clip(x, s, s + 3),
            P.clip(s, 0, 1),
            P.clip(i, -3, 4),
            P.clip(k, min=0),
            P.clip(k, max=count),
            P.clip(big, -5, 2**29),
        ]
    ),
    "where": Case(
        lambda p, q, x, y, i, j, s: [
            P.where(p, x, x * 2),
            P.where(q, x, y),
            P.where(p, i, j),
            P.where(s > 0, s, -s),
            P.masked_fill(x, q, -2.5),
            P.masked_fill(i, p, 7),
            P.masked_fill(x, p, s),
        ]
    ),
    "dropout": Case(
        lambda x: [
            F.dropout(x, 0.3, training=False, mode=mode)
            for mode in ("upscale_in_train", "downscale_in_infer")
        ]
    ),
    "in_place": Case(
        lambda x, y, p, q: [
            *in_place("abs_ relu_ exp_ tanh_", x),
            *in_place("sqrt_ rsqrt_", x.abs()),
            *in_place("elu_ leaky_relu_", x, 0.3),
            *in_place("add_ subtract_ multiply_ remainder_", x, y),
            *in_place("logical_not_", p),
            *in_place("logical_or_", p, q),
            *in_place("cast_", x, P.int32),
            *in_place("less_equal_ greater_equal_", x, y),
            *in_place("unsqueeze_", x, [1]),
            *in_place("squeeze_", y, [1]),
            *in_place("reshape_", x, [-1]),
        ]
    ),
}
