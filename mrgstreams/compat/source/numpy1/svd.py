"""The signs that singular vectors had before LAPACK 3.10, on which orthogonal weights depend.

That release changed the sign convention of its plane rotations (`dlartg`). It affects `dgesdd` on
matrices of up to 25 rows or columns, which it decomposes by QR iteration (`dbdsqr`). This module
repeats that iteration with the old rotations. It applies them to one probe, the sum of today's
right singular vectors, so each component of the result is the sign of one vector.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.linalg import svd as _numpy_svd  # bound now, since a program may wrap `np.linalg.svd`

_MAX_ITERATED_SIZE = 25  # larger matrices use divide and conquer, in which few signs changed
_EPSILON = 2.0**-53
_TOLERANCE = _EPSILON**0.875


def restore_signs(svd: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function `svd`, with the old signs for a single real matrix."""

    def call(a: Any, *arguments: Any, **options: Any) -> Any:
        matrix = np.array(a)
        result = svd(a, *arguments, **options)
        is_small = matrix.ndim == 2 and 1 < min(matrix.shape) <= _MAX_ITERATED_SIZE
        is_default = not options.get("hermitian") and options.get("lapack_driver") != "gesvd"
        if is_small and is_default and isinstance(result, tuple) and matrix.dtype.kind in "iuf":
            u, s, vt = map(np.asarray, result)
            signs = _compute_signs(matrix.astype(float), vt[: len(s)].sum(axis=0, dtype=float))
            # A repeated singular value has no unique vector, and so no sign.
            (flipped,) = np.nonzero(abs(signs + 1) < 0.01)
            u[:, flipped] *= -1
            vt[flipped] *= -1
        return result

    return call


