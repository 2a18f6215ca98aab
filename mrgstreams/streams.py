"""The interface for graphs with implicit state: Theano's `MRG_RandomStreams`."""

import math
import threading
from collections.abc import Mapping
from types import EllipsisType
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from pytensor.tensor import TensorVariable

from mrgstreams import registration  # noqa: F401
from mrgstreams.distributions.request import Options, Request, RequestBuilder
from mrgstreams.distributions.sampler import Sampler
from mrgstreams.distributions.values import get_lengths, get_static_lengths, is_symbolic
from mrgstreams.engine import snapshot
from mrgstreams.engine.device import parse_device
from mrgstreams.engine.forks import register_after_fork
from mrgstreams.engine.kernel import DEFAULT_NSTREAMS, Array, Source
from mrgstreams.engine.seeding import (
    Seed,
    canonicalize_seed,
    create_hashed_state,
    create_theano_state,
    derive_seed,
)
from mrgstreams.engine.state import (
    STREAM_SPACING,
    DrawLabel,
    StreamSequence,
    create_substreams,
    jump_state,
    validate_nstreams,
    validate_states,
)
from mrgstreams.generator import Generator
from mrgstreams.ops import graph
from mrgstreams.ops.state import StateVariable
from mrgstreams.sequential import split_sequence
from mrgstreams.stored import Stored

THEANO_NSTREAMS = 15360

_NSTREAMS_FROM_SIZE = ("uniform", "bernoulli", "binomial")
# Theano used two streams for these. Reserving the second keeps later draws equal to Theano's.
_USES_TWO_STREAMS = ("truncated_normal", "widened_normal")
_COMMON_ARGUMENTS = ("ndim", "dtype", "nstreams")
# Makes threads register their draws in stream order, on which reseeding relies.
_registration_lock = threading.RLock()


def _reset_registration_lock() -> None:
    """Replace the lock after a fork, since its owner may be a thread that the child lacks."""
    global _registration_lock
    _registration_lock = threading.RLock()


register_after_fork(_reset_registration_lock)


