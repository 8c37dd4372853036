"""Layers with weights, products, and ops on images."""

import itertools

from tests.support.programs import paddle_module, randn, weight

from .feeds import Case

P = paddle_module()
C, F, nn = P._C_ops, P.nn.functional, P.nn
SETTINGS = (
    {},
    {"stride": 2, "padding": 1},
    {"dilation": 2, "padding": [2, 1]},
    {"padding": [0, 1, 2, 1]},
    {"padding": "SAME", "stride": 2},
    {"padding": "SAME", "dilation": 2},
    {"padding": "VALID", "stride": [1, 2]},
)


def w(*shape):
    return weight(randn(*shape))


def batch_norm(x, layout, op=C.batch_norm, affine=True):
    scale, bias = (w(4), w(4) + 1) if affine else (None, None)
    return op(x, w(4), weight(abs(randn(4, seed=1))), scale, bias, True, 0.9, 0.01, layout, True, False)[0]


def evaluated(layer, *inputs):
    layer.eval()
    return layer(*inputs)


CASES = {
    "conv2d": Case(
        lambda odd, last: [
            *(F.conv2d(odd, w(6, 4, 3, 2), **settings) for settings in SETTINGS),
            F.conv2d(odd, w(6, 2, 1, 1), w(6), groups=2),
            F.conv2d(last, w(6, 4, 3, 2), w(6), 2, [0, 1, 2, 1], data_format="NHWC"),
            F.conv1d(odd[:, :, 0], w(3, 4, 3), padding=1),
        ]
    ),
    "depthwise_conv2d": Case(
        lambda odd, last: [
            *(
                C.depthwise_conv2d(odd, w(8, 1, 3, 3), [2, 1], [1, 0], how, 4, [1, 2], "NCHW")
                for how in ("EXPLICIT", "SAME", "VALID")
            ),
            C.depthwise_conv2d(last, w(4, 1, 3, 3), [1, 1], [1, 1], "EXPLICIT", 4, [1, 1], "NHWC"),
        ]
    ),
    "conv_with_a_computed_filter": Case(
        lambda odd, image: F.conv2d(odd, image[:, :, :3, :3], padding=1), fixed=True
    ),
    "conv2d_transpose": Case(
        lambda odd, last: [
            *(F.conv2d_transpose(odd, w(4, 3, 3, 2), **settings) for settings in SETTINGS),
            F.conv2d_transpose(odd, w(4, 3, 3, 3), w(6), 2, 1, 1, groups=2),
            F.conv2d_transpose(last, w(4, 3, 3, 3), stride=2, output_padding=[0, 1], data_format="NHWC"),
            C.depthwise_conv2d_transpose(
                odd, w(4, 1, 4, 4), [2, 2], [1, 1], [], [], "EXPLICIT", 4, [1, 1], "NCHW"
            ),
        ]
    ),
    "convolutions_of_fixed_shapes": Case(
        lambda odd, volume: [
            *(F.conv2d(odd, w(6, 4, 3, 2), **settings) for settings in SETTINGS[4:]),
            F.conv2d_transpose(odd, w(4, 3, 3, 3), stride=2, output_size=[14, 15]),
            F.conv3d_transpose(volume, w(4, 2, 2, 3, 3), stride=2, output_size=[9, 9, 12]),
        ],
        fixed=True,
    ),
    "conv3d": Case(
        lambda volume: [
            F.conv3d(volume, w(6, 2, 2, 3, 3), w(6), [1, 2, 1], [0, 1, 2], groups=2),
            F.conv3d(volume, w(2, 4, 2, 2, 3), padding="SAME"),
            F.conv3d(volume, w(2, 4, 2, 2, 2), padding=[0, 1, 2, 0, 1, 1], dilation=2),
            F.conv3d(volume.transpose([0, 2, 3, 4, 1]), w(2, 4, 1, 3, 3), data_format="NDHWC"),
            F.conv3d_transpose(volume, w(4, 2, 2, 3, 3), w(2), 2, [0, 1, 1], 1),
            F.conv3d_transpose(
                volume.transpose([0, 2, 3, 4, 1]), w(4, 2, 1, 3, 3), groups=2, data_format="NDHWC"
            ),
        ]
    ),
    "batch_norm": Case(
        lambda x, image, last, volume: [
            batch_norm(x, "NCHW"),
            batch_norm(x[:, :, 0], "NCHW"),
            batch_norm(volume, "NCHW"),
            batch_norm(last, "NHWC"),
            batch_norm(image, "NCHW", affine=False),
            batch_norm(image, "NCHW", C.batch_norm_),
        ]
    ),
    "products": Case(
        lambda x, z, v, matrix, y: [
            x @ z,
            P.bmm(x, z),
            x @ v,
            v @ z,
            v @ v,
            P.matmul(x, matrix, transpose_y=True),
            P.matmul(z, x, True, True),
            P.matmul(v, v, True, True),
            P.mv(matrix, v),
            P.dot(v, v),
            P.dot(matrix, matrix),
            P.addmm(y, x[0], z[0], 0.5, 2.0),
            F.linear(z, w(3, 2), w(2)),
        ]
    ),
    "products_of_integers": Case(lambda i, j: [P.matmul(i, i, transpose_y=True), P.dot(j, j)]),
    "einsum": Case(
        lambda x, z, v, matrix: [
            P.einsum("bij,bjk->bik", x, z),
            P.einsum("...j,j", x, v),
            P.einsum("bij->ji", x),
            P.einsum("bij,bjk,j->k", x, z, v),
            P.einsum("i,j", v, v),
            P.einsum("ii->i", matrix[:4, :4]),
            P.einsum("bIj,hj->bhI", x, matrix),
            P.einsum("ij->", matrix),
        ]
    ),
    "grid_sample": Case(
        lambda image, grid: [
            F.grid_sample(image, grid, *settings)
            for settings in itertools.product(
                ("bilinear", "nearest"), ("zeros", "border", "reflection"), (True, False)
            )
        ]
    ),
    "affine_grid": Case(
        lambda theta, image: [
            F.affine_grid(theta, P.shape(image), True),
            F.affine_grid(theta, P.shape(image), False),
        ]
    ),
    "shuffles": Case(
        lambda image, last: [
            f(x, 2, layout)
            for f in (F.pixel_shuffle, F.pixel_unshuffle, F.channel_shuffle)
            for x, layout in ((image.tile([1, 2, 1, 1]), "NCHW"), (last.tile([2]), "NHWC"))
        ],
        fixed=True,
    ),
    "shuffles_of_dynamic_shapes": Case(
        lambda image: [F.pixel_shuffle(image, 2), F.channel_shuffle(image, 2)]
    ),
    "patches": Case(
        lambda odd, last: [
            F.unfold(odd, 3),
            F.unfold(odd, [2, 3], [2, 1], [1, 0, 2, 1], [1, 2]),
            F.maxout(odd, 2),
            F.maxout(last, 2, -1),
        ]
    ),
    "transformer": Case(lambda steps: evaluated(nn.TransformerEncoderLayer(4, 2, 8), steps)),
}
