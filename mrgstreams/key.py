"""`Key`: stateless symbolic draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Variable
from pytensor.tensor import TensorVariable

from mrgstreams import registration  # noqa: F401
from mrgstreams.distributions.request import Options, Request, RequestBuilder
from mrgstreams.distributions.sampler import Sampler
from mrgstreams.distributions.values import Value, is_symbolic
from mrgstreams.engine import kernel
from mrgstreams.engine.device import parse_device
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Source, Spec
from mrgstreams.engine.seeding import MAX_SPLIT_COUNT, canonicalize_seed
from mrgstreams.ops import graph
from mrgstreams.ops.arguments import canonicalize_value
from mrgstreams.ops.key_seed import compute_seed
from mrgstreams.ops.key_words import draw_words
from mrgstreams.stored import Stored

# Domain separation: a key's own draws, `split` and `fold_in` hash different words.
_SPLIT = np.frombuffer(b"mrgstreams split", "<i4")
_FOLD_IN = np.frombuffer(b"mrgstreams fold ", "<i4")


class Key(Stored, Sampler[TensorVariable]):
    """Symbolic draws that are a function of a seed: the same key gives the same noise.

    `seed` is an integer or a pair of them, constant or symbolic, or a `numpy.random.Generator`,
    which advances. Take a new key for each draw from `split` or `fold_in`.
    """

    next_rng: Variable | None = None

    def __init__(self, seed: Any) -> None:
        if seed is None:
            raise TypeError("a Key needs a seed; for new noise at each call, use Key.from_rng()")
        # Held as four int32, since JAX may have no int64.
        self._words = _convert_seed_to_words(seed)

    @classmethod
    def from_rng(cls, rng: Variable | np.random.Generator | None = None) -> "Key":
        """Draw a key from a PyTensor generator, so that it is new at each call. PyMC seeds it.

        `rng` is one of PyTensor's generators, whose update is the key's `next_rng`. By default it
        is a new one that functions advance by themselves, seeded from entropy, or from a
        `numpy.random.Generator` if one is given.
        """
        next_rng, words = draw_words(rng)
        key = _create_key(words)
        key.next_rng = next_rng
        return key

    def __repr__(self) -> str:
        if is_symbolic(self._words):
            return "<Key of a symbolic seed>"
        first, second = self.get_constant_seed()
        return f"Key({(first, second) if second else first})"

    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Any,
        arguments: tuple[Any, ...],
        options: Options,
    ) -> TensorVariable:
        self._validate_options(options, "rows", "name")
        device = parse_device(options.get("target"))
        request, _ = graph.build_symbolic_request(request_builder, size, arguments, options)
        return graph.apply_draw(request, self._words, Source.SEED, device, options.get("name"))[0]

    @property
    def seed(self) -> TensorVariable:
        """The int64 pair for which `Key(seed)` equals this key."""
        return compute_seed(self._words)

    def get_constant_seed(self) -> tuple[int, int]:
        """Return the seed as two integers, with which a `Generator` can be seeded."""
        if is_symbolic(self._words):
            raise TypeError("this Key has a symbolic seed; only a constant Key can be a seed")
        first, second = self._words.view("<i8").tolist()
        return first, second

    def split(self, n: int = 2) -> list["Key"]:
        """Return `n` keys that are independent of each other and of this one."""
        if is_symbolic(n):
            raise TypeError("n must be a constant; for a symbolic number of keys, use fold_in(i)")
        count, base = validate_integer(n, "n", 0, MAX_SPLIT_COUNT), self._hash_words(_SPLIT)
        return [_create_key(base ^ _convert_seed_to_words(i)) for i in range(count)]

    def fold_in(self, i: Value) -> "Key":
        """Return an independent key for each value of the integer `i`, which may be symbolic."""
        i = canonicalize_value(i)
        if np.ndim(i) if not is_symbolic(i) else i.ndim:
            raise TypeError(f"i must be one integer, not {i!r}; chain fold_in calls for several")
        i = i if is_symbolic(i) else validate_integer(i, "i")
        return _create_key(self._hash_words(_FOLD_IN) ^ _convert_seed_to_words(i))

    def _hash_words(self, domain: Value) -> Value:
        spec, words = Spec("bits", "int32", source=Source.SEED), self._words ^ domain
        if is_symbolic(words):
            return graph.apply_draw(Request(spec, (4,)), words, Source.SEED, device=None)[0]
        return kernel.draw(kernel.pack(spec), words, (4,), (), None, None)


def _create_key(words: Value) -> Key:
    key = Key(0)
    key._words = words
    return key


def _convert_seed_to_words(seed: Any) -> Value:
    """Return four int32: the low and high words of each of the seed's two integers."""
    is_pair = isinstance(seed, list | tuple) and len(seed) == 2
    pair: list[Value] = (
        [canonicalize_value(item) for item in seed] if is_pair else [canonicalize_value(seed), 0]
    )
    if not any(map(is_symbolic, pair)):
        return np.array(canonicalize_seed(pair if is_pair else pair[0]), "<i8").view("<i4")
    if not is_pair and pair[0].ndim == 1 and pair[0].type.shape[0] in (None, 2):
        return pt.stack(_split_into_words(pair[0], ndim=1), axis=1).ravel()  # length checked later
    return pt.stack([word for item in pair for word in _split_into_words(item, ndim=0)])


def _split_into_words(number: Value, ndim: int) -> Sequence[Value]:
    """Return the low and high int32 of `number`, which must have `ndim` dimensions.

    It uses 16-bit digits, since a cast does not wrap under every linker, and JAX may have no int64.
    """
    if not is_symbolic(number):
        return _convert_seed_to_words([number, 0])[:2]
    if number.ndim != ndim or "int" not in number.dtype:
        raise TypeError(f"a symbolic seed is one or two integers, not a {number.type}")
    if np.can_cast(number.dtype, "int32"):
        return number.astype("int32"), -(number < 0).astype("int32")
    base, digits = np.array(2**16, number.dtype), []
    for _ in range(4):
        digits.append((number % base).astype("int32"))
        number = number // base
    return [((digits[i + 1] ^ 2**15) - 2**15) * 2**16 + digits[i] for i in (0, 2)]
