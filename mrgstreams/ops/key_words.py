"""The four int32 words of `Key.from_rng()`, drawn from one of PyTensor's own generators."""

from functools import cached_property
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Variable
from pytensor.tensor.random.basic import IntegersRV
from pytensor.tensor.random.type import RandomGeneratorType, random_generator_type
from pytensor.tensor.random.variable import RandomGeneratorSharedVariable

from mrgstreams.ops.hooks import run_state_callbacks
from mrgstreams.ops.scan import steps
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.updates import create_placeholder
from mrgstreams.stored import Fields, Stored


class KeyWords(Stored, IntegersRV):
    """PyTensor's `integers`, which every linker implements, as a type that identifies a key."""

    def _from_fields(self, fields: Fields) -> None:
        super()._from_fields(fields)
        run_state_callbacks()  # a spawned PyMC chain compiles nothing before it starts


class AdvancingRng(Stored, SharedState, RandomGeneratorSharedVariable):
    """A shared generator that functions advance. Its clones are advanced too."""

    @cached_property
    def node(self) -> Apply:
        """The only draw from this generator."""
        return _create_node(self)

    @property
    def default_update(self) -> Variable:
        # The flag is in the tag, since `clone` copies no other attribute.
        is_carried = getattr(self.tag, "is_carried", False) or steps.get_open_step_count(self)
        return create_placeholder(self) if is_carried else self.node.outputs[0]

    @default_update.setter
    def default_update(self, update: None) -> None:
        # `scan` assigns None, which would repeat the noise if the caller drops scan's updates.
        self.tag.is_carried = True

    def set_value(self, *args: Any, **kwargs: Any) -> None:
        super().set_value(*args, **kwargs)
        self.tag.is_copied = False

    def prepare_copy(self) -> None:
        """Reseed if a function already has a copy of this value, so that the next copy differs."""
        if getattr(self.tag, "is_copied", False):
            self.set_value(_spawn_generator(self.get_value()), borrow=True)
        self.tag.is_copied = True


def draw_words(rng: Variable | np.random.Generator | None) -> list[Variable]:
    """Return the next state of the generator, and four int32. `Key.from_rng` describes `rng`."""
    if rng is None or isinstance(rng, np.random.Generator):
        child = np.random.default_rng() if rng is None else _spawn_generator(rng)
        state = AdvancingRng(random_generator_type, child, strict=False, name="key_rng")
        state.register()
        return state.node.outputs
    if not isinstance(getattr(rng, "type", None), RandomGeneratorType):
        raise TypeError(
            "rng must be one of PyTensor's generators, a numpy.random.Generator or None, "
            f"not {rng!r}"
        )
    run_state_callbacks()
    return _create_node(rng).outputs


def _spawn_generator(rng: np.random.Generator) -> np.random.Generator:
    """Seed a generator from the output of `rng`. Unlike `rng.spawn`, this follows its state."""
    return np.random.default_rng(rng.integers(2**63, size=2))


def _create_node(rng: Variable) -> Apply:
    # The bounds fit in int32, since JAX may have no int64. Scalars would need broadcasting nodes,
    # which PyMC constant-folds in only some copies, and then treats those as different draws.
    size, low, high = (pt.constant(np.array([n], "int64")) for n in (4, -(2**31), 2**31 - 1))
    return KeyWords(dtype="int32").make_node(rng, size, low, high)
