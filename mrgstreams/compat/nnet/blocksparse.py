"""Products with a few blocks of a matrix, which each row of a batch chooses for itself."""

from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

__all__ = ["sparse_block_dot", "sparse_block_gemv", "sparse_block_outer"]


def _select_blocks(matrix: Any, rows: Any, columns: Any) -> Variable:
    return pt.as_tensor_variable(matrix)[pt.expand_dims(rows, 2), pt.expand_dims(columns, 1)]


def sparse_block_gemv(
    o: Any, W: TensorLike, h: TensorLike, inputIdx: TensorLike, outputIdx: TensorLike
) -> Variable:
    products = pt.expand_dims(h, (2, 3)) @ _select_blocks(W, inputIdx, outputIdx)
    return o + products.sum(axis=(1, 3))


def sparse_block_outer(
    o: Any, x: TensorLike, y: Any, xIdx: TensorLike, yIdx: TensorLike, alpha: Any = None
) -> Variable:
    products = pt.expand_dims(x, (2, 4)) * pt.expand_dims(y, (1, 3))
    return pt.inc_subtensor(
        _select_blocks(o, xIdx, yIdx), products if alpha is None else alpha * products
    )


def sparse_block_dot(
    W: TensorLike, h: TensorLike, inputIdx: TensorLike, b: TensorLike, outputIdx: TensorLike
) -> Variable:
    if h.ndim == 2:
        h, inputIdx, outputIdx = map(pt.shape_padleft, (h, inputIdx, outputIdx))
    return sparse_block_gemv(pt.as_tensor_variable(b)[outputIdx], W, h, inputIdx, outputIdx)
