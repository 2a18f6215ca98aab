"""Restricting a request to some rows of the full draw."""

from collections.abc import Callable

import numpy as np

from mrgstreams.distributions.elementwise import ELEMENTWISE
from mrgstreams.distributions.request import Request
from mrgstreams.distributions.values import (
    Shape,
    Value,
    canonicalize_integers,
    canonicalize_numbers,
    cast,
    get_static_lengths,
    get_static_shape,
    is_symbolic,
    take,
)
from mrgstreams.engine import kernel


def require_elementwise(request: Request, feature: str) -> None:
    if request.spec.distribution not in ELEMENTWISE or request.population is not None:
        raise NotImplementedError(
            f"{feature} is available only for elementwise draws, and not for categorical draws, "
            "choices of items or permutations"
        )


def get_batch_shape(request: Request) -> Shape:
    """Return the lengths of the axes along which the draw can be partitioned."""
    return request.size[: len(request.size) - ELEMENTWISE[request.spec.distribution].core_ndim]


def select_rows(
    request: Request,
    rows: Value,
    get_indices: Callable[[Value, Value, Value], Value] = lambda rows, parameter, row_count: rows,
) -> Request:
    """Return the request for `draw[rows]`.

    `get_indices(rows, parameter, row_count)` lets a graph check `parameter.shape[0]` at run time.
    """
    require_elementwise(request, "rows=")
    batch_shape = get_batch_shape(request)
    if not batch_shape:
        raise ValueError("rows= selects along the first axis, so size needs at least one")
    rows = canonicalize_numbers(rows, "rows")
    if rows.dtype == "bool":
        raise TypeError("rows must hold indices, not booleans; use their nonzero()")
    rows = canonicalize_integers(rows, "rows")
    rows = rows if is_symbolic(rows) else np.asarray(rows, order="C")

    def select(parameter: Value, declared: kernel.Parameter) -> Value:
        if parameter.ndim == declared.core_ndim:
            return parameter
        shape = get_static_shape(parameter)[: parameter.ndim - declared.core_ndim]
        kernel.check_broadcast(declared.name, shape, get_static_lengths(batch_shape))
        if len(shape) < len(batch_shape):
            return parameter
        if shape[0] == 1:
            return parameter[0, ...]
        return cast(take(parameter, get_indices(rows, parameter, batch_shape[0])), parameter.dtype)

    declared = request.spec.entry.parameters
    return request._replace(rows=rows, parameters=tuple(map(select, request.parameters, declared)))
