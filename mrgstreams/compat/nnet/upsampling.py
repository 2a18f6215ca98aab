"""Bilinear upsampling, which Theano keeps in `abstract_conv`."""

import math
from typing import Any

import pytensor
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.convolution import AbstractConv_gradInputs

__all__ = [
    "bilinear_kernel_1D",
    "bilinear_kernel_2D",
    "bilinear_upsampling",
    "frac_bilinear_upsampling",
]


def bilinear_kernel_1D(ratio: Any, normalize: bool = True) -> Variable:
    kernel = (ratio - abs(pt.arange(1 - ratio, ratio))).astype(pytensor.config.floatX)
    return kernel / pt.cast(ratio, kernel.dtype) if normalize else kernel


def bilinear_kernel_2D(ratio: Any, normalize: bool = True) -> Variable:
    rows, columns = ratio if isinstance(ratio, tuple) else (ratio, ratio)
    return bilinear_kernel_1D(rows, normalize)[:, None] * bilinear_kernel_1D(columns, normalize)


def bilinear_upsampling(
    input: TensorLike,
    ratio: Any = None,
    frac_ratio: Any = None,
    batch_size: Any = None,
    num_input_channels: Any = None,
    use_1D_kernel: bool = True,
) -> Variable:
    """Upsample the last two axes by `ratio` or `frac_ratio`. The other parameters are ignored."""
    if (ratio is None) == (frac_ratio is None):
        raise ValueError("give either ratio or frac_ratio")
    return frac_bilinear_upsampling(input, (ratio, 1) if frac_ratio is None else frac_ratio)


def frac_bilinear_upsampling(input: TensorLike, frac_ratio: Any) -> Variable:
    """`frac_ratio` is a numerator and a denominator, or such a pair for each axis."""
    x = pt.as_tensor_variable(input)
    ratios = frac_ratio if isinstance(frac_ratio[0], tuple | list) else [frac_ratio] * 2
    for numerator, denominator in ratios:
        up = int(pt.get_scalar_constant_value(numerator))
        common = math.gcd(up, denominator)
        x = _upsample_rows(x, up // common)[:, :, :: denominator // common].swapaxes(2, 3)
    return x


def _upsample_rows(x: Variable, ratio: int) -> Variable:
    batch, channels, rows, columns = x.shape
    padded = pt.concatenate([x[:, :, :1], x, x[:, :, -1:]], axis=2)
    planes = padded.reshape((batch * channels, 1, rows + 2, columns))
    kernel = bilinear_kernel_1D(ratio).astype(x.dtype)[None, None, :, None]
    margins = 2 * ratio - 1 - (ratio - 1) // 2, ratio + (ratio - 1) // 2
    op = AbstractConv_gradInputs(2, border_mode=(margins, 0), subsample=(ratio, 1))
    shape = batch, channels, rows * ratio, columns
    return op(kernel, planes, shape[2:]).reshape(shape)
