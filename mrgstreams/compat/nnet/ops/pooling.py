"""Pooling and its gradients, over the last `ndim` axes.

Each op works on one axis at a time, so time follows the sum of the window's sides, and memory does
not depend on the window. That is exact for ties too: an element equals its window's maximum if and
only if it equals the maximum along one axis, and that equals the maximum along the next.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType
from pytensor.graph.basic import Apply, Variable

from mrgstreams.compat.nnet.ops.windowed import CHUNK_ELEMENTS, Operand, WindowedOp, get_shape
from mrgstreams.compat.nnet.ops.windows import (
    Length,
    Windows,
    accumulate_run,
    list_runs,
    resize_axis,
)
from mrgstreams.linkers.numpy.tiles import run_in_threads

MODES = "max", "sum", "average_inc_pad", "average_exc_pad"


def count_windows(
    length: Length, size: Length, stride: Length, pad: Length, ignore_border: bool
) -> Length:
    """Return the number of windows along an axis of `length` elements."""
    is_symbolic = any(isinstance(n, Variable) for n in (length, size, stride, pad))
    maximum, minimum = (pt.maximum, pt.minimum) if is_symbolic else (max, min)
    length = length + 2 * pad
    if ignore_border:
        return maximum((length - size) // stride + 1, 0)
    return minimum((length - 1) // stride, maximum((length - 1 - size) // stride + 1, 0)) + 1


class PoolingOp(WindowedOp):
    """The inputs are the images, any other arrays, and the vectors `ws`, `stride` and `pad`."""

    __props__ = ("ignore_border", "mode", "ndim")
    array_count = 3

    def __init__(
        self, ignore_border: bool = False, mode: str = "max", ndim: int = 2, openmp: object = None
    ) -> None:
        if mode not in MODES:
            raise ValueError(f"mode must be one of {', '.join(MODES)}, got {mode!r}")
        self.ignore_border, self.mode, self.ndim = bool(ignore_border), mode, ndim

    def _create_node(
        self, arrays: Sequence[Operand], ws: Any, stride: Any, pad: Any, is_pooled: bool
    ) -> Apply:
        arrays = [pt.as_tensor_variable(array) for array in arrays]
        x, n = arrays[0], self.ndim
        if x.ndim < n:
            raise TypeError(f"pooling over {n} axes needs input.ndim >= {n}, got {x.ndim}")
        stride, pad = ws if stride is None else stride, (0,) * n if pad is None else pad
        if isinstance(pad, tuple | list) and any(pad) and not self.ignore_border:
            raise NotImplementedError(f"pad={pad} requires ignore_border=True")
        vectors = [pt.as_tensor_variable(vector) for vector in (ws, stride, pad)]
        for name, vector in zip(("ws", "stride", "pad"), vectors, strict=True):
            if vector.type.shape not in ((n,), (None,)) or "int" not in vector.dtype:
                raise TypeError(f"{name} must be {n} integers, got {vector}")
        shape = (*x.type.shape[:-n], *(None,) * n) if is_pooled else x.type.shape
        inputs = [*(a.astype(x.dtype) for a in arrays), *(v.astype("int64") for v in vectors)]
        return Apply(self, inputs, [pt.tensor(dtype=x.dtype, shape=shape)])

    def get_windows(self, *inputs: Operand) -> list[Windows]:
        shape = get_shape(inputs[0])
        ws, stride, pad = (v if isinstance(v, Variable) else v.tolist() for v in inputs[-3:])
        return [
            Windows(
                count_windows(shape[axis], ws[axis], stride[axis], pad[axis], self.ignore_border),
                ws[axis],
                stride[axis],
                padding=pad[axis],
            )
            for axis in range(-self.ndim, 0)
        ]

    def _get_pooled_shape(self, *inputs: Operand) -> tuple[Length, ...]:
        counts = (windows.count for windows in self.get_windows(*inputs))
        return *get_shape(inputs[0])[: -self.ndim], *counts

    def get_output_shape(self, *inputs: Operand) -> Sequence[Length]:
        return self._get_pooled_shape(*inputs)

    def validate_inputs(self, *inputs: Operand) -> Sequence[int]:
        ws, stride, pad = (vector.tolist() for vector in inputs[-3:])
        if not len(ws) == len(stride) == len(pad) == self.ndim:
            raise ValueError(f"{ws=}, {stride=} and {pad=} must each have {self.ndim} entries")
        if min(*ws, *stride) <= 0:
            raise ValueError(f"{ws=} and {stride=} must be positive")
        if not all(0 <= padding < size for padding, size in zip(pad, ws, strict=True)):
            raise ValueError(f"{pad=} must be at least 0, and smaller than {ws=}")
        if any(pad) and not self.ignore_border:
            raise ValueError(f"{pad=} requires ignore_border=True")
        return self.get_output_shape(*inputs)

    def count_window_elements(self, *inputs: Operand) -> np.ndarray:
        """Return the divisor of each window's average."""
        counts = []
        lengths = inputs[0].shape[-self.ndim :]
        for windows, length in zip(self.get_windows(*inputs), lengths, strict=True):
            margin = windows.padding if self.mode == "average_inc_pad" else 0
            starts = windows.compute_starts()
            stops = np.minimum(starts + windows.size, length + margin)
            counts.append(stops - np.maximum(starts, -margin))
        return np.asarray(math.prod(np.ix_(*counts)))

    def compute(self, out: np.ndarray, *inputs: np.ndarray) -> None:
        windows = dict(enumerate(self.get_windows(*inputs), -self.ndim))
        image_count = math.prod(out.shape[: -self.ndim])
        out, *arrays = (
            x.reshape(image_count, *x.shape[-self.ndim :])
            for x in (out, *inputs[: self.array_count])
        )
        divisors = None
        if self.mode.startswith("average"):
            divisors = self.count_window_elements(*inputs).astype(out.dtype)
        step = max(1, CHUNK_ELEMENTS // 8 // max(1, arrays[0][0].size))

        def fill_chunk(start: int) -> None:
            chunks = [x[start : start + step] for x in arrays]
            out[start : start + step] = self._compute_chunk(windows, divisors, *chunks)

        run_in_threads(fill_chunk, range(0, image_count, step))

    def _compute_chunk(
        self, windows: dict[int, Windows], divisors: np.ndarray | None, *arrays: np.ndarray
    ) -> np.ndarray:
        """Return the result for some of the images. `windows` is keyed by axis."""
        raise NotImplementedError

    def _pool_axis(self, x: np.ndarray, axis: int, windows: Windows) -> np.ndarray:
        ufunc, identity = (np.maximum, _get_lowest(x.dtype)) if self.mode == "max" else (np.add, 0)
        result = np.full(resize_axis(x.shape, axis, windows.count), identity, x.dtype)
        for run in list_runs(windows, x.shape[axis], axis):
            accumulate_run(ufunc, result, run, axis, x[run.source])
        return result

    def _list_maxima(
        self, x: np.ndarray, maxima: np.ndarray, windows: dict[int, Windows]
    ) -> list[np.ndarray]:
        """Return the array before pooling each axis, followed by the final `maxima`."""
        stages = [x]
        for axis in range(-self.ndim, -1):
            stages.append(self._pool_axis(stages[-1], axis, windows[axis]))
        return [*stages, maxima]

    def _apply_related(self, op_class: type["PoolingOp"], *inputs: Variable) -> Variable:
        return op_class(self.ignore_border, self.mode, self.ndim)(*inputs)

    def _apply_jacobian(self, x: Variable, maxima: Variable, *inputs: Variable) -> Variable:
        """Apply the Jacobian of pooling at `x` to the first of `inputs`."""
        if self.mode == "max":
            return self._apply_related(DownsampleFactorMaxGradGrad, x, maxima, *inputs)
        return self._apply_related(Pool, *inputs)


class Pool(PoolingOp):
    array_count = 1

    def make_node(self, x: Operand, ws: Any, stride: Any = None, pad: Any = None) -> Apply:
        return self._create_node([x], ws, stride, pad, is_pooled=True)

    @staticmethod
    def out_shape(
        imgshape: Sequence[Length],
        ws: Any = None,
        ignore_border: bool = False,
        stride: Any = None,
        pad: Any = None,
        ndim: int = 2,
        ds: Any = None,
        st: Any = None,
        padding: Any = None,
    ) -> list[Length]:
        """Return the shape of the result of pooling an array of shape `imgshape`."""
        ws, stride, pad = resolve_aliases(ws, stride, pad, ds, st, padding)
        stride, pad = ws if stride is None else stride, (0,) * ndim if pad is None else pad
        counts = [
            count_windows(imgshape[axis], ws[axis], stride[axis], pad[axis], ignore_border)
            for axis in range(-ndim, 0)
        ]
        return [*imgshape[:-ndim], *counts]

    def _compute_chunk(
        self, windows: dict[int, Windows], divisors: np.ndarray | None, *arrays: np.ndarray
    ) -> np.ndarray:
        (result,) = arrays
        for axis in windows:
            result = self._pool_axis(result, axis, windows[axis])
        return result if divisors is None else result / divisors

    def pullback(
        self, inputs: Sequence[Variable], outputs: Any, cotangents: Sequence[Variable]
    ) -> list[Variable]:
        x, *geometry = inputs
        # Only the gradient of a maximum reads the output, so other modes need not compute it.
        pooled = outputs[0] if self.mode == "max" else cotangents[0]
        gradient = self._apply_related(PoolGrad, x, pooled, cotangents[0], *geometry)
        return [gradient, *(DisconnectedType()() for _ in geometry)]

    def pushforward(
        self, inputs: Sequence[Variable], outputs: Any, tangents: Sequence[Variable]
    ) -> list[Variable]:
        return [self._apply_jacobian(inputs[0], outputs[0], tangents[0], *inputs[1:])]


class PoolGrad(PoolingOp):
    """Sum `gz` over the windows that contain each element. Every tied maximum gets all of it."""

    def make_node(
        self, x: Operand, maxout: Operand, gz: Operand, ws: Any, stride: Any = None, pad: Any = None
    ) -> Apply:
        return self._create_node([x, maxout, gz], ws, stride, pad, is_pooled=False)

    def get_output_shape(self, *inputs: Operand) -> Sequence[Length]:
        return get_shape(inputs[0])

    def validate_inputs(self, *inputs: Operand) -> Sequence[int]:
        shape, expected = super().validate_inputs(*inputs), self._get_pooled_shape(*inputs)
        if inputs[2].shape != expected:
            raise ValueError(f"gz must have the pooled shape {expected}, got {inputs[2].shape}")
        return shape

    def _compute_chunk(
        self, windows: dict[int, Windows], divisors: np.ndarray | None, *arrays: np.ndarray
    ) -> np.ndarray:
        x, maxima, gradient = arrays
        stages = self._list_maxima(x, maxima, windows) if self.mode == "max" else None
        gradient = gradient if divisors is None else gradient / divisors
        for axis in reversed(windows):
            result = np.zeros(resize_axis(gradient.shape, axis, x.shape[axis]), gradient.dtype)
            for run in list_runs(windows[axis], x.shape[axis], axis):
                values = gradient[run.windows]
                if stages:
                    values = values * (stages[axis - 1][run.source] == stages[axis][run.windows])
                result[run.source] += values
            gradient = result
        return gradient

    def pullback(
        self, inputs: Sequence[Variable], outputs: Any, cotangents: Sequence[Variable]
    ) -> list[Variable]:
        x, maxima, _, *geometry = inputs
        return _list_gradients(inputs, self._apply_jacobian(x, maxima, cotangents[0], *geometry))


class DownsampleFactorMaxGradGrad(PoolingOp):
    """Sum `gz` over the positions of each window's maxima."""

    def make_node(
        self, x: Operand, maxout: Operand, gz: Operand, ws: Any, stride: Any = None, pad: Any = None
    ) -> Apply:
        return self._create_node([x, maxout, gz], ws, stride, pad, is_pooled=True)

    def _compute_chunk(
        self, windows: dict[int, Windows], divisors: np.ndarray | None, *arrays: np.ndarray
    ) -> np.ndarray:
        x, maxima, values = arrays
        stages = self._list_maxima(x, maxima, windows)
        for axis in windows:
            result = np.zeros_like(stages[axis])
            for run in list_runs(windows[axis], x.shape[axis], axis):
                is_maximum = stages[axis - 1][run.source] == stages[axis][run.windows]
                accumulate_run(np.add, result, run, axis, values[run.source] * is_maximum)
            values = result
        return values

    def pullback(
        self, inputs: Sequence[Variable], outputs: Any, cotangents: Sequence[Variable]
    ) -> list[Variable]:
        gradient = self._apply_related(PoolGrad, *inputs[:2], cotangents[0], *inputs[3:])
        return _list_gradients(inputs, gradient)


def _get_lowest(dtype: np.dtype) -> float:
    return {"f": -math.inf, "b": False}[dtype.kind] if dtype.kind in "fb" else np.iinfo(dtype).min


def _list_gradients(inputs: Sequence[Variable], gz_gradient: Variable) -> list[Variable]:
    """Return the gradient for each of `inputs`, where the output is linear in `gz` alone."""
    zeros = [variable.zeros_like() for variable in inputs[:2]]
    return [*zeros, gz_gradient, *(DisconnectedType()() for _ in inputs[3:])]


def resolve_aliases(ws: Any, stride: Any, pad: Any, ds: Any, st: Any, padding: Any) -> list[Any]:
    """Return `ws`, `stride` and `pad`, which were `ds`, `st` and `padding` before Theano 0.9."""
    for names, new, old in ("ws and ds", ws, ds), ("stride and st", stride, st):
        if new is not None and old is not None:
            raise ValueError(f"{names} are the same parameter; pass only one of them")
    if ws is None and ds is None:
        raise ValueError("ws, the shape of a window, is required")
    return [new if old is None else old for new, old in ((ws, ds), (stride, st), (pad, padding))]
