"""The execution of an eager draw, on the CPU or a GPU."""

from typing import Any, NamedTuple

import numpy as np

from mrgstreams.engine import cuda, kernel
from mrgstreams.engine.arrays import get_numpy_dtype
from mrgstreams.engine.device import Device
from mrgstreams.engine.kernel import Array, Spec, draw_sample
from mrgstreams.engine.state import reserve_streams

type Size = int | tuple[int, ...] | None


class Binding(NamedTuple):
    """Maps the arguments of a call to the inputs of the kernel."""

    size: tuple[int, ...]
    # The kernel's parameters and then the population, with None where an argument goes.
    constants: tuple[Any, ...]
    # For each such input, its index in `constants` and the index of its argument.
    sources: tuple[tuple[int, int], ...] = ()
    rows: Array | None = None
    is_flat: bool = False  # whether the population is indexed as a flattened array


class DrawPlan:
    """A validated call, which any call with the same cache key can execute again.

    Without a `binding`, the arguments are the kernel's parameters, and the size is free.
    """

    def __init__(self, spec: Spec, device: Device = None, binding: Binding | None = None) -> None:
        self.spec, self.device, self.binding = spec, device, binding
        self.packed_spec, self.dtype = kernel.pack(spec), get_numpy_dtype(spec.dtype)
        self._is_bfloat16 = spec.dtype == "bfloat16"  # which the kernel returns as uint16
        self._is_direct = device is None and binding is None and not self._is_bfloat16
        self._draw_scalars = None if device is None else cuda.create_scalar_draw(device, spec)

    def execute(
        self, state: Array, parameters: tuple[Any, ...], out: Any = None, size: Size = None
    ) -> Any:
        """Draw from the stream that starts at `state`, and advance `state` by one stream in place.

        Returns `out` if it is given, a NumPy scalar for a 0-d sample on the CPU, or else a new
        array. If it raises, `state` is unchanged. `size=None` is the shape of `out`, or else the
        broadcast shape of `parameters`.
        """
        if self._is_direct and out is None:
            return draw_sample(self.packed_spec, state, size, parameters)
        rows = population = None
        if self.binding is not None:
            size, constants, sources, rows, is_flat = self.binding
            inputs = list(constants)
            for input_index, argument_index in sources:
                inputs[input_index] = parameters[argument_index]
            population, parameters = inputs.pop(), tuple(inputs)
            if is_flat:
                population = population.ravel()

        if self._draw_scalars and out is None and rows is None and population is None:
            sample = self._draw_scalars(state, size, parameters, None, None)
            if sample is not None:
                return sample

        # If nothing can fail after the kernel returns, the kernel holds the reservation.
        is_one_step = self.device is None and population is None
        if is_one_step and out is None and rows is None:
            sample = draw_sample(self.packed_spec, state, size, parameters)
            return sample.view(self.dtype) if self._is_bfloat16 else sample
        if type(size) is not tuple or self.device is not None:
            size = _resolve_size(size, parameters, out)
        if out is not None:
            self._validate_output(out, size, rows, population)
            if is_one_step and _can_fill_in_place(out, (*parameters, rows)):
                return kernel.draw(self.packed_spec, state, size, parameters, rows, out)

        draw = self._draw_on_cpu if self.device is None else self._draw_on_gpu
        with reserve_streams(state) as start:
            return draw(start, size, parameters, rows, population, out)

    def _draw_on_cpu(
        self,
        start: Array,
        size: tuple[int, ...],
        parameters: tuple[Any, ...],
        rows: Array | None,
        population: Array | None,
        out: Array | None,
    ) -> Any:
        sample = kernel.draw(self.packed_spec, start, size, parameters, rows, None)
        if self._is_bfloat16:
            sample = sample.view(self.dtype)
        if population is not None:
            sample = population[sample]  # which is a scalar if it has no axis
        elif not sample.ndim:
            sample = sample[()]
        if out is None:
            return sample
        out[...] = sample
        return out

    def _draw_on_gpu(
        self,
        start: Array,
        size: tuple[int, ...],
        parameters: tuple[Any, ...],
        rows: Array | None,
        population: Array | None,
        out: Any,
    ) -> Any:
        assert self.device is not None
        sample = cuda.draw(self.device, self.spec, start, size, parameters, rows, out, population)
        return sample if out is None else out.owner

    def _validate_output(
        self, out: Any, size: tuple[int, ...], rows: Array | None, population: Array | None
    ) -> None:
        shape, dtype = size if rows is None else rows.shape + size[1:], self.dtype
        if population is not None:
            shape, dtype = shape + population.shape[1:], population.dtype
        if out.shape != shape:
            raise ValueError(f"out has shape {out.shape}, but the draw has shape {shape}")
        if out.dtype != dtype:
            raise TypeError(f"out has dtype {out.dtype}, but the draw has dtype {dtype}")


def _resolve_size(size: Size, parameters: tuple[Any, ...], out: Any) -> tuple[int, ...]:
    if size is not None:
        return tuple(map(int, size)) if isinstance(size, tuple) else (int(size),)
    if out is not None:
        return out.shape
    return kernel.broadcast_shapes([p.shape for p in parameters if type(p) is np.ndarray])


def _can_fill_in_place(out: Array, inputs: tuple[Any, ...]) -> bool:
    """Whether the kernel can write to `out` while it reads `inputs`."""
    for value in inputs:
        if type(value) is np.ndarray and np.may_share_memory(out, value):
            return False
    return out.flags.carray
