"""Recurrent layers, saved as users save them. Paddle cannot load one that was built in static mode."""

import numpy as np
import pytest

from tests.support.programs import paddle_module, randn

paddle = paddle_module()
nn = paddle.nn
LAYERS = {
    "lstm": lambda: nn.LSTM(4, 3, 2, "bidirect"),
    "gru": lambda: nn.GRU(4, 3, 2, "bidirect"),
    "tanh": lambda: nn.SimpleRNN(4, 3),
    "relu": lambda: nn.SimpleRNN(4, 3, activation="relu"),
}


class Recurrent(nn.Layer):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, lengths):
        return paddle.utils.flatten([self.layer(x), self.layer(x, sequence_length=lengths)])


@pytest.mark.parametrize("name", LAYERS)
def test_rnn(name, harness):
    paddle.seed(0)
    model, folder = Recurrent(LAYERS[name]()), harness.folder()
    model.eval()
    specs = [
        paddle.static.InputSpec([-1, -1, 4], "float32", "x"),
        paddle.static.InputSpec([-1], "int32", "lengths"),
    ]
    paddle.jit.save(model, str(folder / "model"), specs)
    harness.check_model(
        folder,
        {"x": randn(2, 5, 4), "lengths": np.array([3, 5], np.int32)},
        {"x": randn(3, 8, 4), "lengths": np.array([6, 8, 1], np.int32)},
    )
