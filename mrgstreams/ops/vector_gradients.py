"""Jacobian-vector products of the distributions whose samples are vectors, at fixed noise.

Each takes a `Redraw`, the parameters and their tangents, and is linear in the tangents.
"""

from collections.abc import Callable, Sequence

import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from mrgstreams.distributions.elementwise import Redraw
from mrgstreams.distributions.vectors import DIRICHLET, NORMAL_WITH_CHOL, NORMAL_WITH_COV

type Tensors = Sequence[TensorVariable]


def _compute_dirichlet_jvp(
    redraw: Redraw, parameters: Tensors, tangents: Tensors
) -> TensorVariable:
    """Differentiate the softmax of log-gamma samples (Figurnov, Mohamed and Mnih, 2018)."""
    (alpha,), (alpha_tangent,) = parameters, tangents
    sample = redraw(alpha)
    # A component that is 0, or is the only nonzero one, is constant. Its derivative may overflow.
    is_interior = (sample > 0) & ((sample > 0).sum(axis=-1, keepdims=True) > 1)
    log_derivative = pt.where(is_interior, redraw(alpha, distribution="loggamma_by_shape"), 0)
    log_tangent = log_derivative * alpha_tangent
    return sample * (log_tangent - (sample * log_tangent).sum(axis=-1, keepdims=True))


def _compute_chol_jvp(redraw: Redraw, parameters: Tensors, tangents: Tensors) -> TensorVariable:
    mean_tangent, chol_tangent = tangents
    return mean_tangent + _multiply_noise(redraw, chol_tangent * _create_lower_mask(parameters[1]))


def _compute_cov_jvp(redraw: Redraw, parameters: Tensors, tangents: Tensors) -> TensorVariable:
    """Differentiate the Cholesky factor (Murray, 2016), in a form that allows a singular one."""
    cov, (mean_tangent, cov_tangent) = parameters[1], tangents
    factor = redraw(cov, distribution="covariance_factor", size=tuple(cov.shape))
    inverse, lower = _compute_left_inverse(factor), _create_lower_mask(factor)
    half_whitened = (cov_tangent + cov_tangent.mT) / 2 @ inverse.mT
    upper_half = (inverse @ half_whitened) * (1 + lower.mT - lower) / 2
    return mean_tangent + _multiply_noise(redraw, half_whitened - factor @ upper_half)


def _compute_left_inverse(factor: TensorVariable) -> TensorVariable:
    """Normalize the rows first, so that `pinv` does not treat a small variance as zero."""
    deviations = pt.sqrt((factor**2).sum(axis=-1, keepdims=True))
    scales = pt.where(deviations > 0, deviations, 1)
    return pt.linalg.pinv(factor / scales) / scales.mT


def _create_lower_mask(matrix: TensorVariable) -> TensorVariable:
    """Return 1 on and below the diagonal. Unlike `pt.tri`, this can be vectorized."""
    ones = pt.ones_like(matrix, dtype="int32")
    return (ones.cumsum(axis=-2) >= ones.cumsum(axis=-1)).astype(matrix.dtype)


def _multiply_noise(redraw: Redraw, matrix: TensorVariable) -> TensorVariable:
    """Return `matrix @ z` for the standard normal vector `z` of each sample."""
    noise = redraw(distribution="uncorrelated_normal")
    if matrix.ndim == 2:  # the gradient is then one product, instead of a matrix for each sample
        return pt.tensordot(noise, matrix, [[noise.ndim - 1], [1]])
    return (matrix * noise[..., None, :]).sum(axis=-1)


VECTOR_JVPS: dict[str, Callable[[Redraw, Tensors, Tensors], TensorVariable]] = {
    DIRICHLET.distribution: _compute_dirichlet_jvp,
    NORMAL_WITH_CHOL.distribution: _compute_chol_jvp,
    NORMAL_WITH_COV.distribution: _compute_cov_jvp,
}
