"""The shapes of a convolution. A length is an integer, a variable, or None if unspecified."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

type Shape = Sequence[Any]
type BorderMode = str | int | Sequence[Any]


def canonicalize_border_mode(mode: Any, convdim: int) -> Any:
    """Return `mode` as a name, or as a tuple with a name, width or pair of widths for each axis."""
    if isinstance(mode, str) and mode in ("valid", "half", "full"):
        return mode
    if isinstance(mode, list | tuple) and [type(name) for name in mode] == [str] * convdim:
        return tuple(canonicalize_border_mode(name, 1) for name in mode)
    widths = [mode] * convdim if isinstance(mode, numbers.Integral) else mode
    if (
        isinstance(widths, list | tuple | np.ndarray)
        and len(widths) == convdim
        and all(np.shape(width) in ((), (2,)) and np.min(width) >= 0 for width in widths)
    ):
        return tuple(tuple(map(int, width)) if np.ndim(width) else int(width) for width in widths)
    raise ValueError(
        f"border_mode is {mode!r}, but must be 'valid', 'half', 'full', a width of at least 0, "
        f"or {convdim} such widths or pairs of widths"
    )


def _compute_padding(mode: Any, span: Any) -> tuple[Any, Any]:
    if isinstance(mode, str):
        canonicalize_border_mode(mode, 1)
        mode = span // 2 if mode == "half" else span - 1 if mode == "full" else 0
    before, after = mode if isinstance(mode, tuple | list) else (mode, mode)
    if any(isinstance(width, int) and width < 0 for width in (before, after)):
        raise ValueError(f"border_mode is {mode!r}, but a width must be at least 0")
    return before, after


def border_mode_to_pad(mode: Any, convdim: int, kshp: Shape) -> tuple[tuple[Any, Any], ...]:
    modes = _broadcast_to_axes(canonicalize_border_mode(mode, convdim), convdim)
    return tuple(_compute_padding(mode, span) for mode, span in zip(modes, kshp, strict=True))


def _broadcast_to_axes(value: Any, count: int) -> Shape:
    return value if isinstance(value, tuple | list) else [value] * count


def _map_spatial_axes(
    compute_length: Callable[..., Any], first: Shape, second: Shape, *options: Any
) -> tuple[Any, ...]:
    mode, subsample, dilation = options
    n = len(subsample)
    modes, dilations = _broadcast_to_axes(mode, n), [1] * n if dilation is None else dilation
    return tuple(map(compute_length, first[-n:], second[-n:], modes, subsample, dilations))


def _has_none(*values: Any) -> bool:
    return any(value is None for value in values)


def get_conv_shape_1axis(
    image_shape: Any, kernel_shape: Any, border_mode: Any, subsample: Any, dilation: Any = 1
) -> Any:
    if _has_none(image_shape, kernel_shape, border_mode, subsample, dilation):
        return None
    span = (kernel_shape - 1) * dilation + 1
    return (image_shape + sum(_compute_padding(border_mode, span)) - span) // subsample + 1


def get_conv_gradinputs_shape_1axis(
    kernel_shape: Any, top_shape: Any, border_mode: Any, subsample: Any, dilation: Any
) -> Any:
    if _has_none(kernel_shape, top_shape, border_mode, dilation) or subsample != 1:
        return None
    span = (kernel_shape - 1) * dilation + 1
    return top_shape + span - 1 - sum(_compute_padding(border_mode, span))


def get_conv_gradweights_shape_1axis(
    image_shape: Any, top_shape: Any, border_mode: Any, subsample: Any, dilation: Any
) -> Any:
    if _has_none(image_shape, top_shape, border_mode, dilation):
        return None
    if subsample != 1 or border_mode == "half":
        return None
    if border_mode == "full":
        return (top_shape - image_shape) // dilation + 1
    return (image_shape + sum(_compute_padding(border_mode, None)) - top_shape) // dilation + 1


def get_conv_output_shape(
    image_shape: Shape,
    kernel_shape: Shape,
    border_mode: BorderMode,
    subsample: Shape,
    filter_dilation: Shape | None = None,
) -> tuple[Any, ...]:
    options = border_mode, subsample, filter_dilation
    lengths = _map_spatial_axes(get_conv_shape_1axis, image_shape, kernel_shape, *options)
    return image_shape[0], kernel_shape[0], *lengths


def get_conv_gradinputs_shape(
    kernel_shape: Shape,
    top_shape: Shape,
    border_mode: BorderMode,
    subsample: Shape,
    filter_dilation: Shape | None = None,
    num_groups: int = 1,
) -> tuple[Any, ...]:
    options = border_mode, subsample, filter_dilation
    lengths = _map_spatial_axes(get_conv_gradinputs_shape_1axis, kernel_shape, top_shape, *options)
    channels = kernel_shape[-len(subsample) - 1]
    return top_shape[0], None if channels is None else channels * num_groups, *lengths


def get_conv_gradweights_shape(
    image_shape: Shape,
    top_shape: Shape,
    border_mode: BorderMode,
    subsample: Shape,
    filter_dilation: Shape | None = None,
    num_groups: int = 1,
    unshared: bool = False,
) -> tuple[Any, ...]:
    options = border_mode, subsample, filter_dilation
    lengths = _map_spatial_axes(get_conv_gradweights_shape_1axis, image_shape, top_shape, *options)
    channels = None if image_shape[1] is None else image_shape[1] // num_groups
    return top_shape[1], *(top_shape[2:] if unshared else ()), channels, *lengths