def _compute_signs(matrix: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Return the products of `probe` with the old right singular vectors of `matrix`."""
    row_count, column_count = matrix.shape
    size = min(matrix.shape)
    if max(matrix.shape) >= size * 11 // 6:  # `dgesdd` factors such a matrix first
        if row_count >= column_count:
            matrix = np.linalg.qr(matrix, mode="r")
        else:
            q, r = np.linalg.qr(matrix.T)
            matrix, probe = r.T, probe @ q
    diagonal, superdiagonal, components = _bidiagonalize(matrix.copy(), probe.copy())
    _diagonalize(diagonal, superdiagonal, components)
    return (np.sign(diagonal) * components)[np.argsort(-np.abs(diagonal))]


def _reflect_rows(matrix: np.ndarray, *others: np.ndarray) -> None:
    """Apply the Householder reflection that zeroes `matrix[1:, 0]`, also to `others`."""
    if matrix[1:, :1].any():
        vector = matrix[:, 0].copy()
        vector[0] += math.copysign(np.linalg.norm(vector), vector[0])
        for array in (matrix, *others):
            array -= np.multiply.outer(vector, vector @ array) * (2 / (vector @ vector))


def _bidiagonalize(matrix: np.ndarray, probe: np.ndarray) -> tuple[list[float], ...]:
    """Reduce `matrix` as `dgebrd` does. Return its two diagonals, and the transformed `probe`."""
    size = min(matrix.shape)
    is_wide = matrix.shape[1] > size
    for i in range(size):
        if is_wide:
            _reflect_rows(matrix[i:, i:].T, probe[i:])
            _reflect_rows(matrix[i + 1 :, i:])
        else:
            _reflect_rows(matrix[i:, i:])
            _reflect_rows(matrix[i:, i + 1 :].T, probe[i + 1 :])
    d, e = matrix.diagonal().tolist(), matrix.diagonal(-1 if is_wide else 1).tolist()
    for i in range(size - 1) if is_wide else ():  # rotate the lower diagonal to the upper one
        cosine, sine, d[i] = _compute_rotation(d[i], e[i])
        e[i], d[i + 1] = sine * d[i + 1], cosine * d[i + 1]
    return d, e, probe[:size].tolist()


def _compute_rotation(f: float, g: float) -> tuple[float, float, float]:
    """Return the cosine, the sine and the result of the old rotation that zeroes `g`."""
    if g == 0:
        return 1.0, 0.0, f
    if f == 0:
        return 0.0, 1.0, g
    r = math.hypot(f, g) * (-1 if f < -abs(g) else 1)
    return f / r, g / r, r


def _estimate_smallest(d: list[float], e: list[float]) -> list[float]:
    """Return a lower bound of the smallest singular value of each leading submatrix."""
    bounds = [abs(d[0])]
    for value, coupling in zip(d[1:], e, strict=True):
        bounds.append(bounds[-1] and abs(value) * bounds[-1] / (bounds[-1] + abs(coupling)))
    return bounds


def _diagonalize(d: list[float], e: list[float], probe: list[float]) -> None:
    """Run `dbdsqr` in place on the diagonal `d` and the superdiagonal `e`."""
    size = len(d)
    threshold = _TOLERANCE * min(_estimate_smallest(d, e)) / math.sqrt(size)
    last, previous_block, step = size - 1, (-1, -1), 1
    for _ in range(6 * size**2):
        if last <= 0:
            return
        first = next((i + 1 for i in range(last - 1, -1, -1) if abs(e[i]) <= threshold), 0)
        block, couplings = slice(first, last + 1), slice(first, last)
        if last - first == 1:  # the formula for two rows has not changed
            _, values, vt = _numpy_svd([[d[first], e[first]], [0, d[last]]])
            d[block], probe[block] = values.tolist(), (vt @ probe[block]).tolist()
        if last - first <= 1:
            last = first - 1
            continue
        if first > previous_block[1] or last < previous_block[0]:
            step = 1 if abs(d[first]) >= abs(d[last]) else -1
        # An upward sweep is a downward one on the reversed transpose.
        block_d, block_e, block_probe = d[block][::step], e[couplings][::step], probe[block][::step]
        if not _deflate(block_d, block_e):
            previous_block = first, last
            shift = _compute_shift(block_d, block_e, size)
            sweep = (
                _sweep_with_shift(block_d, block_e, shift) if shift else _sweep(block_d, block_e)
            )
            for i, rotations in enumerate(sweep):
                cosine, sine = rotations[step < 0]
                x, y = block_probe[i : i + 2]
                block_probe[i : i + 2] = cosine * x + sine * y, cosine * y - sine * x
        d[block], e[couplings], probe[block] = block_d[::step], block_e[::step], block_probe[::step]


def _deflate(d: list[float], e: list[float]) -> bool:
    """Zero one negligible element of `e`, and return whether there was one."""
    candidates = [(-1, abs(d[-1])), *enumerate(_estimate_smallest(d, e)[:-1])]
    for index, bound in candidates:
        if abs(e[index]) <= _TOLERANCE * bound:
            e[index] = 0.0
            return True
    return False


def _compute_shift(d: list[float], e: list[float], size: int) -> float:
    """Return the smaller singular value of the last two rows, or 0 if that would lose accuracy."""
    ratio = min(_estimate_smallest(d, e)) / max(map(abs, d + e))
    if size * _TOLERANCE * ratio <= max(_EPSILON, _TOLERANCE / 100):
        return 0.0
    f, h = abs(d[-2]), abs(d[-1])
    shift = 2 * f * h / (math.hypot(f + h, e[-1]) + math.hypot(f - h, e[-1]))
    return 0.0 if (shift / d[0]) ** 2 < _EPSILON else shift


# For each pair of rows, the cosine and the sine of the right and of the left rotation.
type Rotations = list[tuple[tuple[float, float], tuple[float, float]]]


def _sweep(d: list[float], e: list[float]) -> Rotations:
    """Apply one QR step without a shift."""
    rotations, cosine, left_cosine, left_sine = [], 1.0, 1.0, 0.0
    for i in range(len(e)):
        cosine, sine, r = _compute_rotation(d[i] * cosine, e[i])
        if i:
            e[i - 1] = left_sine * r
        left_cosine, left_sine, d[i] = _compute_rotation(left_cosine * r, d[i + 1] * sine)
        rotations.append(((cosine, sine), (left_cosine, left_sine)))
    d[-1], e[-1] = d[-1] * cosine * left_cosine, d[-1] * cosine * left_sine
    return rotations


def _sweep_with_shift(d: list[float], e: list[float], shift: float) -> Rotations:
    """Apply one implicit QR step."""
    rotations = []
    f, g = (abs(d[0]) - shift) * (math.copysign(1, d[0]) + shift / d[0]), e[0]
    for i in range(len(e)):
        cosine, sine, r = _compute_rotation(f, g)
        if i:
            e[i - 1] = r
        f, e[i] = cosine * d[i] + sine * e[i], cosine * e[i] - sine * d[i]
        g, d[i + 1] = sine * d[i + 1], cosine * d[i + 1]
        left_cosine, left_sine, d[i] = _compute_rotation(f, g)
        f = left_cosine * e[i] + left_sine * d[i + 1]
        d[i + 1] = left_cosine * d[i + 1] - left_sine * e[i]
        if i + 1 < len(e):
            g, e[i + 1] = left_sine * e[i + 1], left_cosine * e[i + 1]
        rotations.append(((cosine, sine), (left_cosine, left_sine)))
    e[-1] = f
    return rotations
