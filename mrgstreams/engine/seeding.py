"""Conversion of seeds to states."""

import hashlib
import reprlib
from collections.abc import Sequence
from typing import Any, Protocol, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from mrgstreams.engine import _kernel
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.state import M2, validate_states


class SeedProvider(Protocol):
    """A `Key`, which this layer cannot import."""

    def get_constant_seed(self) -> tuple[int, int]: ...


type Seed = (
    int
    | np.integer[Any]
    | Sequence[int]
    | Array
    | np.random.SeedSequence
    | np.random.Generator
    | SeedProvider
    | None
)

MAX_SPLIT_COUNT = 2**20  # each child is a Python object


def canonicalize_seed(seed: Seed) -> tuple[int, int]:
    """Convert a `Seed` to a pair of int64 values.

    None reads the system's entropy, and a NumPy generator is advanced by two 64-bit values.
    """
    if seed is not None and hasattr(seed, "get_constant_seed"):
        return canonicalize_seed(seed.get_constant_seed())
    if isinstance(seed, np.random.Generator):
        # NumPy's own method, so that the seed depends on the bit generator and not on a subclass.
        return canonicalize_seed(np.random.Generator.integers(seed, 2**64, size=2, dtype=np.uint64))
    if is_sequence(seed):
        if len(seed) != 2:
            raise ValueError(
                f"seed must be an integer or a pair of integers, not {reprlib.repr(seed)}; "
                "wrap more values in numpy.random.SeedSequence"
            )
        first, second = (
            _wrap_to_int64(validate_integer(half, "each half of a seed", -(2**63), 2**64 - 1))
            for half in seed
        )
        return first, second
    if seed is None:
        seed = np.random.SeedSequence()
    if not isinstance(seed, np.random.SeedSequence):
        number = validate_integer(seed, "seed", minimum=-(2**63))
        if number < 2**64:
            return _wrap_to_int64(number), 0
        seed = np.random.SeedSequence(number)
    return canonicalize_seed(seed.generate_state(2, np.uint64))


def is_sequence(seed: Any) -> TypeGuard[Sequence[Any]]:
    return (isinstance(seed, Sequence) and not isinstance(seed, str | bytes)) or np.ndim(seed) > 0


def _wrap_to_int64(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def derive_seed(state: Array, i: int) -> tuple[int, int]:
    """Return the seed of `fold_in(i)`: the BLAKE2b digest of `state` and any integer `i`."""
    message = state.astype("<i4").tobytes() + hex(validate_integer(i, "i")).encode()
    digest = hashlib.blake2b(message, digest_size=16, person=b"mrgstreams fold").digest()
    first, second = np.frombuffer(digest, "<i8").tolist()
    return first, second


def create_hashed_state(seed: Seed) -> Array:
    """Hash `seed` to a state, so that similar seeds give unrelated streams."""
    return _kernel.hash(*canonicalize_seed(seed))


def create_theano_state(seed: ArrayLike) -> Array:
    """Seed as Theano did: use six words unchanged, or repeat one integer six times."""
    if np.ndim(seed):
        return validate_states(seed, "seed", ndim=1)
    hint = "; MRG_RandomStreams.from_seed takes any integer, a pair, or None for entropy"
    try:
        return np.full(6, validate_integer(seed, "seed", 1, M2 - 1), np.int32)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{error}{hint}") from None
