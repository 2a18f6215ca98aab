"""`theano.tensor.shared_randomstreams`: draws from NumPy's `RandomState`, with Theano's numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.scalar import upcast
from pytensor.tensor import TensorLike

from mrgstreams.compat.random.random_state import RandomFunction, RandomStateSharedVariable
from mrgstreams.stored import Stored

__all__ = ["RandomStreams"]


class RandomStreams(Stored):
    """Gives each draw a `RandomState` whose seed comes from `RandomState(seed)`."""

    def __init__(self, seed: int | None = None) -> None:
        self.state_updates: list[tuple[RandomStateSharedVariable, Variable]] = []
        self.default_instance_seed = seed
        self.gen_seedgen = np.random.RandomState(seed)

    def seed(self, seed: int | None = None) -> None:
        """Reseed the existing draws. Draws created later are not affected."""
        seeds = np.random.RandomState(self.default_instance_seed if seed is None else seed)
        for state, _ in self.state_updates:
            state.set_value(_spawn_generator(seeds))

    def updates(self) -> list[tuple[RandomStateSharedVariable, Variable]]:
        return list(self.state_updates)

    def __getitem__(self, state: RandomStateSharedVariable) -> np.random.RandomState:
        return state.get_value(borrow=True)

    def __setitem__(self, state: RandomStateSharedVariable, value: np.random.RandomState) -> None:
        state.set_value(value)

    def uniform(
        self,
        size: Any = None,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: str | None = None,
    ) -> Variable:
        return self._draw_elementwise("uniform", size, ndim, dtype, low, high)

    def normal(
        self,
        size: Any = None,
        avg: TensorLike = 0.0,
        std: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: str | None = None,
    ) -> Variable:
        return self._draw_elementwise("normal", size, ndim, dtype, avg, std)

    def binomial(
        self,
        size: Any = None,
        n: TensorLike = 1,
        p: TensorLike = 0.5,
        ndim: int | None = None,
        dtype: str = "int64",
        prob: TensorLike | None = None,
    ) -> Variable:
        return self._draw_elementwise("binomial", size, ndim, dtype, n, p if prob is None else prob)

    def poisson(
        self, size: Any = None, lam: TensorLike = 1.0, ndim: int | None = None, dtype: str = "int64"
    ) -> Variable:
        return self._draw_elementwise("poisson", size, ndim, dtype, lam)

    def random_integers(
        self,
        size: Any = None,
        low: TensorLike = 0,
        high: TensorLike = 1,
        ndim: int | None = None,
        dtype: str = "int64",
    ) -> Variable:
        """`high` is included."""
        return self._draw_elementwise("random_integers", size, ndim, dtype, low, high)

    def choice(
        self,
        size: Any = None,
        a: TensorLike = 2,
        replace: TensorLike = True,
        p: TensorLike | None = None,
        ndim: int | None = None,
        dtype: str = "int64",
    ) -> Variable:
        parameters = a, np.int8(replace) if isinstance(replace, bool) else replace
        return self._draw(
            "choice", _infer_lengths(size, ndim), dtype, *parameters, [] if p is None else p
        )

    def permutation(
        self, size: Any = None, n: TensorLike = 1, ndim: int | None = None, dtype: str = "int64"
    ) -> Variable:
        return self._draw("permutation", _infer_lengths(size, ndim), dtype, n, core_shape=[None])

    def multinomial(
        self,
        size: Any = None,
        n: TensorLike = 1,
        pvals: TensorLike = (0.5, 0.5),
        ndim: int | None = None,
        dtype: str = "int64",
    ) -> Variable:
        n, pvals = pt.as_tensor_variable(n), pt.as_tensor_variable(pvals)
        lengths = _infer_lengths(size, ndim, n, pvals[..., 0])
        core_shape = [1 if pvals.broadcastable[-1] else None]
        return self._draw("multinomial", lengths, dtype, n, pvals, core_shape=core_shape)

    def shuffle_row_elements(self, input: Variable) -> Variable:
        permutations = self.permutation(input.shape[:-1], input.shape[-1], input.ndim - 1)
        return pt.permute_row_elements(input, permutations)

    def _draw_elementwise(
        self, method: str, size: Any, ndim: Any, dtype: Any, *values: Any
    ) -> Variable:
        parameters = list(map(pt.as_tensor_variable, values))
        if dtype is None:
            dtype = upcast(pytensor.config.floatX, *(value.dtype for value in parameters))
        return self._draw(method, _infer_lengths(size, ndim, *parameters), dtype, *parameters)

    def _draw(
        self,
        method: str,
        lengths: list[Any],
        dtype: Any,
        *parameters: Any,
        core_shape: Sequence[Any] = (),
    ) -> Variable:
        shape = [1 if isinstance(length, int) and length == 1 else None for length in lengths]
        op = RandomFunction(method, pt.TensorType(dtype, (*shape, *core_shape)))
        size = pt.stack(lengths).astype("int64") if lengths else np.zeros(0, np.int64)
        state = RandomStateSharedVariable.from_random_state(_spawn_generator(self.gen_seedgen))
        state.default_update, sample = op(state, size, *parameters)
        sample.rng, sample.update = state, (state, state.default_update)
        self.state_updates.append(sample.update)
        return sample


def _spawn_generator(seeds: np.random.RandomState) -> np.random.RandomState:
    return np.random.RandomState(seeds.randint(2**30))


def _infer_lengths(size: Any, ndim: int | None, *parameters: Variable) -> list[Any]:
    """Return the lengths in `size`, taking the parameters' for `size=None` and for each -1."""
    implied = pt.broadcast_arrays(*parameters)[0] if parameters else pt.constant(0)
    pairs = zip(implied.broadcastable, implied.shape, strict=True)
    implied_lengths = [1 if is_broadcastable else length for is_broadcastable, length in pairs]
    if size is None:
        lengths = [1] * ((ndim or 0) - len(implied_lengths)) + implied_lengths
    elif isinstance(size, list | tuple | np.ndarray):
        lengths = [int(n) if isinstance(n, np.integer) else n for n in size]
        lengths = [
            implied_lengths[axis] if isinstance(length, int) and length == -1 else length
            for axis, length in enumerate(lengths, -len(lengths))
        ]
    else:
        size = pt.as_tensor_variable(size, ndim=1)
        lengths = [
            size[axis] for axis in range(pt.get_vector_length(size) if ndim is None else ndim)
        ]
    if ndim not in (None, len(lengths)):
        raise ValueError(f"ndim={ndim} does not match size={size}, of {len(lengths)} dimensions")
    return lengths
