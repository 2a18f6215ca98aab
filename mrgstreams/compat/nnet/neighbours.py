"""The patches of images, as the rows of a matrix."""

import functools
from typing import Any

import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorLike

from mrgstreams.compat.nnet.ops.shapes import border_mode_to_pad
from mrgstreams.compat.tensor.broadcasting import unbroadcast

__all__ = ["Images2Neibs", "images2neibs", "neibs2images"]

_MODES = "valid", "half", "full", "ignore_borders", "wrap_centered"


def images2neibs(
    ten4: TensorLike, neib_shape: Any, neib_step: Any = None, mode: str = "valid"
) -> Variable:
    """Return a matrix with one row for each patch of shape `neib_shape` in `ten4`."""
    if mode not in _MODES:
        raise NotImplementedError(f"mode is {mode!r}, but must be one of {', '.join(_MODES)}")
    x, widths = pt.as_tensor_variable(ten4), pt.cast(neib_shape, "int64")
    steps = widths if neib_step is None else pt.cast(neib_step, "int64")
    if x.ndim != 4:
        raise TypeError(f"ten4 must have 4 axes, not {x.ndim}")
    positive = CheckAndRaise(ValueError, "neib_shape and neib_step must be positive")
    steps = positive(steps, pt.all((widths > 0) & (steps > 0)))
    for axis in 3, 2:
        x = _unfold_axis(x, axis, widths[axis - 2], steps[axis - 2], mode)
    patches = x.swapaxes(3, 4)
    rows = patches.reshape((pt.prod(patches.shape[:4]), widths[0] * widths[1]))
    return unbroadcast(rows, 0, 1)


def _unfold_axis(x: Variable, axis: int, width: Variable, step: Variable, mode: str) -> Variable:
    """Replace `axis` of `x` with two axes: the patches along it, and their elements."""
    length = x.shape[axis]
    if mode == "wrap_centered":
        check = CheckAndRaise(TypeError, "wrap_centered needs an odd neib_shape within the image")
        length = check(length, pt.eq(width % 2, 1), width <= length)
        indices = pt.arange(0, length, step)[:, None] + pt.arange(width) - width // 2
        return x.take(indices % length, axis)
    ((padding, _),) = border_mode_to_pad(mode.replace("ignore_borders", "valid"), 1, [width])
    last_start = length + 2 * padding - width
    if mode != "ignore_borders":
        check = CheckAndRaise(TypeError, "the patches must tile the image; try ignore_borders")
        last_start = check(last_start, last_start >= 0, pt.eq(last_start % step, 0))
    indices = pt.arange(0, last_start + 1, step)[:, None] + pt.arange(width) - padding
    # An index beyond either end selects the zero that is appended.
    zeros = pt.zeros_like(x[*[slice(None)] * axis, :1])
    return pt.concatenate([x, zeros], axis).take(pt.clip(indices, -1, length), axis)


def Images2Neibs(mode: str = "valid") -> Any:
    return functools.partial(images2neibs, mode=mode)


def neibs2images(
    neibs: TensorLike, neib_shape: Any, original_shape: Any, mode: str = "valid"
) -> Variable:
    """The inverse of `images2neibs` with its default step. Ignored borders become 0."""
    if mode not in ("valid", "ignore_borders"):
        raise NotImplementedError(f"mode is {mode!r}, but must be valid or ignore_borders")
    neibs, (height, width) = pt.as_tensor_variable(neibs), (neib_shape[0], neib_shape[1])
    shape = [original_shape[axis] for axis in range(4)]
    rows, columns = shape[2] // height, shape[3] // width
    tiles = neibs.reshape((*shape[:2], rows, columns, height, width)).swapaxes(3, 4)
    if mode == "valid":
        return tiles.reshape(shape)
    covered = pt.zeros(shape, neibs.dtype)[:, :, : rows * height, : columns * width]
    return pt.set_subtensor(covered, tiles.reshape(covered.shape))
