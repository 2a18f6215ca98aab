"""Checking at run time that a parameter has the row count of the draw that `rows=` selects from."""

from collections.abc import Sequence

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.raise_op import CheckAndRaise

from mrgstreams.distributions.values import Value, get_shape, is_symbolic
from mrgstreams.engine.kernel import BroadcastError
from mrgstreams.stored import Fields, Stored


class CheckRowCount(Stored, CheckAndRaise):
    """Returns `rows` from `(rows, is_valid)`. The base class has no JVP, and JAX drops it."""

    def __init__(self) -> None:
        super().__init__(
            BroadcastError,
            "a parameter does not broadcast to the size: with rows=, its first axis must have "
            "length 1 or size[0]",
        )

    def _to_fields(self) -> Fields:
        return {}

    def _from_fields(self, fields: Fields) -> None:
        CheckRowCount.__init__(self)

    def pushforward(
        self, inputs: Sequence[Variable], outputs: Sequence[Variable], tangents: Sequence[Variable]
    ) -> list[Variable]:
        return [tangents[0]]


def get_parameter_rows(rows: Value, parameter: Value, row_count: Value) -> Value:
    """Return the indices into `parameter` for `rows` of a draw that has `row_count` rows."""
    length = get_shape(parameter)[0]
    if not (is_symbolic(length) or is_symbolic(row_count)):
        return rows
    return CheckRowCount()(rows * pt.neq(length, 1), pt.eq(length, 1) | pt.eq(length, row_count))
