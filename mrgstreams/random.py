"""A drop-in replacement for `numpy.random.default_rng`, which draws arrays with our kernels.

NumPy's own methods define the interface. Each override first calls NumPy's method with an empty
size, which validates the parameters and draws nothing, and then executes a `DrawPlan`. If either
raises, the whole call goes to NumPy's method, which raises its own error or handles a case outside
the kernel's domain, such as a NaN parameter.

NumPy's methods also draw single samples and small arrays, which they do faster than a kernel call.
Each override tests for a single sample inline, because one more Python call would double its cost.
"""

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.random import Generator as NumPyGenerator

from mrgstreams.bit_generator import MRG31k3p
from mrgstreams.distributions import continuous, counts, gamma, normal, uniform
from mrgstreams.distributions.request import Options, RequestBuilder
from mrgstreams.distributions.sampler import Sampler
from mrgstreams.engine import _kernel
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.seeding import Seed
from mrgstreams.planning import get_plan
from mrgstreams.stored import Fields, Stored

__all__ = ["Generator", "default_rng"]

# NumPy's stubs type each argument by overloads, which callers see through `default_rng`.
type Argument = Any

_FALLBACK_ERRORS = (TypeError, ValueError, OverflowError)
_SCALAR_TYPES = frozenset((float, int, np.float64, np.float32, np.int64, np.int32))
_SEQUENCE_TYPES = (list, Sequence)  # the check of an abstract class is slow, so list comes first
_SHUFFLE_BUFFER_BYTES = 2**26
# Below this number of elements, NumPy's samplers take less time than a kernel call. Changing it
# changes the numbers.
_MIN_KERNEL_SIZE = 512
# The multinomial kernel makes each trial up to this n. NumPy's binomial for each class is faster
# above the second number of trials for each class.
_MAX_INDIVIDUAL_TRIALS, _TRIALS_PER_BINOMIAL = 256, 32


class _KernelSampler(Sampler[Array]):
    """Seeds each draw with the next two 64-bit values of `bit_generator`."""

    def __init__(self, bit_generator: MRG31k3p) -> None:
        self._bit_generator = bit_generator

    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Argument,
        arguments: tuple[Any, ...],
        options: Options,
        out: Array | None = None,
    ) -> Array:
        plan = get_plan(request_builder, None, size, arguments, options)
        bit_generator = self._bit_generator
        with bit_generator.lock:
            state = bit_generator._read_hashed_state()
            try:
                return plan.execute(state, arguments, out, size)
            except BaseException:
                bit_generator.advance(-2)
                raise


