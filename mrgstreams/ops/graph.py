"""Building draws in a graph, for the interfaces."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.basic import Constant, Variable
from pytensor.graph.traversal import graph_inputs

from mrgstreams.distributions.request import (
    Conventions,
    Options,
    Request,
    RequestBuilder,
    build_request,
)
from mrgstreams.distributions.rows import select_rows
from mrgstreams.distributions.values import DerivedShape, Value, is_symbolic, take
from mrgstreams.engine.device import Device
from mrgstreams.engine.kernel import Source, Strictness
from mrgstreams.ops.arguments import (
    canonicalize_symbolic_size,
    canonicalize_value,
    get_shape_source,
)
from mrgstreams.ops.draw import Draw
from mrgstreams.ops.rows import get_parameter_rows
from mrgstreams.ops.scan.inner_graph import Clients
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.state import StateVariable, append_default_updates
from mrgstreams.ops.updates import find_next_state


def build_symbolic_request(
    request_builder: RequestBuilder,
    size: Any,
    arguments: tuple[Any, ...],
    options: Options,
    like_theano: bool = False,
) -> tuple[Request, int | None]:
    """Return the validated request, and the number of words that it consumes if that is static."""
    floatX, dtype = pytensor.config.floatX, options.get("dtype")
    if isinstance(dtype, str) and dtype == "floatX":
        options = {**options, "dtype": floatX}
    request = build_request(
        request_builder,
        Conventions(floatX, like_theano),
        canonicalize_symbolic_size(size, options.get("ndim")),
        tuple(map(canonicalize_value, arguments)),
        options,
    )
    if options.get("rows") is not None:
        request = select_rows(request, canonicalize_value(options["rows"]), get_parameter_rows)
    return _keep_shape_dependency(request, size), request.check()


def _keep_shape_dependency(request: Request, size: Any) -> Request:
    """Make the draw depend on its population, or on `x` if `size` comes from `x.shape`.

    A static shape has been replaced by integers. `vectorize_graph` over that tensor would skip the
    draw, and broadcast one sample to the batch.
    """
    source = request.population if is_symbolic(request.population) else get_shape_source(size)
    if source is None or not source.ndim:
        return request
    if source.type.shape[0] is None and not isinstance(size, DerivedShape):
        return request  # the request already has that length as a variable
    if all(isinstance(root, Constant | SharedState) for root in graph_inputs([source])):
        return request  # `source` is itself only noise, whose state this draw must not advance

    def add_dependency(integer: Value) -> Variable:
        return pt.stack([pt.as_tensor(integer).astype("int64"), source.shape[0]])[0]  # folded later

    if request.size:
        return request._replace(size=(add_dependency(request.size[0]), *request.size[1:]))
    *parameters, item_count = request.parameters  # of a `choice` of one item
    return request._replace(parameters=(*parameters, add_dependency(item_count)))


def apply_draw(
    request: Request, state: Value, source: Source, device: Device, name: str | None = None
) -> list[Variable]:
    """Apply a `Draw` to `state`. Return the next state, if `source` advances, and the sample."""
    if not isinstance(name, str | None):
        raise TypeError(f"name must be a string, not {name!r}")
    strict = Strictness.EXACT
    if any(map(is_symbolic, request.parameters)):
        strict = Strictness.LENIENT if request.spec.theano else Strictness.UP_TO_ROUNDING
    spec = request.spec._replace(source=source, strict=strict)
    size = [n if is_symbolic(n) else np.int64(n) for n in request.size]
    rows = [] if request.rows is None else [request.rows]
    # Downcast here, instead of in the kernel at every call.
    parameters = [
        value.astype("float32") if declared.dtype == "float32" else value
        for value, declared in zip(request.parameters, spec.entry.parameters, strict=False)
    ]
    op = Draw(spec, len(size), bool(rows), device)
    *states, sample = op(
        state, *map(_convert_to_variable, (*size, *rows, *parameters)), return_list=True
    )
    if request.population is not None:
        sample = take(_convert_to_variable(request.items), sample)
    sample.name = name
    return [*states, sample]


def _convert_to_variable(value: Value) -> Variable:
    """Copy a concrete `value` into a constant, since the caller may modify its array."""
    return value if is_symbolic(value) else pt.constant(np.array(value))


def collect_updates(outputs: Variable | Iterable[Variable]) -> dict[Variable, Variable]:
    """Return the `updates=` that advance every state that `outputs` draw from.

    Functions apply these by default. Pass them explicitly with `no_default_updates=True`.
    """
    outputs = [outputs] if isinstance(outputs, Variable) else list(outputs)
    if not all(isinstance(output, Variable) for output in outputs):
        raise TypeError(f"outputs must be a PyTensor variable or a list of them, not {outputs!r}")
    clients = Clients(append_default_updates(outputs))
    return {v: find_next_state(v, clients) for v in clients if isinstance(v, StateVariable)}
