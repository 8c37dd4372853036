"""rnn: LSTM, GRU and the simple RNN, with any number of layers, in one direction or both.

x [T, N, I], states, weights    →    one LSTM, GRU or RNN for each layer, with the gates in ONNX's order
"""

from typing import Any

import numpy as np

from ..core.builder import Builder
from ..core.value import Op, Value
from .signature import by_signature

_GATES = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}


def _cell(weights: list[Any], n: int) -> list[Any]:
    """The two matrices and two biases of one layer and direction. All matrices come before all biases."""
    return [weights[first + 2 * n + k] for first in (0, len(weights) // 2) for k in (0, 1)]


def lower(
    b: Builder, x: Value, states: list[Value], weights: list[Value], lengths: Any, _: Any, **attrs: Any
) -> list[Any]:
    mode, size, ways = attrs["mode"], attrs["hidden_size"], 1 + attrs["is_bidirec"]
    settings = {"hidden_size": size, "direction": "bidirectional" if ways == 2 else "forward"}
    if mode == "GRU":
        settings["linear_before_reset"] = 1
    elif mode != "LSTM":
        settings["activations"] = [mode.removeprefix("RNN_").title()] * ways
    order = np.concatenate([np.arange(size) + gate * size for gate in _GATES.get(mode, [0])])
    lengths = None if lengths is None else lengths.astype(np.int32)
    finals = []
    for first in range(0, attrs["num_layers"] * ways, ways):
        cells = [_cell(weights, first + way) for way in range(ways)]
        w, r, *biases = (b.stack(parts, 0).take(order, 1) for parts in zip(*cells))
        inputs = [x, w, r, b.concat(biases, 1), lengths, *(state[first : first + ways] for state in states)]
        y, *last = b.emit(Op(mode.partition("_")[0], inputs, dict(settings)), 1 + len(states))
        x = y.transpose(0, 2, 1, 3).reshape(0, 0, ways * size)
        finals.append(last)
    unused = b.constant(0, np.uint8)
    return [x, unused, *(b.concat(parts, 0) for parts in zip(*finals)), unused]


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _step(mode: str, fed: np.ndarray, carried: np.ndarray, state: list[np.ndarray]) -> list[np.ndarray]:
    if mode == "LSTM":
        i, f, g, o = np.split(fed + carried, 4, -1)
        memory = _sigmoid(f) * state[1] + _sigmoid(i) * np.tanh(g)
        return [_sigmoid(o) * np.tanh(memory), memory]
    if mode == "GRU":
        reset, update, _ = np.split(_sigmoid(fed + carried), 3, -1)
        new = np.tanh(np.split(fed, 3, -1)[2] + reset * np.split(carried, 3, -1)[2])
        return [update * state[0] + (1 - update) * new]
    return [np.tanh(fed + carried) if mode == "RNN_TANH" else np.maximum(fed + carried, 0)]


def reference(
    x: np.ndarray, states: list[Any], weights: list[Any], lengths: Any, _: Any, **attrs: Any
) -> tuple[Any, ...]:
    ways, finals = 1 + attrs["is_bidirec"], []
    lengths = np.full(x.shape[1], len(x)) if lengths is None else lengths
    for first in range(0, attrs["num_layers"] * ways, ways):
        y = np.zeros((*x.shape[:2], ways, attrs["hidden_size"]), x.dtype)
        for way in range(ways):
            w, r, fed_bias, carried_bias = _cell(weights, first + way)
            state = [each[first + way] for each in states]
            for t in range(len(x))[:: -1 if way else 1]:
                new = _step(attrs["mode"], x[t] @ w.T + fed_bias, state[0] @ r.T + carried_bias, state)
                live = (t < lengths)[:, None]
                state = [np.where(live, *pair) for pair in zip(new, state)]
                y[t, :, way] = state[0] * live
            finals.append(state)
        x = y.reshape(*x.shape[:2], -1)
    unused = np.array(0, np.uint8)
    return x, unused, [np.stack(parts) for parts in zip(*finals)], unused


RNN = by_signature("rnn", "LSTM, GRU or RNN", lower, reference)
