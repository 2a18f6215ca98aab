"""States of MRG31k3p, as int32 arrays of six words, and the allocation of streams to draws."""

import reprlib
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from mrgstreams.engine import _kernel
from mrgstreams.engine._kernel import M1, M2, MAX_NSTREAMS
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array
from mrgstreams.stored import Stored

PERIOD = (M1**3 - 1) * (M2**3 - 1) // 2
STREAM_SPACING = 1 << _kernel.STREAM_LOG2
SUBSTREAM_SPACING = 1 << _kernel.SUBSTREAM_LOG2


def validate_nstreams(nstreams: object) -> int:
    return validate_integer(nstreams, "nstreams", 1, MAX_NSTREAMS)


def validate_states(value: ArrayLike, name: str, ndim: int) -> Array:
    """Return an int32 copy of one state (`ndim=1`) or of a table of states (`ndim=2`).

    Raises TypeError or ValueError, calling the argument `name`, if `value` is invalid.
    """
    words = np.asarray(value)
    if words.dtype.kind not in "iu":
        raise TypeError(f"{name} must hold integers below 2**31, not {reprlib.repr(value)}")
    if words.ndim != ndim or words.shape[-1] != 6 or not 0 < words.size <= 6 * MAX_NSTREAMS:
        expected = "(6,)" if ndim == 1 else "(n, 6), with n from 1 to 2**24"
        raise ValueError(f"{name} must have shape {expected}, not {words.shape}")
    states = words.astype(np.int32, order="C")
    states[states != words] = -1  # a word that overflows int32 must not wrap to a valid one
    row = _kernel.find_invalid(states)
    if row >= 0:
        raise ValueError(
            f"{name} holds {words.reshape(-1, 6)[row].tolist()}, which is no state of MRG31k3p: "
            f"words 0 to 2 must lie in [0, {M1}), words 3 to 5 in [0, {M2}), "
            "and neither triple may be all zero"
        )
    return states


def _advance_state(state: Array, steps: int) -> Array:
    """Advance `state` in place by `steps`, atomically, and return its previous value."""
    steps %= PERIOD
    return _kernel.skip(state, steps % 2**64, (steps >> 64) % 2**64, steps >> 128)


def jump_state(state: Array, steps: int) -> Array:
    """Return `state` advanced by `steps`, which may be negative."""
    next_state = state.copy()
    _advance_state(next_state, steps)
    return next_state


def repeat_jump(source: ArrayLike, target: ArrayLike, state: Array) -> Array:
    """Return `state` advanced by the number of steps from `source` to `target`.

    That number is not needed. In each of the two recurrences, a jump is a quadratic polynomial in
    the transition matrix, whose coefficients follow from `source` and `target` by Cramer's rule.
    """

    def compute_basis(words: ArrayLike) -> Array:
        return np.array([jump_state(np.array(words, np.int32), i) for i in range(3)], object)

    source_basis, state_basis = compute_basis(source), compute_basis(state)
    result = np.empty(6, np.int32)
    for words, modulus in ((slice(0, 3), M1), (slice(3, 6), M2)):
        basis = source_basis[:, words]
        cofactors = np.cross(np.roll(basis, -1, axis=0), np.roll(basis, -2, axis=0))
        inverse_determinant = pow(basis[0] @ cofactors[0], -1, modulus)
        coefficients = cofactors @ np.array(target, object)[words] * inverse_determinant
        result[words] = coefficients @ state_basis[:, words] % modulus
    return result


def create_substreams(start: Array, count: int) -> Array:
    """Return the initial states of the first `count` substreams of the stream at `start`."""
    return _kernel.substreams(start, count)


reserve_streams = _kernel.StreamReservation


class DrawLabel(NamedTuple):
    """Identifies a symbolic draw in a checkpoint."""

    name: str  # empty if the draw has no name
    distribution: str
    signature: str  # distinguishes draws that agree in the other fields


class DrawState(Protocol):
    """The shared variable that holds the substreams of a symbolic draw.

    `StreamSequence.register_draw` sets two attributes of its `tag`. They are absent from states
    that Theano or releases before 0.3.0 pickled:

    - `draw_label` is a `DrawLabel`, as a plain tuple so that pickles do not name that class.
    - `stream_gap` is a pair of states. The streams between them went to eager draws and splits,
      after the preceding symbolic draw and before this one.
    """

    nstreams: int
    is_initializers: bool
    tag: Any

    def get_value(self, borrow: bool = False) -> Array: ...
    def set_value(self, new_value: Any, borrow: bool = False) -> None: ...
    def match_table(self, table: Array) -> Array | None: ...


class StreamSequence(Stored):
    """Allocates consecutive streams to the eager and symbolic draws of one or more interfaces.

    start: The state at the start of the next unused stream. Eager draws advance it in place.
    gap_start: The value of `start` after the last symbolic draw was built, or after seeding.
    state_updates: Theano's `(state, update, size, nstreams)` for each symbolic draw.
    restarted: Whether `start` has been assigned since construction.
    """

    def __init__(self, start: ArrayLike) -> None:
        self.start = validate_states(start, "the state", ndim=1)
        self.gap_start = self.start.copy()
        self.state_updates: list[tuple[Any, ...]] = []
        self.restarted = False

    @property
    def draw_states(self) -> list[DrawState]:
        return [state for state, *_ in self.state_updates]

    def advance(self, count: int = 1) -> Array:
        """Advance `start` by `count` streams, and return its previous value."""
        return _advance_state(self.start, count * STREAM_SPACING)

    def reserve_streams(self, count: int = 1) -> AbstractContextManager[Array]:
        return reserve_streams(self.start, count)

    def register_draw(self, entry: tuple[Any, ...], start: Array, label: DrawLabel) -> None:
        """Append `entry` to `state_updates`, for a draw that has reserved the stream at `start`."""
        tag = entry[0].tag
        tag.draw_label = tuple(label)
        if not np.array_equal(start, self.gap_start):
            tag.stream_gap = [self.gap_start.tolist(), start.tolist()]
        self.gap_start = jump_state(start, STREAM_SPACING)
        self.state_updates.append(entry)

    def restart(self, start: Array, gap_start: Array | None = None) -> None:
        """Assign `start`. By default, `gap_start` stays the same number of streams behind it."""
        if gap_start is None:
            has_gap = not np.array_equal(self.start, self.gap_start)
            gap_start = repeat_jump(self.start, self.gap_start, start) if has_gap else start
        self.start[:], self.gap_start, self.restarted = start, gap_start.copy(), True

    def reseed(self, start: Array) -> None:
        """Give each symbolic draw the stream with its original index, counted from `start`.

        The next unused stream is then the one after the last symbolic draw's.
        """
        tables = []
        for state in self.draw_states:
            if hasattr(state.tag, "stream_gap"):
                gap_start, gap_end = state.tag.stream_gap
                start = repeat_jump(gap_start, gap_end, start)
            tables.append(create_substreams(start, state.nstreams))
            start = jump_state(start, STREAM_SPACING)
        self.restart(start, gap_start=start)
        for state, table in zip(self.draw_states, tables, strict=True):
            state.set_value(table)

    def _to_fields(self) -> dict[str, Any]:
        return {
            "start": self.start.tolist(),
            "gap_start": self.gap_start.tolist(),
            "state_updates": self.state_updates,
        }

    def _from_fields(self, fields: dict[str, Any]) -> None:
        StreamSequence.__init__(self, fields["start"])
        self.gap_start[:] = fields.get("gap_start", self.start)  # added in 0.3.0
        self.state_updates = fields["state_updates"]
