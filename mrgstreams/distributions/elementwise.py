"""The request builder of a distribution whose elements are independent."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike

from mrgstreams.distributions.request import Conventions, Request
from mrgstreams.distributions.values import (
    NUMBERS,
    REALS,
    Shape,
    Value,
    canonicalize_dtype,
    canonicalize_integers,
    canonicalize_numbers,
    canonicalize_reals,
    get_broadcast_shape,
    is_symbolic,
)
from mrgstreams.engine import kernel


class Redraw(Protocol):
    def __call__(
        self, *parameters: Value, distribution: str | None = None, size: Shape | None = None
    ) -> Value:
        """Draw from the same random bits, with other `parameters` or another `distribution`.

        Only a kernel function that reads no random bits may have its own `size`.
        """


# Takes a Redraw and the parameters, and returns each element's derivative by each parameter.
# Redrawing is exact, whereas recovering the standard variate from the sample is not.
type Derivatives = Callable[..., Sequence[Value]]

ELEMENTWISE: dict[str, "Elementwise"] = {}


class Elementwise:
    """Builds requests for an entry of csrc/distributions/list.h, which declares its parameters.

    `derivatives` is the pathwise gradient, or None if the samples are not differentiable.
    """

    core_ndim = 0  # the number of trailing axes that form one sample, and are never partitioned
    forwards_arguments = True  # whether the arguments are the kernel's parameters, in order

    def __init__(
        self,
        distribution: str,
        derivatives: Derivatives | None,
        dtypes: tuple[str, ...] = NUMBERS,
        default_dtype: str = "int64",
    ) -> None:
        self.distribution, self.derivatives = distribution, derivatives
        self.dtypes, self.default_dtype = dtypes, default_dtype
        ELEMENTWISE[distribution] = self

    def __call__(
        self,
        size: Shape | None,
        dtype: DTypeLike | None,
        conventions: Conventions,
        *arguments: Value,
    ) -> Request:
        output_dtype = self.get_output_dtype(dtype, conventions, arguments)
        spec = conventions.create_spec(self.distribution, output_dtype)
        parameters = tuple(map(self.canonicalize_parameter, arguments, spec.entry.parameters))
        return Request(spec, get_broadcast_shape(*parameters) if size is None else size, parameters)

    def get_output_dtype(
        self, dtype: DTypeLike | None, conventions: Conventions, arguments: Sequence[Value]
    ) -> str:
        return canonicalize_dtype(dtype, self.dtypes, self.default_dtype)

    def canonicalize_parameter(self, value: Value, parameter: kernel.Parameter) -> Value:
        convert = canonicalize_integers if parameter.dtype == "int64" else canonicalize_reals
        return convert(value, parameter.name)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_request_builder, (self.distribution,)


def get_request_builder(distribution: str) -> Elementwise:
    return ELEMENTWISE[distribution]


class Continuous(Elementwise):
    """A distribution of real numbers, which the kernel has in single and double precision."""

    def __init__(self, distribution: str, derivatives: Derivatives | None) -> None:
        super().__init__(distribution, derivatives, REALS, "float64")

    def get_output_dtype(
        self, dtype: DTypeLike | None, conventions: Conventions, arguments: Sequence[Value]
    ) -> str:
        """Default to the upcast of floatX and the parameters except Python floats, as in Theano."""
        if dtype is not None or conventions.floatX == "float64":
            return canonicalize_dtype(dtype, self.dtypes, self.default_dtype)
        declared = kernel.find_distribution(self.distribution, "float64").parameters
        parameter_dtypes = [
            np.min_scalar_type(min(value, ~value))
            if type(value) is int
            else canonicalize_numbers(value, parameter.name).dtype
            for value, parameter in zip(arguments, declared, strict=True)
            if type(value) is not float
        ]
        upcast = np.result_type(conventions.floatX, *parameter_dtypes).name
        return upcast if upcast in REALS else "float64"

    def canonicalize_parameter(self, value: Value, parameter: kernel.Parameter) -> Value:
        if is_symbolic(value):
            return canonicalize_numbers(value, parameter.name).astype(parameter.dtype)
        return canonicalize_reals(value, parameter.name)


def differentiate_location_scale(redraw: Redraw, location: Value, scale: Value) -> Sequence[Value]:
    """Return the derivatives of `location + scale * standard_variate`."""
    return 1, redraw(0, 1)
