"""Theano's symbolic slices, which advanced indexing nodes take as inputs in its pickles."""

from typing import Any

from pytensor.basic import as_symbolic
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.op import Op
from pytensor.graph.type import Type

__all__ = ["MakeSlice", "SliceConstant", "SliceType", "make_slice", "slicetype"]


class SliceType(Type):
    __props__ = ()

    def filter(self, data: object, strict: bool = False, allow_downcast: Any = None) -> slice:
        if not isinstance(data, slice):
            raise TypeError(f"data must be a slice, got {data!r}")
        return data


class SliceConstant(Constant):
    def signature(self) -> tuple[object, ...]:
        return self.type, self.data


class MakeSlice(Op):
    """Builds a slice from the inputs `start`, `stop` and `step`."""

    __props__ = ()

    def make_node(self, start: Any, stop: Any = None, step: Any = None) -> Apply:
        bounds = (
            (start.start, start.stop, start.step) if type(start) is slice else (start, stop, step)
        )
        return Apply(self, list(map(as_symbolic, bounds)), [slicetype()])

    def perform(self, node: Apply, inputs: list[Variable], outputs: list[list[slice]]) -> None:
        outputs[0][0] = slice(*inputs)


slicetype = SliceType()
make_slice = MakeSlice()
