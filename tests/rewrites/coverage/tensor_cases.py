"""Ops that make, move, pick or reduce elements."""

import numpy as np

from tests.support.programs import paddle_module, randn, weight

from .feeds import Case

P = paddle_module()
C, F = P._C_ops, P.nn.functional
AXES = ((None, False), (None, True), (1, False), (-1, True), ([0, 2], False))


def assigned(x):
    out = P.zeros_like(x)
    out = C.assign_out_(x * 2, out)
    values = P.zeros([2], "float32")
    values = C.assign_value_(values, [2], P.float32, [1.5, -2.0], P.CPUPlace())
    return [out + 1, values * 2, C.assign_value([1, 2], P.int32, [7, -8], P.CPUPlace())]


def pairs(ids):
    return P.stack([ids[:, :, 0], ids[:, :, 1]], -1)


def size(x, axis):
    return P.shape(x)[axis]


CASES = {
    "fills": Case(
        lambda x, k, p, s: [
            P.full([2, 3], 1.5),
            P.full([], 7, "int64"),
            P.full([2], True, "bool"),
            P.full([2], -np.inf),
            P.full([1], 2**24 + 1, "int64"),
            P.full_like(x, 2.5),
            P.full_like(k, 3),
            P.full_like(x, 1, "int32"),
            P.ones_like(p),
            P.zeros_like(s),
            P.full([size(x, 0), 3], 2.5),
            P.full(P.shape(x), s),
            P.full([2], s, "int32"),
            P.full_like(k, 2**24 + 1),
        ]
    ),
    "assign": Case(
        lambda x, p: [
            P.assign(x),
            P.assign(p),
            P.assign(randn(2, 3)),
            P.assign(np.array([2**24 + 1, -2])),
            P.assign(np.array([True, False])),
            P.assign(np.array([3, 4], np.int32)),
            *assigned(x),
        ]
    ),
    "ranges": Case(
        lambda x, s: [
            P.arange(5),
            P.arange(7, -3, -2, "int32"),
            P.arange(0.5, 2.2, 0.25),
            P.arange(size(x, 2)),
            P.arange(1, size(x, 2), 2, "float32"),
            P.linspace(-1, 2, 7),
            P.linspace(s, s + 2, 1),
            P.linspace(0, 9, 5, "int32"),
            P.linspace(0, 1, size(x, 2).astype("int32")),
            P.eye(3),
            P.eye(size(x, 2), 4, "int32"),
        ]
    ),
    "sizes": Case(lambda x, s, p: [P.shape(x), C.shape(x), P.shape(p), P.numel(x), P.numel(s)]),
    "reshapes": Case(
        lambda x, y, s, p: [
            x.reshape([0, -1]),
            x.reshape([size(x, 2), -1, 2]),
            x.reshape(P.shape(x).flip(0)),
            s.reshape([1, 1]),
            s.reshape([1]).reshape([]),
            p.reshape([-1]),
            y.squeeze(),
            y.squeeze(-1),
            y.squeeze([0, 1]),
            y.squeeze(0),
            x.unsqueeze([0, -1]),
            x.unsqueeze([2, 0]),
            x.unsqueeze([1, 1]),
            s.unsqueeze(0),
            p.unsqueeze(1),
            x.unsqueeze(P.full([1], 1, "int64")),
            x[:, :1].squeeze(),
            x.transpose([2, 0, 1]),
            p.transpose([0, -1, 1]),
        ]
    ),
    "repeats": Case(
        lambda x, y, v, s, q, k: [
            y.expand([2, -1, 3]),
            y.expand([4, size(x, 2)]),
            y.expand(P.shape(x)),
            s.expand([2]),
            q.expand([2, -1, -1]),
            y.expand_as(x),
            q.expand_as(x),
            x.tile([2]),
            y.tile([2, 1, 3]),
            y.tile([size(x, 0), 2]),
            s.tile([3]),
            k.tile([1, 2, 1]),
            q.tile([2, 1]),
            *P.meshgrid(v, y[:, 0]),
            *P.meshgrid(k[0, 0], k[:, 0, 0], k[0, :, 0]),
            x.repeat_interleave(2, 1),
            k.repeat_interleave(3, -1),
            x.repeat_interleave(2),
        ]
    ),
    "joins": Case(
        lambda x, s, p, k: [
            P.concat([x, x * 2], -1),
            P.concat([x]),
            P.concat([p, ~p], 1),
            P.concat([k, k], P.full([1], 2, "int64")),
            P.stack([x, x * 2], -1),
            P.stack([s, s * 2]),
            P.stack([p, ~p], 1),
            P.stack([k], 2),
        ]
    ),
    "splits": Case(
        lambda x, p, y, image: [
            *x.split(2, 1),
            *x.split([1, -1], -1),
            *p.split([1, 2, 1], 1),
            *x.split([size(x, 0) - 1, -1], 2),
            *image.split(2, -1),
            *x.split(1, 0),
            *x.unbind(1),
            *p.unbind(-2),
            *P.unstack(x, 1),
            *y[:, 0].unbind(),
        ]
    ),
    "flips_and_rolls": Case(
        lambda x, k, p: [
            x.flip(0),
            x.flip([1, -1]),
            k.flip(-1),
            p.flip(1),
            x.roll(1, 1),
            x.roll([-2, 7], [2, 1]),
            x.roll(3),
            k.roll(-13, -1),
            x.roll(0, 0),
            P.roll(x, P.shape(x)[:1], 2),
            p.roll(1, 0),
        ]
    ),
    "triangles": Case(
        lambda x, k, q: [P.tril(x), P.triu(x, 1), P.tril(k, -1), P.triu(q, -2), P.tril(x[None], 2)]
    ),
    "reductions": Case(
        lambda x, s: [
            *(f(x, axis, keepdim=keep) for f in (P.sum, P.mean, P.max, P.min, P.prod) for axis, keep in AXES),
            *(f(s) for f in (P.sum, P.mean, P.max, P.min, P.prod)),
            P.sum(x, P.full([1], 1, "int64")),
            P.amax(x, [0, 1]),
            P.amin(x, -1, True),
            P.sum(x, 1, "int32"),
        ]
    ),
    "means_of_integers": Case(lambda i, k, p: [i.mean(1), k.mean(), p.mean(-1)]),
    "reductions_of_integers": Case(
        lambda i, k, big, p, s: [
            i.sum(1),
            k.sum(),
            p.sum(-1),
            i.sum(0, "float32"),
            big.max(1),
            big.min(),
            i.max(-1, True),
            k.prod(1),
            *(f(p, axis, keep) for f in (P.all, P.any) for axis, keep in AXES),
            P.any(s > 0),
        ]
    ),
    "norms": Case(
        lambda x, halves: [
            *(
                C.p_norm(halves, order, 1, 1e-12, False, False)
                for order in (0.0, 1.0, 2.0, 3.0, 0.5, np.inf, -np.inf)
            ),
            C.p_norm(x, 2.0, -1, 1e-12, True, True),
            C.p_norm(x, -1.0, -1, 1e-12, True, False),
            F.normalize(x),
            P.linalg.norm(x, "fro", [1, 2]),
            P.linalg.norm(x),
            *(P.logsumexp(x * 30, axis, keep) for axis, keep in AXES),
        ]
    ),
    "softmax": Case(
        lambda x, v, s: [
            *(f(x * 9, axis) for f in (F.softmax, F.log_softmax) for axis in (0, 1, -1)),
            F.softmax(v),
            F.softmax(s),
            F.log_softmax(s),
        ]
    ),
    "arg_extremes": Case(
        lambda x, i, v, s: [
            *(f(x, axis, keep) for f in (P.argmax, P.argmin) for axis, keep in AXES[:4]),
            P.argmax(i, 1, dtype="int32"),
            P.argmin(i, -1),
            P.argmax(v),
            P.argmax(s),
        ]
    ),
    "argsort": Case(
        lambda x, i, v, s: [
            P.argsort(x),
            P.argsort(x, 1, True),
            P.sort(x, 0),
            P.sort(i, -1, True),
            P.argsort(v),
            P.argsort(s),
            P.argsort(i, stable=True),
        ]
    ),
    "cumsum": Case(
        lambda x, i, big, s, long: [
            x.cumsum(1),
            x.cumsum(-1),
            x.cumsum(),
            i.cumsum(0),
            (big // 8).cumsum(1),
            s.cumsum(),
            long.cumsum(1),
            C.cumsum(x, 2, False, True, False),
            C.cumsum(x, 1, False, False, True),
            C.cumsum(i, 2, False, True, True),
        ]
    ),
    "cumsum_of_fixed_shapes": Case(
        lambda x, k, long: [x.cumsum(1), k.cumsum(-1), long.cumsum(1)], fixed=True
    ),
    "lookups": Case(
        lambda x, k, p, rows, ids, matrix: [
            P.index_select(x, rows, 1),
            P.index_select(k, rows.astype("int32"), -1),
            P.index_select(p, rows, 1),
            P.take_along_axis(x, ids, 1),
            P.take_along_axis(k, ids[:, :, :2], -1, False),
            P.take_along_axis(x, ids[:1, :1], 2),
            P.index_sample(x[:, 0], ids[:, 1]),
            P.gather_nd(matrix, pairs(ids)),
            P.gather_nd(matrix, rows[0].unsqueeze(0)),
            P.gather_nd(p[0], ids.unsqueeze(-1).astype("int32")),
            F.one_hot(ids, 6),
            F.one_hot(rows.astype("int32"), size(x, 2)),
        ]
    ),
    "embedding": Case(
        lambda ids, rows, matrix: [
            F.embedding(ids, weight(randn(6, 3))),
            F.embedding(ids, weight(randn(6, 2)), padding_idx=3),
            C.embedding(rows.astype("int32"), matrix, -1, False),
            F.embedding(ids[:, :, :1], weight(randn(4, 3)), padding_idx=-4),
        ]
    ),
    "indexing": Case(
        lambda x, rows, distinct, ids, matrix: [
            x[:, rows],
            x[:, distinct, rows],
            matrix[rows],
            matrix[ids],
            matrix[rows, rows],
            x[..., None, 1],
            x[0, rows, 1:],
        ]
    ),
    "indexing_of_fixed_shapes": Case(
        lambda x, rows, distinct, ids, matrix: [
            x[:, rows],
            x[:, distinct, rows],
            matrix[rows],
            matrix[ids],
            matrix[rows, rows],
            x[0, rows, 1:],
            x[[1, 0], :, [2, 3]],
        ],
        fixed=True,
    ),
    "selections": Case(
        lambda x, p, q, halves, k: [
            P.nonzero(p),
            P.nonzero(halves),
            P.nonzero(k[0, 0] > 99),
            P.masked_select(x, p),
            P.masked_select(k, q),
            x[~p],
        ]
    ),
    "scatters": Case(
        lambda matrix, rows, distinct, ids, x: [
            P.scatter(matrix, distinct % 4, matrix[rows]),
            P.scatter(matrix, rows, matrix[distinct], overwrite=False),
            P.scatter_nd_add(matrix, pairs(ids), x[:, :, 0]),
            P.scatter_nd_add(matrix, ids[:, :, 0].unsqueeze(-1), x),
            P.index_add(x, rows, 1, x[:, : size(rows, 0)]),
        ]
    ),
    "put_along_axis": Case(
        lambda x, ids, halves, k: [
            P.put_along_axis(x, ids[:, :1], 9.0, 1),
            P.put_along_axis(k, ids[:, :, :1], k[:, :, 1:2], -1),
            P.put_along_axis(x, ids, halves, 1, "add"),
            P.put_along_axis(x, ids[:1, :2, :3], halves, 2, "add", broadcast=False),
        ],
        fixed=True,
    ),
    "index_put": Case(
        lambda matrix, rows, distinct, v, s, x, p, ids: [
            P.index_put(matrix, (distinct,), v),
            P.index_put(matrix, (distinct, rows), s),
            P.index_put(x, (p,), s),
            P.index_put(matrix, (rows, rows), v[:1], True),
            P.index_put(matrix, (ids[:, :, 0],), x, True),
            P.index_put(x, (p[:, :, 0],), v),
            P.index_put(x, (p,), s, True),
        ]
    ),
}
