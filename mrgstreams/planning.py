"""From the arguments of an eager call to its cached `DrawPlan`.

Validating a call costs several times as much as a small draw, so plans are cached by the types
of the arguments. If the request builder reads values, the key also has the size, the scalars and
the shapes of the arrays. The kernel validates the contents of arrays at each draw.
"""

from collections.abc import Hashable
from typing import Any

import numpy as np

from mrgstreams.distributions import sampler  # noqa: F401 (which fills ELEMENTWISE)
from mrgstreams.distributions.elementwise import ELEMENTWISE, Elementwise
from mrgstreams.distributions.request import (
    Conventions,
    Options,
    Request,
    RequestBuilder,
    build_request,
    validate_options,
)
from mrgstreams.distributions.rows import select_rows
from mrgstreams.distributions.values import get_lengths, is_symbolic
from mrgstreams.engine import cuda
from mrgstreams.engine.device import Device, parse_device
from mrgstreams.engine.kernel import Parameter, cache_plans
from mrgstreams.engine.plan import Binding, DrawPlan

MAX_CACHED_PLANS = 4096

_CONVENTIONS = Conventions()
_FORWARDING_BUILDERS = {
    builder: index
    for index, builder in enumerate(ELEMENTWISE.values())
    if builder.forwards_arguments
}
_plans: dict[Hashable, DrawPlan] = {}


def _create_plan(
    key: Hashable | None,
    request_builder: RequestBuilder,
    device: Device,
    size: Any,
    arguments: tuple[Any, ...],
    options: Options,
) -> DrawPlan:
    """Validate a call, and store its plan under `key` if other such calls can reuse it."""
    validate_options(options, "Generator", "rows")
    device = parse_device(options.get("target"), device)
    if key is not None and request_builder not in _FORWARDING_BUILDERS:
        # Distinct views, so that an array that is passed twice binds to both arguments.
        arguments = tuple([v.view() if type(v) is np.ndarray else v for v in arguments])
    request = _build_concrete_request(request_builder, device, size, arguments, options)
    plan = None if key is None else _create_reusable(request, request_builder, device, arguments)
    if plan is None:
        inputs = (*request.parameters, request.population)
        binding = Binding(request.size, inputs, (), request.rows, request.is_flat)
        return DrawPlan(request.spec, device, binding)
    if len(_plans) >= MAX_CACHED_PLANS:
        _plans.clear()
    _plans[key] = plan
    return plan


# get_plan(request_builder, device, size, arguments, options) returns the plan to execute with
# these `arguments` and `size`. `options` has no `out`.
get_plan = cache_plans(_create_plan, _plans, _FORWARDING_BUILDERS)


def extract_output(
    request_builder: RequestBuilder, device: Device, size: Any, options: Options
) -> tuple[Any, Any]:
    """Remove `out` from `options`, and return it, validated, with the size of the draw.

    `out` supplies the default of `options["dtype"]`, and for an elementwise draw that of `size`.
    """
    out = options.pop("out")
    if out is None:
        return None, size
    if "target" in options:
        device = parse_device(options["target"], device)
    if device is not None:
        out = cuda.view_output(out, device)
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    elif not out.flags.writeable:
        raise ValueError("out is read-only; pass a writeable array")
    if options.get("dtype") is None:
        options["dtype"] = out.dtype
    if size is None and options.get("rows") is None and isinstance(request_builder, Elementwise):
        size = out.shape[: out.ndim - request_builder.core_ndim]
    return out, size


def _build_concrete_request(
    request_builder: RequestBuilder,
    device: Device,
    size: Any,
    arguments: tuple[Any, ...],
    options: Options,
) -> Request:
    rows = options.get("rows")
    if any(map(is_symbolic, (*get_lengths(size), *arguments, rows))):
        raise TypeError(
            "Generator needs concrete arguments, but got a symbolic or Dask value; use "
            "MRG_RandomStreams or Key in a graph, and mrgstreams.dask.Generator with Dask"
        )
    if device is not None:
        arguments = tuple(_wrap_device_array(value, device, rows) for value in arguments)
    request = build_request(request_builder, _CONVENTIONS, size, arguments, options)
    return request if rows is None else select_rows(request, rows)


def _wrap_device_array(value: Any, device: int, rows: Any) -> Any:
    """Keep a GPU array on `device`, unless `rows` must be selected from it on the host."""
    if not cuda.is_device_array(value):
        return value
    parameter = cuda.view_parameter(value, device)
    return parameter if rows is None else parameter.get()


def _create_reusable(
    request: Request, request_builder: RequestBuilder, device: Device, arguments: tuple[Any, ...]
) -> DrawPlan | None:
    """Return None if `request` depends on anything that is not in the cache key."""
    if isinstance(request_builder, Elementwise) and request_builder.forwards_arguments:
        is_forwarded = (
            request.rows is None
            and request.spec.distribution == request_builder.distribution
            and all(map(_is_kernel_input, arguments, request.spec.entry.parameters))
        )
        return DrawPlan(request.spec, device) if is_forwarded else None

    unbound = {id(v): index for index, v in enumerate(arguments) if type(v) is np.ndarray}
    constants, sources = [*request.parameters, request.population], []
    for index, value in enumerate(constants):
        if id(value) in unbound:
            sources.append((index, unbound.pop(id(value))))
            constants[index] = None
    if unbound:  # the request holds a converted copy of an array
        return None
    binding = Binding(request.size, tuple(constants), tuple(sources), request.rows, request.is_flat)
    return DrawPlan(request.spec, device, binding)


def _is_kernel_input(value: Any, parameter: Parameter) -> bool:
    """Whether the kernel reads `value`, which `get_call_key` accepted, without conversion."""
    dtype = np.result_type(value)
    if parameter.dtype == "int64":
        return dtype == np.int64
    return dtype in (np.float32, np.float64) or type(value) in (int, np.int64)
