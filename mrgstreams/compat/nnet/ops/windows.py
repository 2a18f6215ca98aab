"""Sliding windows along one axis of a NumPy array. Axes are negative indices."""

from functools import lru_cache
from types import EllipsisType
from typing import Any, NamedTuple, Self

import numpy as np

type Length = Any  # an int or an integer scalar variable
type Index = tuple[EllipsisType | int | slice, ...]


class Windows(NamedTuple):
    """`count` windows of `size` taps each."""

    count: Length  # type: ignore[assignment]
    size: Length
    stride: Length = 1
    dilation: Length = 1
    padding: Length = 0  # the first window starts at index -padding

    def reverse_taps(self) -> Self:
        """Return the same windows with the order of their taps reversed."""
        span = (self.size - 1) * self.dilation
        return self._replace(dilation=-self.dilation, padding=self.padding - span)

    def compute_starts(self) -> np.ndarray:
        return np.arange(self.count) * self.stride - self.padding


class Run(NamedTuple):
    """The in-range elements of one tap of several windows, or of several taps of one window."""

    taps: int | slice
    windows: Index  # into an array with one element for each window; keeps the axis
    source: Index  # into the array that the windows slide over


@lru_cache(maxsize=4096)
def list_runs(windows: Windows, length: int, axis: int) -> list[Run]:
    """Partition the in-range taps of `windows` into the fewest strided slices."""
    positions = np.arange(windows.size)[:, None] * windows.dilation + windows.compute_starts()
    is_per_tap = windows.size <= windows.count
    step = windows.stride if is_per_tap else windows.dilation
    trailing = [slice(None)] * (-1 - axis)
    runs = []
    for index, line in enumerate(positions if is_per_tap else positions.T):
        if in_range := np.flatnonzero((line >= 0) & (line < length)).tolist():
            stop = int(line[in_range[-1]]) + step
            source = slice(int(line[in_range[0]]), stop if stop >= 0 else None, step)
            covered = slice(in_range[0], in_range[-1] + 1)
            taps, selected = (index, covered) if is_per_tap else (covered, slice(index, index + 1))
            runs.append(Run(taps, (..., selected, *trailing), (..., source, *trailing)))
    return runs


def resize_axis(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[len(shape) + axis + 1 :])


def _is_identity(windows: Windows, length: int) -> bool:
    return (windows.count, windows.size, windows.stride, windows.padding) == (length, 1, 1, 0)


def _select_taps(patches: np.ndarray, run: Run, axis: int) -> np.ndarray:
    """Return the view of `patches` that corresponds, element by element, to `run.source`."""
    view = patches[:, run.taps][run.windows]
    return view.swapaxes(1, axis)[:, 0] if isinstance(run.taps, slice) else view


def unfold(x: np.ndarray, axis: int, windows: Windows) -> np.ndarray:
    """Replace `axis` of `x` with the windows, and insert their taps as axis 1. Pads with 0."""
    length = x.shape[axis]
    if _is_identity(windows, length):
        return x[:, None]
    first, *others = resize_axis(x.shape, axis, windows.count)
    starts = (-windows.padding, (windows.count - 1) * windows.stride - windows.padding)
    span = (windows.size - 1) * windows.dilation
    is_padded = starts[0] + min(span, 0) < 0 or starts[1] + max(span, 0) >= length
    patches = (np.zeros if is_padded else np.empty)((first, windows.size, *others), x.dtype)
    for run in list_runs(windows, length, axis):
        _select_taps(patches, run, axis)[...] = x[run.source]
    return patches


def fold(patches: np.ndarray, axis: int, windows: Windows, length: int) -> np.ndarray:
    """The adjoint of `unfold`: each of `length` elements is the sum of the taps that read it."""
    if _is_identity(windows, length):
        return patches[:, 0]
    result = np.zeros(resize_axis(patches[:, 0].shape, axis, length), patches.dtype)
    for run in list_runs(windows, length, axis):
        result[run.source] += _select_taps(patches, run, axis)
    return result


def accumulate_run(ufunc: np.ufunc, out: np.ndarray, run: Run, axis: int, x: np.ndarray) -> None:
    """Combine `x`, the values at `run.source`, into the windows' elements of `out`."""
    if isinstance(run.taps, slice):
        x = ufunc.reduce(x, axis, out.dtype, keepdims=True)
    ufunc(out[run.windows], x, out=out[run.windows])
