"""`random`, with the sequences that Python 2.7 gave for each seed.

The Mersenne Twister is the same. Python 3 changed how it maps the output to integers.
"""

import math
import operator
import os
import random
from collections.abc import Callable, Iterable, MutableSequence, Sequence
from typing import Any

from mrgstreams.compat.source.python2.strings import encode_string
from mrgstreams.compat.source.views import ViewSpec
from mrgstreams.stored import Fields, Stored

_WORD_MASK = 2**64 - 1
_FLOAT_RANGE = 2**53  # narrower ranges are sampled by scaling one float


def _hash_seed(value: Any) -> int:
    """Return the unsigned `hash(value)` of a 64-bit Python 2.7."""
    if isinstance(value, str):
        data = encode_string(value)
        digest = data[0] << 7 if data else 0
        for byte in data:
            digest = (1000003 * digest ^ byte) & _WORD_MASK
        return digest ^ len(data)
    if isinstance(value, float) and not value.is_integer():
        fraction, exponent = math.frexp(value)
        low_part, high_part = math.modf(fraction * 2**31)
        return (int(high_part) + int(low_part * 2**31) + (exponent << 15)) & _WORD_MASK
    return hash(value) & _WORD_MASK


def _seed_generator(generator: random.Random, a: Any = None) -> None:
    random.Random.seed(generator, a if a is None or isinstance(a, int) else _hash_seed(a))


def _draw_below(generator: random.Random, limit: int) -> int:
    if limit < _FLOAT_RANGE:
        return int(generator.random() * limit)
    bit_count = int(1.00001 + math.log(limit - 1, 2.0))
    while (value := generator.getrandbits(bit_count)) >= limit:
        pass
    return value


def _draw_from_range(generator: random.Random, start: Any, stop: Any = None, step: Any = 1) -> int:
    start, stop = (0, start) if stop is None else (start, stop)
    if any(int(bound) != bound for bound in (start, stop, step)):
        raise ValueError(f"non-integer argument for randrange({start}, {stop}, {step})")
    start, stop, step = int(start), int(stop), int(step)
    if step == 0 or (count := -((start - stop) // step)) <= 0:
        raise ValueError(f"empty range for randrange({start}, {stop}, {step})")
    return start + step * _draw_below(generator, count)


def _draw_integer(generator: random.Random, a: Any, b: Any) -> int:
    return _draw_from_range(generator, a, int(b) + 1 if int(b) == b else b)


def _choose_item[T](generator: random.Random, seq: Sequence[T]) -> T:
    return seq[int(generator.random() * len(seq))]


def _shuffle_items(
    generator: random.Random, x: MutableSequence[Any], random: Callable[[], float] | None = None
) -> None:
    draw_uniform = random or generator.random
    for index in range(len(x) - 1, 0, -1):
        other = int(draw_uniform() * (index + 1))
        x[index], x[other] = x[other], x[index]


def _sample_items(generator: random.Random, population: Any, k: int) -> list[Any]:
    count, k = len(population), operator.index(k)
    if not 0 <= k <= count:
        raise ValueError(f"sample larger than population: k={k}, len(population)={count}")
    # Python 2 selected the algorithm that needed less memory, which affects the sequence.
    set_size = 21 + (4 ** math.ceil(math.log(k * 3, 4)) if k > 5 else 0)
    if count <= set_size or hasattr(population, "keys"):
        return list(_sample_from_pool(generator, list(population), k))
    indices: dict[int, None] = {}
    if not hasattr(population, "__getitem__"):
        generator.random()  # Python 2 drew one index before it found that a set has none
        population = tuple(population)
    while len(indices) < k:
        indices[int(generator.random() * count)] = None
    return [population[index] for index in indices]


def _sample_from_pool[T](generator: random.Random, pool: list[T], count: int) -> Iterable[T]:
    for _ in range(count):
        index = int(generator.random() * len(pool))
        yield pool[index]
        pool[index] = pool[-1]
        pool.pop()


def _draw_gamma(generator: random.Random, alpha: float, beta: float) -> float:
    if alpha != 1 or beta <= 0:
        return random.Random.gammavariate(generator, alpha, beta)
    while (uniform := generator.random()) <= 1e-7:
        pass
    return -math.log(uniform) * beta


def _draw_beta(generator: random.Random, alpha: float, beta: float) -> float:
    first = _draw_gamma(generator, alpha, 1.0)
    return first and first / (first + _draw_gamma(generator, beta, 1.0))


class Random(Stored, random.Random):
    betavariate = _draw_beta
    choice = _choose_item  # type: ignore[assignment]
    gammavariate = _draw_gamma
    randint = _draw_integer
    randrange = _draw_from_range
    sample = _sample_items  # type: ignore[assignment]
    seed = _seed_generator  # type: ignore[assignment]
    shuffle = _shuffle_items

    def _to_fields(self) -> Fields:
        return {**vars(self), "state": self.getstate()}

    def _from_fields(self, fields: Fields) -> None:
        self.setstate(fields.pop("state"))
        vars(self).update(fields)


# Python 2 modules have a generator of their own, since importing some modern libraries advances
# the real module's.
_GENERATOR = Random()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_GENERATOR.seed)


def _seed_generators(a: Any = None) -> None:
    """Implement `seed`, which also applies to the libraries that use the real module."""
    _GENERATOR.seed(a)
    random.setstate(_GENERATOR.getstate())


_FUNCTIONS = {name: getattr(_GENERATOR, name) for name in random.__all__ if hasattr(Random, name)}
VIEWS = {"random": ViewSpec("random", {**_FUNCTIONS, "seed": _seed_generators, "Random": Random})}
