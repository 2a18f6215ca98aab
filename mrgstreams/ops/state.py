"""The shared variable that holds the substreams of one draw."""

import threading
import weakref
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pytensor.tensor as pt
from pytensor.compile import SharedVariable
from pytensor.graph.basic import Variable
from pytensor.graph.traversal import ancestors
from pytensor.link.basic import Container
from pytensor.tensor.sharedvar import TensorSharedVariable

from mrgstreams.engine.kernel import Array
from mrgstreams.engine.state import create_substreams, validate_states
from mrgstreams.ops.internals import get_storage_cell
from mrgstreams.ops.shared_state import SharedState
from mrgstreams.ops.updates import NoiseReuseError, create_placeholder
from mrgstreams.stored import Fields, Stored

CONCURRENT_UPDATE_MESSAGE = (
    "another thread drew from this function's random state during the call, so the two would have "
    "shared their noise. Hold a lock around the calls, or give each thread draws of its own"
)
_TABLE_TYPE = pt.TensorType("int32", shape=(None, 6))
_last_read_tables = threading.local()  # one attribute for each `HostStorage`, named by its id
_write_lock = threading.Lock()


class Storage(Stored, list[Any]):
    """The one-item list that holds a state's table."""

    __slots__ = ()

    def _to_fields(self) -> Fields:
        return {"table": self[0]}

    def _from_fields(self, fields: Fields) -> None:
        table = fields["table"]
        # An unpickled array can be a read-only view, and the kernel writes to the table.
        self.append(table if table.flags.carray and table.flags.owndata else table.copy())


class HostStorage(Storage):
    """The storage of a state that JAX uses, which cannot update a table in place.

    A write converts JAX's array to NumPy, which every linker accepts. It raises `NoiseReuseError`
    if another thread has replaced the table since this thread read it.
    """

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        table = super().__getitem__(index)
        vars(_last_read_tables)[str(id(self))] = weakref.ref(table)
        return table

    def __setitem__(self, index: Any, value: Any) -> None:
        table, last_read = np.array(value), vars(_last_read_tables).pop(str(id(self)), None)
        with _write_lock:
            if last_read is not None and last_read() is not super().__getitem__(index):
                raise NoiseReuseError(CONCURRENT_UPDATE_MESSAGE)
            super().__setitem__(index, table)


class StateVariable(Stored, SharedState, TensorSharedVariable):
    """An int32 `(n, 6)` table, with one substream in each row.

    Its default update is a placeholder, which is resolved when a function is compiled or a loop
    is built. An update expression stored here would be stale in every clone of the graph.
    """

    nstreams: int  # the number of rows after seeding
    words: int | None  # the maximum number of rows that its draw reads, if that is static
    is_initializers = False  # whether an initializer created its draw
    _own_update: tuple[Variable | None, ...] = ()  # the default update that a user has set, if any

    @classmethod
    def from_start(cls, start: Array, nstreams: int, words: int | None, name: str) -> Self:
        """Create the first `nstreams` substreams of the stream at `start`, but at most `words`."""
        nstreams = min(nstreams, words or nstreams)
        container = Container(_TABLE_TYPE, Storage([create_substreams(start, nstreams)]))
        state = cls(_TABLE_TYPE, value=None, strict=None, container=container, name=name)
        state.nstreams, state.words = nstreams, words
        state.tag.is_rng = True
        state.register()
        return state

    def set_value(self, new_value: Any, borrow: bool = False) -> None:
        table = validate_states(new_value, "a draw's state", ndim=2)
        list.__setitem__(get_storage_cell(self), 0, table)  # bypasses HostStorage's check

    def zero(self, borrow: bool = False) -> None:
        self.set_value(0 * self.get_value())  # raises; the inherited method skips validation

    def match_table(self, table: Array) -> Array | None:
        """Return the rows of a saved `table` that the draw reads, or None if too few or many."""
        rows = table[: self.words]
        current_row_count = len(self.get_value(borrow=True)[: self.words])
        return rows if len(rows) in (self.nstreams, current_row_count) else None

    @property
    def default_update(self) -> Variable | None:
        return self._own_update[0] if self._own_update else create_placeholder(self)

    @default_update.setter
    def default_update(self, update: Variable | None) -> None:
        # `scan` assigns None, which would repeat the noise if the caller drops scan's updates.
        if update is not None or not self.is_step_local:
            self._own_update = (update,)

    @default_update.deleter
    def default_update(self) -> None:
        self._own_update = (None,)


def append_default_updates(outputs: Iterable[Variable]) -> list[Variable]:
    """Return `outputs` and, recursively, the default updates of their other shared variables."""
    results: list[Variable] = []
    visited: set[Variable] = set()
    pending = list(outputs)
    while pending:
        results += pending
        reached = [value for value in ancestors(pending, blockers=visited) if value not in visited]
        visited.update(reached)
        pending = [
            value.default_update
            for value in reached
            if isinstance(value, SharedVariable)
            and not isinstance(value, StateVariable)
            and value.default_update is not None
        ]
    return results
