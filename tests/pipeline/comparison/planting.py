"""Hand edits of an ONNX file. Each gives the tensor that it spoils."""

import contextlib
import shutil
from fnmatch import fnmatchcase

import numpy as np
import onnx
from onnx import helper, numpy_helper


def copy_of(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "planted")


@contextlib.contextmanager
def editing(path):
    model = onnx.load(path)
    yield model.graph
    onnx.save(model, path)


def find(graph, pattern, place=0):
    return [node for node in graph.node if fnmatchcase(node.name, pattern)][place]


def plant(path, pattern, fault, place=0):
    with editing(path) as graph:
        node = find(graph, pattern, place)
        fault(graph, node)
    return node


def attribute(**changes):
    def fault(graph, node):
        kept = [a for a in node.attribute if a.name not in changes]
        del node.attribute[:]
        node.attribute.extend([*kept, *(helper.make_attribute(*change) for change in changes.items())])

    return fault


def op_type(kind):
    return lambda graph, node: setattr(node, "op_type", kind)


def swapped_inputs(first=0, second=1):
    def fault(graph, node):
        node.input[first], node.input[second] = node.input[second], node.input[first]

    return fault


def constant(place, change):
    """The node gets a changed copy, since other nodes may share the constant."""

    def fault(graph, node):
        old = numpy_helper.to_array(next(x for x in graph.initializer if x.name == node.input[place]))
        node.input[place] += "/edited"
        graph.initializer.append(
            numpy_helper.from_array(np.asarray(change(old), old.dtype), node.input[place])
        )

    return fault


def weight(place, change):
    def fault(graph, node):
        tensor = next(x for x in graph.initializer if x.name == node.input[place])
        old = numpy_helper.to_array(tensor)
        tensor.CopyFrom(numpy_helper.from_array(np.asarray(change(old), old.dtype), tensor.name))

    return fault


def overflow(graph, node):
    """A Conv's result goes up by 2¹⁸, in `<op>/large`, and down again. In FP32 that changes nothing."""
    dtype = numpy_helper.to_array(next(x for x in graph.initializer if x.name == node.input[1])).dtype
    op, place = node.name.split("/")[0], list(graph.node).index(node)
    names = [*(f"{op}/{name}" for name in ("plain", "rising", "large", "falling")), node.output[0]]
    node.output[0] = names[0]
    for n, gain in enumerate([512, 512, 1 / 512, 1 / 512]):
        graph.initializer.append(numpy_helper.from_array(np.array(gain, dtype), f"gain{n}"))
        graph.node.insert(
            place + 1 + n, helper.make_node("Mul", [names[n], f"gain{n}"], [names[n + 1]], f"{op}/Mul{n}")
        )
