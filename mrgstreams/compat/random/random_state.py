"""NumPy's `RandomState` in a graph.

It is encoded as a vector of uint32, which every linker can pass and scan can store for a gradient.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, grad_undefined
from pytensor.graph.basic import Apply, Variable
from pytensor.graph.op import Op
from pytensor.tensor.sharedvar import TensorSharedVariable

from mrgstreams.stored import Stored

STATE_TYPE = pt.TensorType("uint32", shape=(None,))


def encode_random_state(generator: np.random.RandomState) -> np.ndarray:
    """Return the key, position and cached normal of `generator` as one uint32 vector."""
    if not isinstance(generator, np.random.RandomState):
        raise TypeError(f"a random state must be a numpy.random.RandomState, got {generator!r}")
    _, key, position, has_normal, normal = generator.get_state()
    counts = np.array([position, has_normal], np.uint32)
    return np.concatenate([key, counts, np.array([normal], "<f8").view("<u4")])


def _load_state(generator: np.random.RandomState, words: np.ndarray) -> np.random.RandomState:
    """Set `generator` to the state that `words` encodes, and return it."""
    *key, position, has_normal = words[:-2].tolist()
    normal = np.asarray(words[-2:], "<u4").view("<f8").item()
    generator.set_state(("MT19937", key, position, has_normal, normal))
    return generator


class RandomStateSharedVariable(Stored, TensorSharedVariable):
    """A shared variable whose value is a `RandomState`."""

    alias: np.random.RandomState | None = None  # the object that was shared with `borrow=True`
    alias_words: np.ndarray  # its state when it was last synchronized

    @classmethod
    def from_random_state(
        cls, generator: np.random.RandomState, name: str | None = None, borrow: bool = False
    ) -> Self:
        state = cls(STATE_TYPE, encode_random_state(generator), strict=False, name=name)
        state.tag.is_rng = True
        if borrow:
            state.alias, state.alias_words = generator, encode_random_state(generator)
        return state

    def synchronize_alias(self) -> None:
        """Copy `alias` to this variable if the program has advanced it, or else the reverse."""
        if self.alias is None:
            return
        words = encode_random_state(self.alias)
        if np.array_equal(words, self.alias_words):
            _load_state(self.alias, self.container.value)
        else:
            self.container.value = words
        self.alias_words = np.array(self.container.value)

    def get_value(
        self, borrow: bool = False, return_internal_type: bool = False
    ) -> np.random.RandomState:
        self.synchronize_alias()
        if borrow:
            return self.alias or _RandomStateProxy(self)
        return _load_state(np.random.RandomState(0), self.container.value)

    def set_value(self, new_value: np.random.RandomState, borrow: bool = False) -> None:
        self.container.value = encode_random_state(new_value)
        if borrow and new_value is self.alias:
            self.alias_words = encode_random_state(new_value)
        else:
            self.alias = None


class _RandomStateProxy(np.random.RandomState):
    """Forwards each method to a shared variable, so that `streams[rng].seed(1)` reseeds a draw."""

    def __init__(self, owner: RandomStateSharedVariable) -> None:
        super().__init__(0)
        self._owner = owner

    def __getattribute__(self, name: str) -> Any:
        attribute = super().__getattribute__(name)
        if name.startswith("_"):
            return attribute

        def forward_call(*arguments: Any, **options: Any) -> Any:
            generator = self._owner.get_value()
            result = getattr(generator, name)(*arguments, **options)
            self._owner.set_value(generator)
            return result

        return forward_call


type Size = tuple[int, ...]


def _draw_choice(
    generator: np.random.RandomState, a: np.ndarray, replace: np.ndarray, p: np.ndarray, size: Size
) -> np.ndarray:
    return generator.choice(a if a.ndim else int(a), size, bool(replace), p if p.size else None)


def _draw_permutation(generator: np.random.RandomState, n: np.ndarray, size: Size) -> np.ndarray:
    rows = [generator.permutation(int(n)) for _ in np.ndindex(size)]
    return np.reshape(rows, (*size, int(n)))


def _draw_multinomial(
    generator: np.random.RandomState, n: np.ndarray, pvals: np.ndarray, size: Size
) -> np.ndarray:
    n, pvals = np.broadcast_to(n, size), np.broadcast_to(pvals, (*size, pvals.shape[-1]))
    counts = np.empty(pvals.shape, np.int64)
    for index in np.ndindex(size):
        row = pvals[index]
        if 1 < row.sum() < 1 + 1e-5 or row[-1] < 5e-5:
            row = row * (1 - 5e-5)  # as in Theano: NumPy raises if a rounded row sums to over 1
        counts[index] = generator.multinomial(n[index], row.astype(np.float64))
    return counts


# Each takes the generator, the parameters and the size.
METHODS: dict[str, Callable[..., Any]] = {
    "uniform": np.random.RandomState.uniform,
    "normal": np.random.RandomState.normal,
    "binomial": np.random.RandomState.binomial,
    "poisson": np.random.RandomState.poisson,
    "random_integers": lambda generator, low, high, size: generator.randint(
        low, high.astype(np.int64) + 1, size
    ),
    "choice": _draw_choice,
    "permutation": _draw_permutation,
    "multinomial": _draw_multinomial,
}


class _ThreadGenerator(threading.local):
    """One reusable generator per thread: constructing one is ten times slower than loading one."""

    def __init__(self) -> None:
        self.generator = np.random.RandomState(0)


_thread_local = _ThreadGenerator()


class RandomFunction(Stored, Op):
    """Maps `(state, size, *parameters)` to `(next_state, sample)` by `METHODS[method]`."""

    __props__ = ("method", "sample_type")

    def __init__(self, method: str, sample_type: pt.TensorType) -> None:
        self.method, self.sample_type = method, sample_type

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(
            self, list(map(pt.as_tensor_variable, inputs)), [STATE_TYPE(), self.sample_type()]
        )

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        words, size, *parameters = map(np.asarray, inputs)
        generator = _load_state(_thread_local.generator, words)
        sample = METHODS[self.method](generator, *parameters, tuple(size.tolist()))
        outputs[0][0] = encode_random_state(generator)
        outputs[1][0] = np.asarray(sample).astype(self.sample_type.dtype, copy=False)

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Any]:
        _, size, *parameters = node.inputs
        last = {"permutation": parameters[:1], "multinomial": shapes[-1][-1:]}.get(self.method, [])
        lengths = [size[axis] for axis in range(self.sample_type.ndim - len(last))]
        return [shapes[0], [pt.cast(length, "int64") for length in (*lengths, *last)]]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False, index >= 2] for index in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Variable]:
        reason = "no gradient is defined through a random sample"
        return [
            grad_undefined(self, index, value, reason) if index >= 2 else DisconnectedType()()
            for index, value in enumerate(inputs)
        ]
