"""MRG31k3p as a NumPy bit generator."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np

from mrgstreams.engine import _kernel
from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.seeding import Seed, canonicalize_seed, create_hashed_state, is_sequence
from mrgstreams.engine.state import STREAM_SPACING, jump_state, validate_states

_STEPS_PER_VALUE = 3  # a step gives just under 31 bits


class MRG31k3p(np.random.BitGenerator):
    """A NumPy bit generator: `numpy.random.Generator(MRG31k3p(seed))`.

    Its 64-bit values interleave 256 substreams of one stream. A double consumes one value.
    """

    _cursor: object

    def __new__(cls, seed: Seed = None) -> Self:
        # NumPy's generators keep the cursor's address, so a second __init__ must not replace it.
        self = super().__new__(cls)
        self._cursor = _kernel.create_cursor()
        return self

    def __init__(self, seed: Seed = None) -> None:
        # As for NumPy's bit generators, `seed_seq` alone must determine the initial state.
        seed = _convert_to_seed_sequence(seed)
        super().__init__(seed)
        self._seek(create_hashed_state(seed), 0)

    def __repr__(self) -> str:
        state = self.state["state"]
        return f"<MRG31k3p at value {state['position']} of stream {state['stream']}>"

    def _seek(self, stream: Array, position: int) -> None:
        block_count, offset = divmod(position, _kernel.LANES)
        start = jump_state(stream, _STEPS_PER_VALUE * block_count)
        _kernel.seek_cursor(self._cursor, self.capsule, start, offset)
        self._stream, self._base_position = stream, position - offset

    def _get_position(self) -> int:
        return self._base_position + _kernel.get_cursor_position(self._cursor)

    def _read_hashed_state(self) -> Array:
        """Consume two values, and return the state that they hash to. The caller holds `lock`."""
        return _kernel.read_hashed_state(self._cursor)

    @property  # type: ignore[override]
    def state(self) -> Mapping[str, Any]:
        """The start of the stream, and the number of values consumed from it."""
        with self.lock:
            state = {"stream": self._stream.tolist(), "position": self._get_position()}
        return {"bit_generator": "MRG31k3p", "state": state}

    @state.setter
    def state(self, value: Mapping[str, Any]) -> None:
        if not isinstance(value, Mapping) or value.get("bit_generator") != "MRG31k3p":
            raise ValueError("state must be a dictionary from the state of an MRG31k3p")
        stream = validate_states(value["state"]["stream"], "state['state']['stream']", ndim=1)
        position = validate_integer(value["state"]["position"], "state['state']['position']")
        with self.lock:
            self._seek(stream, position)

    def advance(self, delta: int) -> Self:
        """Advance by `delta` 64-bit values, or rewind if `delta` is negative."""
        delta = validate_integer(delta, "delta")
        with self.lock:
            self._seek(self._stream, self._get_position() + delta)
        return self

    def jumped(self, jumps: int = 1) -> Self:
        """Return a new bit generator at the same position, `jumps` streams of 2**134 steps on."""
        steps = validate_integer(jumps, "jumps") * STREAM_SPACING
        other = type(self)()
        with self.lock:
            other._seek(jump_state(self._stream, steps), self._get_position())
        return other


def _convert_to_seed_sequence(seed: Seed) -> np.random.SeedSequence:
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if not is_sequence(seed):
        return _convert_pair(canonicalize_seed(seed))
    with suppress(TypeError, ValueError):  # a pair of 64-bit integers, as for the other interfaces
        return _convert_pair(canonicalize_seed(seed))
    return np.random.SeedSequence(seed)


def _convert_pair(pair: tuple[int, int]) -> np.random.SeedSequence:
    return np.random.SeedSequence(np.array(pair, "<i8").view("<u4").tolist())
