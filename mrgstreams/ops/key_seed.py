"""Converting the words of a key back to its seed."""

import pytensor.tensor as pt
from pytensor.raise_op import CheckAndRaise
from pytensor.tensor import TensorVariable

from mrgstreams.distributions.values import Value
from mrgstreams.stored import Fields, Stored


class CheckSeed(Stored, CheckAndRaise):
    """Returns `seed` from `(seed, has_high_words)`. Raises under JAX if that has no int64."""

    def __init__(self) -> None:
        super().__init__(OverflowError, "key.seed needs 64-bit integers")

    def _to_fields(self) -> Fields:
        return {}

    def _from_fields(self, fields: Fields) -> None:
        CheckSeed.__init__(self)


def compute_seed(words: Value) -> TensorVariable:
    """Combine four int32 `words`, low word first, into two int64."""
    wide_words = pt.as_tensor_variable(words).astype("int64")
    low_words, high_words = wide_words[::2], wide_words[1::2]
    seed = pt.specify_shape(high_words * 2**32 + (low_words & 0xFFFFFFFF), (2,))
    return CheckSeed()(seed, pt.eq(seed // 2**32, high_words).all())