class Generator(Stored, NumPyGenerator):  # type: ignore[misc]
    """A `numpy.random.Generator` on an `MRG31k3p`, which holds all of its state.

    Large arrays come from our kernels where one exists. Single samples, small arrays and the other
    methods come from NumPy's samplers on the same bit generator.
    """

    def __init__(self, bit_generator: MRG31k3p) -> None:
        super().__init__(bit_generator)
        if not isinstance(bit_generator, MRG31k3p):
            raise TypeError(
                f"bit_generator must be an MRG31k3p, got {type(bit_generator).__name__}; "
                "use numpy.random.Generator for other bit generators"
            )
        self._kernels = _KernelSampler(bit_generator)

    def _to_fields(self) -> Fields:
        attributes = {name: value for name, value in vars(self).items() if name != "_kernels"}
        return {"bit_generator": self.bit_generator, **attributes}

    def _from_fields(self, fields: Fields) -> None:
        Generator.__init__(self, fields.pop("bit_generator"))
        vars(self).update(fields)

    def _draw(
        self,
        method: Callable[..., Any],
        parameters: tuple[Any, ...],
        size: Argument,
        request_builder: RequestBuilder,
        constants: tuple[float, ...] = (),
        options: tuple[Any, ...] = (),
        out: Array | None = None,
    ) -> Any:
        """Return an elementwise draw, as `method(self, *parameters, size, *options)` would.

        constants: The arguments of `request_builder` that follow `parameters`.
        options: The arguments of `method` that follow `size`. The first is the dtype.
        """
        if size is not None and out is None and _count_elements(size) < _MIN_KERNEL_SIZE:
            return method(self, *parameters, size, *options)
        is_scalar = _SCALAR_TYPES.issuperset(map(type, parameters))
        try:
            arguments = parameters if is_scalar else tuple(map(_convert_to_array, parameters))
            shape = () if is_scalar else np.broadcast(*arguments).shape
            output_shape = size if size is not None else getattr(out, "shape", shape)
            is_large = _count_elements(output_shape) >= _MIN_KERNEL_SIZE
            if is_large and (out is None or (type(out) is np.ndarray and out.flags.carray)):
                method(self, *parameters, (0, *shape), *options)
                dtype: Options = {"dtype": options[0]} if options else {}
                arguments += constants
                return self._kernels._draw(request_builder, output_shape, arguments, dtype, out)
        except _FALLBACK_ERRORS:
            pass
        return method(self, *parameters, size, *options, **({} if out is None else {"out": out}))

    # Continuous distributions

    def random(
        self, size: Argument = None, dtype: Argument = np.float64, out: Argument = None
    ) -> Any:
        method = NumPyGenerator.random
        if size is None and out is None:
            return method(self, None, dtype)
        return self._draw(method, (), size, uniform.UNIFORM, (0.0, 1.0), (dtype,), out)

    def standard_normal(
        self, size: Argument = None, dtype: Argument = np.float64, out: Argument = None
    ) -> Any:
        method = NumPyGenerator.standard_normal
        if size is None and out is None:
            return method(self, None, dtype)
        return self._draw(method, (), size, normal.NORMAL, (0.0, 1.0), (dtype,), out)

    def standard_exponential(
        self,
        size: Argument = None,
        dtype: Argument = np.float64,
        method: Argument = "zig",
        out: Argument = None,
    ) -> Any:
        function = NumPyGenerator.standard_exponential
        if size is None and out is None:
            return function(self, None, dtype, method)
        return self._draw(function, (), size, continuous.EXPONENTIAL, (1.0,), (dtype, method), out)

    def standard_gamma(
        self,
        shape: Argument,
        size: Argument = None,
        dtype: Argument = np.float64,
        out: Argument = None,
    ) -> Any:
        method = NumPyGenerator.standard_gamma
        if size is None and out is None and type(shape) in _SCALAR_TYPES:
            return method(self, shape, None, dtype)
        return self._draw(method, (shape,), size, gamma.GAMMA, (1.0,), (dtype,), out)

    def standard_cauchy(self, size: Argument = None) -> Any:
        if size is None:
            return NumPyGenerator.standard_cauchy(self)
        return self._draw(NumPyGenerator.standard_cauchy, (), size, continuous.CAUCHY, (0.0, 1.0))

    def standard_t(self, df: Argument, size: Argument = None) -> Any:
        if size is None and type(df) in _SCALAR_TYPES:
            return NumPyGenerator.standard_t(self, df)
        return self._draw(NumPyGenerator.standard_t, (df,), size, gamma.STUDENT_T, (0.0, 1.0))

    def uniform(self, low: Argument = 0.0, high: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(low) in _SCALAR_TYPES and type(high) in _SCALAR_TYPES:
            return NumPyGenerator.uniform(self, low, high)
        return self._draw(NumPyGenerator.uniform, (low, high), size, uniform.UNIFORM)

    def normal(self, loc: Argument = 0.0, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(loc) in _SCALAR_TYPES and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.normal(self, loc, scale)
        return self._draw(NumPyGenerator.normal, (loc, scale), size, normal.NORMAL)

    def lognormal(self, mean: Argument = 0.0, sigma: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(mean) in _SCALAR_TYPES and type(sigma) in _SCALAR_TYPES:
            return NumPyGenerator.lognormal(self, mean, sigma)
        return self._draw(NumPyGenerator.lognormal, (mean, sigma), size, continuous.LOGNORMAL)

    def exponential(self, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.exponential(self, scale)
        return self._draw(NumPyGenerator.exponential, (scale,), size, continuous.EXPONENTIAL)

    def weibull(self, a: Argument, size: Argument = None) -> Any:
        if size is None and type(a) in _SCALAR_TYPES:
            return NumPyGenerator.weibull(self, a)
        return self._draw(NumPyGenerator.weibull, (a,), size, continuous.WEIBULL, (1.0,))

    def laplace(self, loc: Argument = 0.0, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(loc) in _SCALAR_TYPES and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.laplace(self, loc, scale)
        return self._draw(NumPyGenerator.laplace, (loc, scale), size, continuous.LAPLACE)

    def logistic(self, loc: Argument = 0.0, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(loc) in _SCALAR_TYPES and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.logistic(self, loc, scale)
        return self._draw(NumPyGenerator.logistic, (loc, scale), size, continuous.LOGISTIC)

    def gumbel(self, loc: Argument = 0.0, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(loc) in _SCALAR_TYPES and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.gumbel(self, loc, scale)
        return self._draw(NumPyGenerator.gumbel, (loc, scale), size, continuous.GUMBEL)

    def gamma(self, shape: Argument, scale: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(shape) in _SCALAR_TYPES and type(scale) in _SCALAR_TYPES:
            return NumPyGenerator.gamma(self, shape, scale)
        return self._draw(NumPyGenerator.gamma, (shape, scale), size, gamma.GAMMA)

    def chisquare(self, df: Argument, size: Argument = None) -> Any:
        if size is None and type(df) in _SCALAR_TYPES:
            return NumPyGenerator.chisquare(self, df)
        return self._draw(NumPyGenerator.chisquare, (df,), size, gamma.CHISQUARE)

    def beta(self, a: Argument, b: Argument, size: Argument = None) -> Any:
        if size is None and type(a) in _SCALAR_TYPES and type(b) in _SCALAR_TYPES:
            return NumPyGenerator.beta(self, a, b)
        return self._draw(NumPyGenerator.beta, (a, b), size, gamma.BETA)

    # Discrete distributions

    def integers(
        self,
        low: Argument,
        high: Argument = None,
        size: Argument = None,
        dtype: Argument = np.int64,
        endpoint: bool = False,
    ) -> Any:
        if size is None and type(low) in _SCALAR_TYPES and (high is None or type(high) is int):
            return NumPyGenerator.integers(self, low, high, None, dtype, endpoint)
        bounds = (0, low) if high is None and low is not None else (low, high)
        builder = uniform.INTEGERS_UP_TO if endpoint else uniform.INTEGERS_BELOW
        return self._draw(NumPyGenerator.integers, bounds, size, builder, (), (dtype, endpoint))

    def binomial(self, n: Argument, p: Argument, size: Argument = None) -> Any:
        if size is None and type(n) in _SCALAR_TYPES and type(p) in _SCALAR_TYPES:
            return NumPyGenerator.binomial(self, n, p)
        if type(n) is int and n == 1:  # the same numbers, from a plan that is cached
            return self._draw(_draw_numpy_bernoulli, (p,), size, counts.BERNOULLI)
        return self._draw(_draw_numpy_binomial, (p, n), size, counts.BINOMIAL)

    def negative_binomial(self, n: Argument, p: Argument, size: Argument = None) -> Any:
        if size is None and type(n) in _SCALAR_TYPES and type(p) in _SCALAR_TYPES:
            return NumPyGenerator.negative_binomial(self, n, p)
        return self._draw(NumPyGenerator.negative_binomial, (n, p), size, counts.NEGATIVE_BINOMIAL)

    def poisson(self, lam: Argument = 1.0, size: Argument = None) -> Any:
        if size is None and type(lam) in _SCALAR_TYPES:
            return NumPyGenerator.poisson(self, lam)
        return self._draw(NumPyGenerator.poisson, (lam,), size, counts.POISSON)

    def geometric(self, p: Argument, size: Argument = None) -> Any:
        if size is None and type(p) in _SCALAR_TYPES:
            return NumPyGenerator.geometric(self, p)
        return self._draw(NumPyGenerator.geometric, (p,), size, counts.GEOMETRIC)

    def bytes(self, length: Argument) -> Any:
        if type(length) is not int or length <= 0:
            return super().bytes(length)
        words = self._kernels.bits(size=-(-length // 4))
        return words.astype("<u4", copy=False).view(np.uint8)[:length].tobytes()

    # Vectors. NumPy's `multivariate_normal` calls `standard_normal`, so it needs no override.

    def dirichlet(self, alpha: Argument, size: Argument = None) -> Array:
        with suppress(*_FALLBACK_ERRORS):
            if _count_elements(size) * len(alpha) >= _MIN_KERNEL_SIZE:
                super().dirichlet(alpha, 0)
                return self._kernels.dirichlet(size=size, alpha=np.asarray(alpha, np.float64))
        return super().dirichlet(alpha, size)

    def multinomial(self, n: Argument, pvals: Argument, size: Argument = None) -> Array:
        if (
            type(n) is int
            and np.asarray(pvals).ndim == 1
            and (size is None or _count_elements(size) * len(pvals) < _MIN_KERNEL_SIZE)
        ):
            return NumPyGenerator.multinomial(self, n, pvals, size)
        with suppress(*_FALLBACK_ERRORS):
            trials, weights = np.asarray(n), np.array(pvals, np.float64, ndmin=1)
            batch_shape = np.broadcast_shapes(trials.shape, weights.shape[:-1])
            output_shape, class_count = batch_shape if size is None else size, weights.shape[-1]
            if (
                (size is not None or batch_shape)
                and _count_elements(output_shape) * class_count >= _MIN_KERNEL_SIZE
                and not _TRIALS_PER_BINOMIAL * (class_count - 1)
                < trials.max()
                <= _MAX_INDIVIDUAL_TRIALS
            ):
                super().multinomial(trials, pvals, (0, *batch_shape))
                # NumPy ignores the last probability, and gives that class the remainder.
                weights[..., -1] = np.maximum(1 - weights[..., :-1].sum(axis=-1), 0)
                return self._kernels.multinomial(size=size, n=trials[()], pvals=weights)
        return super().multinomial(n, pvals, size)

    # Sampling and shuffling. NumPy's methods call `integers` and `shuffle` for the other cases.

    def choice(
        self,
        a: Argument,
        size: Argument = None,
        replace: bool = True,
        p: Argument = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        if (p is not None or not replace) and _count_elements(size) >= _MIN_KERNEL_SIZE:
            with suppress(*_FALLBACK_ERRORS):
                items = np.asarray(a)
                super().choice(items, 0, False, p, axis)
                indices = self._kernels.choice(
                    size=size,
                    a=items.shape[axis] if items.ndim else operator.index(items.item()),
                    replace=bool(replace),
                    p=None if p is None else np.asarray(p, np.float64),
                )
                return items.take(indices, axis) if items.ndim else indices
        return super().choice(a, size, replace, p, axis, shuffle)

    def shuffle(self, x: Argument, axis: int = 0) -> None:
        if isinstance(x, np.ndarray) and x.size >= _MIN_KERNEL_SIZE and x.flags.writeable:
            rows = x.swapaxes(0, normalize_axis_index(axis, x.ndim))
            _permute_in_place(rows, self.permutation(len(rows)))
        elif isinstance(x, _SEQUENCE_TYPES) and len(x) >= _MIN_KERNEL_SIZE and axis == 0:
            items = x if type(x) is list else list(x)
            _kernel.permute_list(items, self._kernels.permutation(n=len(items)))
            if items is not x:
                for index, item in enumerate(items):
                    x[index] = item  # type: ignore[index]
        else:
            NumPyGenerator.shuffle(self, x, axis)

    def permutation(self, x: Argument, axis: int = 0) -> Array:
        if type(x) is int and _MIN_KERNEL_SIZE <= x < 2**58:
            return self._kernels.permutation(n=x)
        if type(x) is np.ndarray and x.size >= _MIN_KERNEL_SIZE:
            axis = normalize_axis_index(axis, x.ndim)
            return x.take(self.permutation(x.shape[axis]), axis)
        return super().permutation(x, axis)

    def permuted(self, x: Argument, *, axis: int | None = None, out: Argument = None) -> Any:
        x = np.asarray(x)
        if axis is None or x.size < _MIN_KERNEL_SIZE or not (out is None or _can_store(out, x)):
            return super().permuted(x, axis=axis, out=out)
        axis = normalize_axis_index(axis, x.ndim)
        result = self._kernels.shuffle_row_elements(x.swapaxes(axis, -1)).swapaxes(axis, -1)
        if out is None and result.strides == x.strides:
            return result
        out = np.empty_like(x) if out is None else out
        out[...] = result
        return out


def default_rng(
    seed: Seed | np.random.BitGenerator | np.random.RandomState = None,
) -> NumPyGenerator:
    """Return a `Generator` on `MRG31k3p(SeedSequence(seed))`. None reads the system's entropy.

    A NumPy generator, bit generator or `RandomState` goes to `numpy.random.default_rng`, and so
    keeps NumPy's samplers. Dask relies on that: it passes each chunk's `MRG31k3p` to this function.
    """
    if isinstance(seed, NumPyGenerator | np.random.BitGenerator | np.random.RandomState):
        return np.random.default_rng(seed)
    # `MRG31k3p` pads each half of a pair to 64 bits, so [1, 2] would be the same seed as [1, 0, 2].
    with suppress(TypeError, ValueError):  # it also accepts a Key and negative integers
        seed = np.random.SeedSequence(seed)  # type: ignore[arg-type]
    return Generator(MRG31k3p(seed))


def _count_elements(size: Argument) -> int:
    """Return the number of elements in an array of shape `size`, or 0 if `size` is invalid."""
    if type(size) is int:
        return size
    if size is None:
        return 1
    try:
        return math.prod(map(operator.index, size if np.iterable(size) else (size,)))
    except TypeError:
        return 0


def _convert_to_array(parameter: Argument) -> Array:
    array = np.asarray(parameter)
    return np.array(array.tolist()) if array.dtype.kind == "O" else array


def _draw_numpy_bernoulli(generator: Generator, p: Argument, size: Argument) -> Any:
    return NumPyGenerator.binomial(generator, 1, p, size)


def _draw_numpy_binomial(generator: Generator, p: Argument, n: Argument, size: Argument) -> Any:
    """NumPy's `binomial`, with the parameters in the kernel's order."""
    return NumPyGenerator.binomial(generator, n, p, size)


def _permute_in_place(rows: Array, indices: Array) -> None:
    """Assign `rows[indices]` to `rows`, in blocks of columns so that the temporary is bounded."""
    if rows.nbytes <= _SHUFFLE_BUFFER_BYTES or math.prod(rows.shape[1:]) == 1:
        rows[...] = rows.take(indices, axis=0)
        return
    axis = next(axis for axis in range(1, rows.ndim) if rows.shape[axis] > 1)
    for half in np.array_split(rows, 2, axis):
        _permute_in_place(half, indices)


def _can_store(out: object, x: Array) -> bool:
    """Return whether NumPy's `permuted` accepts `out` for the result of `x`."""
    return (
        type(out) is np.ndarray
        and out.flags.writeable
        and out.shape == x.shape
        and np.can_cast(x.dtype, out.dtype)
    )
