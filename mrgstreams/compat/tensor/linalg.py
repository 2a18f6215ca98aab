"""`theano.tensor.nlinalg` and `slinalg`, with the op classes that programs instantiate."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorLike, linalg
from pytensor.tensor.linalg.decomposition.eigen import Eigh

from mrgstreams.stored import Stored

type GraphBuilder = Callable[..., Variable]


def _raise_on_nan(result: Variable, message: str) -> Variable:
    """PyTensor returns NaN where LAPACK fails. Programs catch `LinAlgError` and regularize."""
    return CheckAndRaise(np.linalg.LinAlgError, message)(result, ~pt.isnan(result).any())


def Solve(A_structure: str = "general", *_: Any, **__: Any) -> GraphBuilder:
    """Theano's other arguments did not change the result."""

    def solve(A: TensorLike, b: TensorLike) -> Variable:
        if A_structure.endswith("_triangular"):
            solution = linalg.solve_triangular(A, b, lower=A_structure == "lower_triangular")
        else:
            solution = linalg.solve(A, b)
        return _raise_on_nan(solution, "solve(A, b) failed: A is singular, or A or b is not finite")

    return solve


def Cholesky(lower: bool = True, on_error: str = "raise") -> GraphBuilder:
    def cholesky(x: TensorLike) -> Variable:
        factor = linalg.cholesky(x, lower=lower)
        if on_error != "raise":
            return factor
        return _raise_on_nan(factor, "cholesky(x) failed: x is not positive definite")

    return cholesky


solve = Solve()
solve_symmetric = Solve("symmetric")
solve_lower_triangular = Solve("lower_triangular")
solve_upper_triangular = Solve("upper_triangular")
cholesky = Cholesky()


def MatrixInverse() -> GraphBuilder:
    return linalg.inv


def MatrixPinv() -> GraphBuilder:
    return linalg.pinv


def Det() -> GraphBuilder:
    return linalg.det


def ExtractDiag(
    offset: int = 0, axis1: int = 0, axis2: int = 1, view: bool = False
) -> GraphBuilder:
    return partial(pt.diagonal, offset=offset, axis1=axis1, axis2=axis2)


def AllocDiag(offset: int = 0) -> GraphBuilder:
    return partial(pt.diag, k=offset)


def lstsq() -> Callable[..., list[Variable]]:
    """An op class in Theano, despite its name."""

    def solve_least_squares(x: TensorLike, y: TensorLike, rcond: TensorLike) -> list[Variable]:
        solution, *diagnostics = linalg.lstsq(x, y, rcond)
        return [solution.astype("floatX"), *diagnostics]

    return solve_least_squares


def matrix_dot(*args: Any) -> Variable:
    return reduce(pt.dot, args)


def trace(X: TensorLike) -> Variable:
    return pt.diagonal(X).sum()


class NumPyEigh(Stored, Eigh):
    """Calls NumPy, as Theano did. Its LAPACK driver and precision fix the eigenvectors' signs."""

    def perform(self, node: Apply, inputs: list[np.ndarray], outputs: list[list[Any]]) -> None:
        results = np.linalg.eigh(inputs[0], "L" if self.lower else "U")
        for storage, result, variable in zip(outputs, results, node.outputs, strict=True):
            storage[0] = result.astype(variable.dtype, copy=False)


def eigh(a: TensorLike, UPLO: str = "L") -> list[Variable]:
    return NumPyEigh(lower=UPLO == "L", driver="evd")(a)


def eigvalsh(a: TensorLike, b: TensorLike, lower: bool = True) -> Variable:
    return linalg.eigvalsh(a, None if b is pt.NoneConst else b, lower)


def eig(a: TensorLike) -> list[Variable]:
    """Theano kept the dtype of `a`, and so only the real parts for a real matrix."""
    a = pt.as_tensor_variable(a)
    return [part if "complex" in a.dtype else part.real.astype(a.dtype) for part in linalg.eig(a)]


def qr(a: TensorLike, mode: str = "reduced") -> Variable | list[Variable]:
    if mode == "r":
        return linalg.qr(a, mode="economic")[1]
    return linalg.qr(a, mode={"reduced": "economic", "complete": "full"}.get(mode, mode))


def svd(a: TensorLike, full_matrices: int = 1, compute_uv: int = 1) -> Variable | list[Variable]:
    return linalg.svd(a, bool(full_matrices), bool(compute_uv))


def norm(x: TensorLike, ord: float | str | None) -> Variable:
    return linalg.norm(x, float(ord) if ord in ("inf", "-inf") else ord)
