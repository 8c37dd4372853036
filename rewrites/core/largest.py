"""How large a tensor can get.

A second graph answers that, built on demand: its inputs have their largest shapes, and each count that
depends on input elements is at its bound. So its shapes are fixed, and sizes fold to constants.
"""

from collections.abc import Callable
from functools import cached_property

from .emitter import Emitter
from .value import Op, Type, Value


class Largest:
    def __init__(self, original: Emitter, new_graph: Callable[[], Emitter]) -> None:
        self.bounds: dict[Value, Value] = {}
        self._original, self._new_graph = original, new_graph
        self._twins: dict[Value, Value] = {}
        self._sizes: dict[object, object] = {}
        """What each symbol of the original comes to."""
        self._done = 0

    @cached_property
    def _graph(self) -> Emitter:
        return self._new_graph()

    def twin(self, x: Value) -> Value:
        for _, op, results in self._original.emitted[self._done :]:
            inputs = [None if y is None else self._known(y) for y in op.inputs]
            twins = self._graph.emit(
                Op(op.type, inputs, op.attrs, [*map(self._resolved, op.results)]), len(results)
            )
            for result, twin in zip(results, twins):
                self._pair(result, twin)
        self._done = len(self._original.emitted)
        return self._known(x)

    def _known(self, x: Value) -> Value:
        if (bound := self.bounds.get(x)) is not None and (bound.const is not None or bound in self._twins):
            x = bound
        if x.const is not None and x not in self._twins:
            self._twins[x] = self._graph.constant(x.const)
        elif x not in self._twins:
            shape = self._original.settings.largest.get(x.tensor.name, x.shape)
            self._pair(x, self._graph.input(x.tensor.name, x.dtype, shape))
        return self._twins[x]

    def _pair(self, x: Value, twin: Value) -> None:
        self._twins[x] = twin
        self._sizes.update(
            pair
            for pair in zip(x.type.shape or (), twin.type.shape or ())
            if isinstance(pair[0], str) and isinstance(pair[1], int)
        )

    def _resolved(self, declared: Type) -> Type:
        """Nothing infers a plugin's results: they keep the symbols that the rewrite gave them."""
        if declared.shape is None:
            return declared
        return Type(declared.dtype, tuple(self._sizes.get(dim, dim) for dim in declared.shape))  # type: ignore[misc]
