"""`theano.compile.MonitorMode`."""

from collections.abc import Callable

import pytensor.compile
from pytensor.graph import Apply, FunctionGraph


class MonitorMode(pytensor.compile.MonitorMode):
    """Calls `pre_func` and `post_func` with `(i, node, fn)`, without PyTensor's `fgraph`."""

    def eval(self, fgraph: FunctionGraph, i: int, node: Apply, fn: Callable[[], object]) -> None:
        if self.pre_func is not None:
            self.pre_func(i, node, fn)
        fn()
        if self.post_func is not None:
            self.post_func(i, node, fn)