def guess_n_streams(size: Any, warn: bool = False) -> int:
    """Return Theano's default `nstreams` for a uniform or binomial draw. `warn` is ignored."""
    lengths = get_lengths(size)
    if not all(isinstance(length, int) for length in lengths):
        return THEANO_NSTREAMS
    count = math.prod(lengths)
    return count if count <= 6 else min(count // 6, THEANO_NSTREAMS)


class MRG_RandomStreams(Stored, Sampler[TensorVariable]):
    """Symbolic draws, each with a shared state that compiled functions advance.

    The constructor seeds as Theano did, and gives Theano's numbers: `seed` is an integer from 1 to
    2147462578, or six words. Such seeds give related streams, so new code should use `from_seed`.
    """

    # Theano's order, for the methods that it had.
    _positional: ClassVar = {
        "uniform": ("low", "high", *_COMMON_ARGUMENTS),
        "normal": ("avg", "std", *_COMMON_ARGUMENTS, "truncate"),
        "truncated_normal": ("avg", "std", *_COMMON_ARGUMENTS),
        "binomial": ("n", "p", *_COMMON_ARGUMENTS),
        "multinomial": ("n", "pvals", *_COMMON_ARGUMENTS),
        "multinomial_wo_replacement": ("n", "pvals", *_COMMON_ARGUMENTS),
        "choice": ("a", "replace", "p", *_COMMON_ARGUMENTS),
        "random_integers": ("low", "high", *_COMMON_ARGUMENTS),
        "poisson": ("lam", *_COMMON_ARGUMENTS),
        "permutation": ("n", *_COMMON_ARGUMENTS),
    }

    def __init__(self, seed: ArrayLike = 12345, use_cuda: bool | None = False) -> None:
        self.sequence = StreamSequence(create_theano_state(seed))
        self.default_instance_seed = seed
        self.use_cuda = bool(use_cuda)
        self._like_theano = True

    @classmethod
    def from_seed(cls, seed: Seed = None, use_cuda: bool = False) -> Self:
        """Hash `seed`, which is an integer, a pair, a SeedSequence, or None (entropy)."""
        pair = canonicalize_seed(seed)
        self = cls(12345, use_cuda)
        self.sequence = StreamSequence(create_hashed_state(pair))
        self.default_instance_seed = pair
        self._like_theano = False
        return self

    def __repr__(self) -> str:
        constructor = "MRG_RandomStreams" if self._like_theano else "MRG_RandomStreams.from_seed"
        return (
            f"<{constructor}({self.default_instance_seed!s}) with {len(self.state_updates)} states>"
        )

    def _draw(
        self,
        request_builder: RequestBuilder,
        size: Any,
        arguments: tuple[Any, ...],
        options: Options,
    ) -> TensorVariable:
        self._validate_options(options, "rows", "name")
        device = parse_device(options.get("target"), 0 if self.use_cuda else None)
        request, words = graph.build_symbolic_request(
            request_builder, size, arguments, options, self._like_theano
        )
        _validate_positive_dimensions(size)
        nstreams, distribution = options.get("nstreams"), request.spec.distribution
        default_count = self.n_streams(size if distribution in _NSTREAMS_FROM_SIZE else None)
        count = validate_nstreams(default_count if nstreams is None else nstreams)

        has_spare = self._like_theano and distribution in _USES_TWO_STREAMS
        name = f"mrg_state_{len(self.state_updates)}"
        label = DrawLabel(str(options.get("name") or ""), distribution, _format_signature(request))
        with _registration_lock, self.sequence.reserve_streams(1 + has_spare) as start:
            state = StateVariable.from_start(
                start, count, None if words is None else max(words, 1), name
            )
            next_state, sample = graph.apply_draw(
                request, state, Source.ADVANCE, device, options.get("name")
            )
            # `state_updates` is used outside any scan, where the update must cover all steps.
            update = state.default_update if state.is_step_local else next_state
            self.sequence.register_draw((state, update, size, nstreams), start, label)
            if has_spare:
                spare_start = jump_state(start, STREAM_SPACING)
                spare = StateVariable.from_start(spare_start, 1, 1, f"{name}_spare")
                self.sequence.register_draw((spare, spare, size, nstreams), spare_start, label)
        sample.rstate, sample.update = state, (state, next_state)
        return sample

    def seed(self, seed: Seed | EllipsisType = ...) -> None:
        """Reseed this object and its draws, as if they had been built with `seed`.

        Each symbolic draw keeps its stream index, and the object continues after the last of
        them. Without an argument, this uses the seed that the object was created with. None reads
        the system's entropy after `from_seed`, and is the same as no argument after Theano's
        constructor.
        """
        use_default = seed is ... or (seed is None and self._like_theano)
        value: Any = self.default_instance_seed if use_default else seed
        self.sequence.reseed(
            create_theano_state(value) if self._like_theano else create_hashed_state(value)
        )

    def get_state(self) -> dict[str, Array]:
        """Return a checkpoint: integer arrays, which `numpy.savez(path, **state)` can store."""
        return snapshot.save_sequence(self.sequence)

    def set_state(self, state: Mapping[str, ArrayLike]) -> None:
        """Restore a checkpoint from `get_state`, after the same draws have been built.

        Draws are matched by their `name=`, and unnamed ones by their order. A different name,
        distribution or number of substreams raises ValueError and changes nothing. So does
        reordering unnamed draws that differ in their static size or constant scalar parameters.
        """
        snapshot.restore_sequence(self.sequence, state)

    @property
    def eager(self) -> Generator:
        """A `Generator` on the same streams. `seed` or `set_state` on either affects both."""
        generator = Generator(0)
        generator.sequence = self.sequence
        return generator

    def split(self, n: int) -> list["MRG_RandomStreams"]:
        """Return `n` independent `from_seed` objects, and advance this one by one stream.

        `split(n)[i]` depends on `n`. Use `fold_in(i)` for replications whose number may change.
        """
        return split_sequence(self.sequence, n, self._create_child)

    def fold_in(self, i: int) -> "MRG_RandomStreams":
        """Return an independent `from_seed` object that depends only on `rstate` and `i`.

        `i` is a constant integer. This object does not advance. Building a draw changes `rstate`,
        and calling a compiled function does not.
        """
        return self._create_child(derive_seed(self.sequence.start, i))

    def _create_child(self, seed: Seed) -> "MRG_RandomStreams":
        return MRG_RandomStreams.from_seed(seed, self.use_cuda)

    # The rest of Theano's interface.

    @property
    def state_updates(self) -> list[tuple[Any, ...]]:
        """`(state, update, size, nstreams)` for each symbolic draw, in the order built."""
        return self.sequence.state_updates

    @state_updates.setter
    def state_updates(self, entries: list[tuple[Any, ...]]) -> None:
        self.sequence.state_updates = entries

    @property
    def rstate(self) -> Array:
        """The start of the next unused stream. Assign to it to change it."""
        start = self.sequence.start.copy()
        start.flags.writeable = False  # a write to the copy would be silently lost
        return start

    @rstate.setter
    def rstate(self, words: ArrayLike) -> None:
        self.sequence.restart(validate_states(words, "rstate", ndim=1))

    def set_rstate(self, seed: ArrayLike) -> None:
        self.rstate = create_theano_state(seed)

    def inc_rstate(self) -> None:
        if self._like_theano:  # Theano's `seed` ignores these calls, so they must leave no gap
            self.sequence.restart(jump_state(self.sequence.start, STREAM_SPACING))
        else:
            self.sequence.advance()

    def get_substream_rstates(
        self, n_streams: int, dtype: DTypeLike | None = None, inc_rstate: bool = True
    ) -> Array:
        table = create_substreams(self.sequence.start, validate_nstreams(n_streams))
        if inc_rstate:
            self.inc_rstate()
        return table

    def n_streams(self, size: Any) -> int:
        return guess_n_streams(size) if self._like_theano else DEFAULT_NSTREAMS

    def updates(self) -> list[tuple[Any, ...]]:
        return list(self.state_updates)


def _format_signature(request: Request) -> str:
    """Return the static size and the constant scalar parameters, with None for other values."""
    parameters = tuple(
        None if is_symbolic(value) or value.ndim else value.item() for value in request.parameters
    )
    return f"size={get_static_lengths(request.size)}, parameters={parameters}"


def _validate_positive_dimensions(size: Any) -> None:
    if any(isinstance(length, int | np.integer) and length == 0 for length in get_lengths(size)):
        raise ValueError(f"size {size} has a dimension of 0; constant dimensions must be positive")
