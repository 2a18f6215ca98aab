"""`theano.sandbox.rng_mrg.MRG_RandomStreams`: the library's streams, subclassable as Theano's."""

import math
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph.basic import Variable
from pytensor.scalar import upcast
from pytensor.tensor import TensorLike

from mrgstreams import streams
from mrgstreams.compat.notices import suppress_pytensor_warnings, warn_once
from mrgstreams.ops.state import StateVariable

__all__ = ["MRG_RandomStream", "MRG_RandomStreams"]

_TRUNCATED_NORMAL_WARNING = (
    "Theano's truncated normals had the wrong distribution, so this draw has different values, "
    "from the correct one. Later draws are the same as Theano's"
)


class MRG_RandomStreams(streams.MRG_RandomStreams):
    """Theano derived every draw from `self.uniform`, so overriding that method changes them all.

    The library samples each distribution in one op. The graphs here are used only if `uniform` is
    overridden.
    """

    def binomial(  # type: ignore[override]
        self,
        size: Any = None,
        n: TensorLike = 1,
        p: TensorLike = 0.5,
        ndim: int | None = None,
        dtype: str = "int64",
        nstreams: int | None = None,
        **options: Any,
    ) -> Variable:
        if not (self._overrides_uniform and isinstance(n, int) and n == 1):
            options.update(ndim=ndim, dtype=dtype, nstreams=nstreams)
            return super().binomial(size, n=n, p=p, **options)
        return pt.cast(self.uniform(size=size, nstreams=nstreams, **options) < p, dtype)

    def normal(  # type: ignore[override]
        self,
        size: Any,
        avg: TensorLike = 0.0,
        std: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: str | None = None,
        nstreams: int | None = None,
        truncate: bool = False,
        **options: Any,
    ) -> Variable:
        if truncate:
            warn_once(_TRUNCATED_NORMAL_WARNING)
        if truncate or not self._overrides_uniform:
            options.update(ndim=ndim, dtype=dtype, nstreams=nstreams)
            return super().normal(size, avg=avg, std=std, truncate=truncate, **options)
        avg, std = pt.as_tensor_variable(avg), pt.as_tensor_variable(std)
        dtype = dtype or upcast(pytensor.config.floatX, avg.dtype, std.dtype)
        count = pt.prod(size, dtype="int64")
        uniforms = self.uniform(
            (count + count % 2,),
            low=0.0,
            high=1.0,
            ndim=1,
            dtype=dtype,
            nstreams=nstreams,
            **options,
        )
        half = uniforms.shape[0] // 2
        radii = pt.sqrt(-2 * pt.log(uniforms[:half]))
        angles = np.asarray(2 * math.pi, uniforms.dtype) * uniforms[half:]
        normals = pt.concatenate([radii * pt.cos(angles), radii * pt.sin(angles)])[:count]
        return pt.cast(normals.reshape(size, ndim=ndim) * std + avg, dtype)

    def truncated_normal(self, *arguments: Any, **options: Any) -> Variable:
        warn_once(_TRUNCATED_NORMAL_WARNING)
        return super().truncated_normal(*arguments, **options)

    def multinomial(  # type: ignore[override]
        self,
        size: Any = None,
        n: TensorLike = 1,
        pvals: TensorLike | None = None,
        ndim: int | None = None,
        dtype: str = "int64",
        nstreams: int | None = None,
        **options: Any,
    ) -> Variable:
        if not self._overrides_uniform:
            options.update(ndim=ndim, dtype=dtype, nstreams=nstreams)
            return super().multinomial(size, n=n, pvals=pvals, **options)
        pvals = pt.as_tensor_variable(pvals)
        uniforms = self.uniform(size=pvals.shape[:1] * n, ndim=1, nstreams=nstreams, **options)
        return compute_multinomial(pvals, uniforms, n).astype(dtype)

    def choice(  # type: ignore[override]
        self,
        size: Any = 1,
        a: TensorLike | None = None,
        replace: bool = True,
        p: TensorLike | None = None,
        ndim: int | None = None,
        dtype: str = "int64",
        nstreams: int | None = None,
        **options: Any,
    ) -> Variable:
        if replace or a is not None or not self._overrides_uniform:
            options.update(ndim=ndim, dtype=dtype, nstreams=nstreams)
            return super().choice(size, a=a, replace=replace, p=p, **options)
        p = pt.as_tensor_variable(p)
        uniforms = self.uniform(size=p.shape[:1] * size, ndim=1, nstreams=nstreams, **options)
        return compute_choice(p, uniforms, size).astype(dtype)

    def multinomial_wo_replacement(  # type: ignore[override]
        self,
        size: Any = None,
        n: TensorLike = 1,
        pvals: TensorLike | None = None,
        *arguments: Any,
        **options: Any,
    ) -> Variable:
        return self.choice(n, None, False, pvals, *arguments, **options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "rstate" not in state:
            super().__setstate__(state)
            return
        MRG_RandomStreams.__init__(self)  # Theano pickled it
        for name, value in state.items():
            setattr(self, name, value)
        self.state_updates = [
            (_convert_to_state_variable(table), *rest) for table, *rest in self.state_updates
        ]

    @property
    def _overrides_uniform(self) -> bool:
        return getattr(self.uniform, "__func__", None) is not streams.MRG_RandomStreams.uniform


MRG_RandomStream = MRG_RandomStreams


def _convert_to_state_variable(table: Variable) -> StateVariable:
    """Return a `StateVariable`, as seeding and checkpoints require, on the storage of `table`."""
    state = StateVariable(table.type, value=None, strict=None, container=table.container)
    state.nstreams, state.words = len(table.get_value(borrow=True)), None
    state.tag.is_rng = True
    return state


def compute_multinomial(p: Variable, uniforms: Variable, n: TensorLike) -> Variable:
    """Return the class counts of `n` categorical draws from each row of `p`."""
    return _draw_one_hot(p, uniforms.reshape((n, p.shape[0]))).sum(axis=0)


def compute_choice(p: Variable, uniforms: Variable, n: TensorLike) -> Variable:
    """Return the classes of `n` draws without replacement from each row of `p`."""

    def draw_and_remove(uniforms: Variable, remaining: Variable) -> list[Variable]:
        one_hot = _draw_one_hot(remaining, uniforms)
        remaining = pt.switch(one_hot, 0, remaining)
        return [one_hot.argmax(axis=-1), remaining / remaining.sum(axis=-1, keepdims=True)]

    steps = uniforms.reshape((n, p.shape[0]))
    initial = disconnected_grad(p)
    with suppress_pytensor_warnings():
        classes, _ = pytensor.scan(draw_and_remove, steps, [None, initial], return_updates=False)
    return classes.T


def _draw_one_hot(probabilities: Variable, uniforms: Variable) -> Variable:
    """Select, one-hot, the first class whose cumulative probability exceeds each uniform."""
    is_above = probabilities.astype("float64").cumsum(axis=-1) > uniforms[..., None]
    return pt.eq(is_above.astype("int64").cumsum(axis=-1), 1)
