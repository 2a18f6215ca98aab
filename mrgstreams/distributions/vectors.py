"""The distributions whose sample is a vector: the Dirichlet and the multivariate normal."""

from collections.abc import Sequence
from typing import Any, Unpack

from numpy.typing import DTypeLike

from mrgstreams.distributions.calls import (
    Arguments,
    could_have_length,
    infer_static_shape,
    is_integer,
    is_shape,
    size_first,
)
from mrgstreams.distributions.elementwise import Continuous
from mrgstreams.distributions.family import Family
from mrgstreams.distributions.request import Conventions, Options, Request
from mrgstreams.distributions.values import (
    Operand,
    Shape,
    Size,
    Value,
    canonicalize_reals,
    canonicalize_size,
    get_broadcast_shape,
    get_shape,
)
from mrgstreams.engine import kernel


class Vector(Continuous):
    """An entry of csrc/distributions/vectors.h. Its gradient is in ops/vector_gradients.py.

    Its last parameter gives the length of a sample, which the request appends to the size.
    """

    core_ndim = 1
    forwards_arguments = False

    def __init__(self, distribution: str) -> None:
        super().__init__(distribution, None)

    def __call__(
        self,
        size: Shape | None,
        dtype: DTypeLike | None,
        conventions: Conventions,
        *arguments: Value,
    ) -> Request:
        request = super().__call__((), dtype, conventions, *arguments)
        if size is None:
            size = _broadcast_batch_shapes(request.parameters, request.spec.entry.parameters)
        sample_length = get_shape(request.parameters[-1])[-1]
        return request._replace(size=canonicalize_size((*size, sample_length)))

    def canonicalize_parameter(self, value: Value, parameter: kernel.Parameter) -> Value:
        # The kernel upcasts float32 itself. A cast in the graph would upcast the gradient too.
        if parameter.dtype == "float64":
            array = canonicalize_reals(value, parameter.name)
        else:
            array = super().canonicalize_parameter(value, parameter)
        if parameter.name == "mean" and not array.ndim:
            return array[None]
        if array.ndim < parameter.core_ndim:
            kind = "vector" if parameter.core_ndim == 1 else "matrix"
            raise ValueError(
                f"{parameter.name} must be a {kind}, or an array of them, but its ndim is "
                f"{array.ndim}"
            )
        return array


def _broadcast_batch_shapes(values: Sequence[Value], declared: Sequence[kernel.Parameter]) -> Shape:
    batched = [
        (v, p.core_ndim) for v, p in zip(values, declared, strict=True) if v.ndim > p.core_ndim
    ]
    if len(batched) < 2:
        return next((get_shape(value)[:-core] for value, core in batched), ())
    # With its core axes replaced by two empty ones, any parameter broadcasts with any other.
    emptied = [(value if core == 2 else value[..., None])[..., :0, :0] for value, core in batched]
    return get_broadcast_shape(*emptied)[:-2]


def _could_be_mean(first: Any, keywords: Arguments) -> bool:
    if is_integer(first):
        return False
    if not is_shape(first, keywords):
        return True
    cov_shape = infer_static_shape(keywords.get("cov"))
    return bool(cov_shape) and could_have_length(first, cov_shape[-1])


DIRICHLET = Vector("dirichlet")
NORMAL_WITH_COV = Vector("multivariate_normal")
NORMAL_WITH_CHOL = Vector("cholesky_normal")


class VectorFamily[Result](Family[Result]):
    @size_first("alpha size")
    def dirichlet(
        self, size: Size | None = None, *, alpha: Operand, **options: Unpack[Options]
    ) -> Result:
        """Draw probability vectors from the Dirichlet distribution, along the last axis.

        Parameters
        ----------
        size
            The shape of the result without its last axis. Defaults to the batch shape of the
            parameters.
        alpha
            The concentration of each class, along the last axis.

        Examples
        --------
        >>> Generator(0).dirichlet(2, alpha=[1, 2, 7]).round(3)
        array([[0.04 , 0.246, 0.714],
               [0.143, 0.086, 0.771]])
        """
        return self._draw(DIRICHLET, size, (alpha,), options)

    @size_first("mean cov size", is_ambiguous=_could_be_mean)
    def multivariate_normal(
        self,
        size: Size | None = None,
        *,
        mean: Operand = 0.0,
        cov: Operand | None = None,
        chol: Operand | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """Draw vectors from the multivariate normal distribution, along the last axis.

        Parameters
        ----------
        size
            The shape of the result without its last axis. Defaults to the batch shape of the
            parameters.
        mean
            The mean, along the last axis, or one number for every component.
        cov
            The covariance, along the last two axes. It may be singular.
        chol
            Instead of `cov`, its lower triangular Cholesky factor.

        Examples
        --------
        >>> Generator(0).multivariate_normal(2, mean=[0, 10], cov=[[1, 0.9], [0.9, 1]]).round(2)
        array([[-2.63,  7.6 ],
               [-0.95,  9.42]])
        """
        if (cov is None) == (chol is None):
            raise TypeError("multivariate_normal needs either cov or chol, and not both")
        if chol is None:
            return self._draw(NORMAL_WITH_COV, size, (mean, cov), options)
        return self._draw(NORMAL_WITH_CHOL, size, (mean, chol), options)
