"""Raising an exception from a rewrite. PyTensor logs and ignores one that is raised directly."""

from typing import ClassVar, NoReturn

from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op


class DeferredError(Op):
    """Replaces a variable, and raises `error_type(problem)` when a linker reaches it."""

    __props__ = ("problem",)
    error_type: ClassVar[type[Exception]]

    def __init__(self, problem: str) -> None:
        self.problem = problem

    def __str__(self) -> str:
        return f"mrgstreams.{type(self).__name__}"

    def raise_error(self) -> NoReturn:
        raise self.error_type(self.problem)

    def make_node(self, value: Variable) -> Apply:
        return Apply(self, [value], [value.type()])

    def make_thunk(self, *args: object, **kwargs: object) -> NoReturn:
        self.raise_error()

    def perform(self, *args: object) -> NoReturn:
        self.raise_error()

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False]]
