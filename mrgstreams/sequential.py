"""The base class of the array interfaces, whose state is one sequence of streams."""

import copy
from collections.abc import Callable, Mapping
from typing import Self

from numpy.typing import ArrayLike

from mrgstreams.distributions.sampler import Sampler
from mrgstreams.distributions.values import canonicalize_size
from mrgstreams.engine import kernel, snapshot
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array, Spec
from mrgstreams.engine.seeding import MAX_SPLIT_COUNT, Seed, create_hashed_state, derive_seed
from mrgstreams.engine.state import StreamSequence
from mrgstreams.stored import Stored


class SequentialSampler[Result](Stored, Sampler[Result]):
    """Gives each draw the next stream of `sequence`."""

    def __init__(self, seed: Seed = None) -> None:
        self.sequence = StreamSequence(create_hashed_state(seed))

    def seed(self, seed: Seed) -> None:
        """Restart as a new generator with this `seed`. None reads the system's entropy.

        Symbolic draws on the same streams, such as an initializer's, are reseeded too. Each keeps
        its stream index, and the generator continues after the last of them.
        """
        self.sequence.reseed(create_hashed_state(seed))

    def get_state(self) -> dict[str, Array]:
        """Return a checkpoint: integer arrays, which `numpy.savez(path, **state)` can store."""
        return snapshot.save_sequence(self.sequence)

    def set_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Restore a checkpoint from `get_state`."""
        snapshot.restore_sequence(self.sequence, state)

    def skip(self, draws: int) -> None:
        """Advance as if `draws` draws had been made, in logarithmic time."""
        self.sequence.advance(validate_integer(draws, "draws", minimum=0))

    def make_seeds(self, n: int) -> Array:
        """Return `n` seeds, as the rows of an int64 array. This advances by one draw."""
        return _draw_seeds(self.sequence.start, validate_integer(n, "n", minimum=0))

    def split(self, n: int) -> list[Self]:
        """Return `n` independent generators, and advance this one by one draw.

        `split(n)[i]` depends on `n`. Use `fold_in(i)` for replications whose number may change.
        """
        return split_sequence(self.sequence, n, self._create_child)

    def fold_in(self, i: int) -> Self:
        """Return an independent generator that depends only on the current state and `i`.

        `i` is any integer. This generator does not advance, so the same `i` gives the same child
        until its next draw.
        """
        return self._create_child(derive_seed(self.sequence.start, i))

    def _create_child(self, seed: Seed) -> Self:
        child = copy.copy(self)
        child.sequence = StreamSequence(create_hashed_state(seed))
        return child


def split_sequence[Child](
    sequence: StreamSequence, n: int, create_child: Callable[[Seed], Child]
) -> list[Child]:
    """Call `create_child` on each of `n` seeds from the next stream. Rolls back on an error."""
    count = validate_integer(n, "n", 0, MAX_SPLIT_COUNT)
    with sequence.reserve_streams() as start:
        return [create_child(seed) for seed in _draw_seeds(start.copy(), count)]


def _draw_seeds(start: Array, count: int) -> Array:
    """Draw `count` seeds from the stream at `start`, which advances to the next stream."""
    spec = kernel.pack(Spec("bits", "int64"))
    return kernel.draw(spec, start, canonicalize_size((count, 2)), (), None, None)
