"""Theano's policy for a random state with several consumers, on the library's analysis."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable

from mrgstreams.ops.scan.inner_graph import Clients
from mrgstreams.ops.updates import NoiseReuseError, find_uses


class Uses(NamedTuple):
    """The next values of one state, according to each single draw and each scan that uses it."""

    by_draws: list[Variable]
    by_scans: list[Variable]

    @property
    def next_state(self) -> Variable:
        """All uses share their noise, as in Theano. A scan's value is the furthest advanced."""
        return (self.by_scans or self.by_draws)[0]


def is_random_state(variable: Variable) -> bool:
    return isinstance(variable, SharedVariable) and getattr(variable.tag, "is_rng", False)


def find_state_uses(outputs: Iterable[object], inputs: Iterable[object]) -> dict[Variable, Uses]:
    """Return the uses of each state that is drawn from between `inputs` and `outputs`.

    Items that are not variables are ignored. A state that the analysis rejects is omitted, so its
    default update applies, which for an `MRG_RandomStreams` raises `NoiseReuseError`.
    """
    blockers = {value for value in inputs if isinstance(value, Variable)}
    clients = Clients([value for value in outputs if isinstance(value, Variable)], blockers)
    uses_by_state = {}
    for state in [value for value in clients if is_random_state(value) and value not in blockers]:
        with suppress(NoiseReuseError):
            if uses := find_uses(state, clients):
                uses_by_state[state] = Uses(
                    [use.next_state for use in uses if not use.is_per_step],
                    [use.next_state for use in uses if use.is_per_step],
                )
    return uses_by_state
