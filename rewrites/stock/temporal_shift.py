"""The stock exporter's temporal_shift.

Reshape [N, T, C, H, W] ─ Pad one frame at each end ─ three Slices ─ Concat ─ Reshape    →    temporal_shift
"""

import onnx_graphsurgeon as gs

from .matching import NoMatch, maker, numbers, reader, replace

_ONE_FRAME = [0, 1, 0, 0, 0, 0, 1, 0, 0, 0]


def recognise_temporal_shift(graph: gs.Graph, pad: gs.Node) -> None:
    fill = [x for x in pad.inputs[2:3] if not x.is_empty()]
    if (
        numbers(pad.inputs[1]) != _ONE_FRAME
        or pad.attrs.get("mode", "constant") != "constant"
        or any(numbers(x)[0] for x in fill)
    ):
        raise NoMatch("it does not add one empty frame at each end")
    clips = maker(pad.inputs[0], "Reshape")
    joined = reader(pad.outputs[0], "Slice", "Concat")
    back = reader(joined.outputs[0], "Reshape")
    _, frames, channels, *plane = numbers(clips.inputs[1])
    slices = [maker(part, "Slice") for part in joined.inputs]
    bounds = [[numbers(x) for x in node.inputs[1:4]] for node in slices]
    steps = {n for node in slices for x in node.inputs[4:] for n in numbers(x)}
    first, second = (bounds[n][1][-1] for n in (0, len(bounds) // 2))
    expected = [
        [[0, 0], [frames, first], [1, 2]],
        [[2, first], [frames + 2, second], [1, 2]],
        [[1, second], [frames + 1, channels], [1, 2]],
    ]
    shifts = bounds == expected and first == second // 2 and steps <= {1} and joined.attrs["axis"] == 2
    x = clips.inputs[0]
    if (
        not shifts
        or numbers(back.inputs[1])[1:] != [channels, *plane]
        or any(n.inputs[0] is not pad.outputs[0] for n in slices)
    ):
        raise NoMatch("its slices are not those of a shift")
    if x.shape is not None and (
        len(x.shape) != 4 or (isinstance(x.shape[1], int) and x.shape[1] != channels)
    ):
        raise NoMatch("its input is not a batch of frames")
    ratio = (second + 0.5) / (2 * channels)
    replace(
        graph, "temporal_shift", [x], [back.outputs[0]], seg_num=frames, shift_ratio=ratio, data_format="NCHW"
    )
