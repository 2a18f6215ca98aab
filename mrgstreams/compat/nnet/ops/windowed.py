"""The base class of the ops that slide a window over an array."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op

from mrgstreams.compat.nnet.ops.windows import Length, Windows
from mrgstreams.stored import Stored

# The batch is processed in chunks whose temporaries have about this many elements.
CHUNK_ELEMENTS = 2**20

type Operand = Any  # a variable or an array


def get_shape(x: Operand) -> tuple[Length, ...]:
    """Return the shape of an array or variable, with an int for each static length."""
    if not isinstance(x, Variable):
        return x.shape
    return tuple(x.shape[axis] if n is None else n for axis, n in enumerate(x.type.shape))


class WindowedOp(Stored, Op):
    """An op whose inputs are `array_count` arrays, followed by short vectors of integers.

    `perform` uses NumPy alone. It therefore needs no compiler, and is safe in threads.
    """

    array_count: int
    xla_lowering_module = "mrgstreams.compat.nnet.xla"  # which the XLA linker imports

    def get_output_shape(self, *inputs: Operand) -> Sequence[Length]:
        """Return the shape of the output, for symbolic or concrete inputs."""
        raise NotImplementedError

    def get_windows(self, *inputs: Operand) -> list[Windows]:
        """Return the windows along each spatial axis."""
        raise NotImplementedError

    def validate_inputs(self, *inputs: Operand) -> Sequence[int]:
        """Return the output shape, or raise `ValueError` if the static shapes are inconsistent."""
        raise NotImplementedError

    def compute(self, out: np.ndarray, *inputs: np.ndarray) -> None:
        """Write the result for valid `inputs` to `out`, which is C-contiguous and not empty."""
        raise NotImplementedError

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[index < self.array_count] for index in range(len(node.inputs))]

    def infer_shape(self, node: Apply, input_shapes: Any) -> list[Sequence[Variable]]:
        return [tuple(pt.cast(n, "int64") for n in self.get_output_shape(*node.inputs))]

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        out = np.empty(self.validate_inputs(*inputs), node.outputs[0].dtype)
        if out.size:
            self.compute(out, *inputs)
        outputs[0][0] = out
