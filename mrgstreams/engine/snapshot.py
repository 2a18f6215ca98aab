"""Checkpoints of a `StreamSequence`, as dictionaries of integer arrays.

docs/reproducibility.md specifies the entries of each format version.
"""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mrgstreams.engine.integers import validate_integer
from mrgstreams.engine.kernel import Array
from mrgstreams.engine.state import DrawLabel, DrawState, StreamSequence, validate_states

_COMMON_ENTRIES = ("version", "rstate", "lengths", "states")
_ENTRIES_BY_VERSION = {
    1: _COMMON_ENTRIES,  # has no tables for the draws of initializers
    2: _COMMON_ENTRIES,
    3: (*_COMMON_ENTRIES, "gap_start", "draws"),
}
VERSION = max(_ENTRIES_BY_VERSION)
_REBUILD_HINT = "build the same symbolic draws, on the same kind of object, before set_state"


class _Checkpoint(NamedTuple):
    version: int
    start: Array
    tables: list[Array]
    gap_start: Array | None = None
    labels: list[DrawLabel | None] | None = None  # None where the label was not recorded


def save_sequence(sequence: StreamSequence) -> dict[str, Array]:
    """Return a checkpoint of `sequence` and of all its symbolic draws."""
    states = sequence.draw_states
    # JSON bytes, since JAX, PyTorch and HDF5 have no dtype for NumPy's strings.
    labels = json.dumps([_get_label(state) for state in states]).encode()
    return {
        **pack_tables(sequence.start, [state.get_value(borrow=True) for state in states]),
        "version": np.array(VERSION),
        "gap_start": sequence.gap_start.copy(),
        "draws": np.frombuffer(labels, np.uint8).copy(),
    }


def pack_tables(start: Array, tables: Sequence[Array]) -> dict[str, Array]:
    """Return a checkpoint in format version 2, which identifies draws by their order alone."""
    return {
        "version": np.array(2),
        "rstate": start.copy(),
        "lengths": np.array([len(table) for table in tables], np.int64),
        "states": np.concatenate([np.empty((0, 6), np.int32), *tables]),
    }


def restore_sequence(sequence: StreamSequence, state: Mapping[str, ArrayLike]) -> None:
    """Restore `sequence` from the checkpoint `state`, or raise and leave it unchanged."""
    checkpoint = _parse_checkpoint(state)
    draw_states = sequence.draw_states
    if checkpoint.version == 1:
        draw_states = [draw_state for draw_state in draw_states if not draw_state.is_initializers]
    if len(checkpoint.tables) != len(draw_states):
        raise ValueError(
            f"the state holds {len(checkpoint.tables)} draws, but this object has "
            f"{len(draw_states)}; {_REBUILD_HINT}"
        )
    labels = [_get_label(draw_state) for draw_state in draw_states]
    tables = []
    for index, saved_index in enumerate(_match_draws(labels, checkpoint.labels)):
        draw_state, saved_table = draw_states[index], checkpoint.tables[saved_index]
        if (table := draw_state.match_table(saved_table)) is None:
            raise ValueError(
                f"{_describe_draw(index, labels[index])} has {len(saved_table)} substreams in the "
                f"state, but {draw_state.nstreams} here; build it with the same size and nstreams"
            )
        tables.append(table)
    sequence.restart(checkpoint.start, checkpoint.gap_start)
    for draw_state, table in zip(draw_states, tables, strict=True):
        draw_state.set_value(table)


def _get_label(state: DrawState) -> DrawLabel | None:
    return DrawLabel(*state.tag.draw_label) if hasattr(state.tag, "draw_label") else None


def _describe_draw(index: int, label: DrawLabel | None) -> str:
    return f"draw {label.name!r}" if label and label.name else f"draw {index}"


def _match_draws(
    labels: Sequence[DrawLabel | None], saved_labels: Sequence[DrawLabel | None] | None
) -> list[int]:
    """Return the index in the checkpoint of each draw, or raise ValueError on a mismatch.

    Draws are matched by name, and in order among those that have the same name or none. A draw
    whose label was not recorded, on either side, is matched with the draw at the same index.
    """
    indices = list(range(len(labels)))
    pairs = enumerate(zip(labels, saved_labels or (), strict=False))
    labelled = {i: (label, saved) for i, (label, saved) in pairs if label and saved}
    names = Counter(label.name for label, _ in labelled.values())
    saved_names = Counter(saved.name for _, saved in labelled.values())
    if names != saved_names:
        raise ValueError(
            f"the state has {_format_names(saved_names - names)} where this object has "
            f"{_format_names(names - saved_names)}; pass the same name= to each draw"
        )
    order = sorted(labelled, key=lambda i: labelled[i][0].name)
    saved_order = sorted(labelled, key=lambda i: labelled[i][1].name)
    for index, saved_index in zip(order, saved_order, strict=True):
        label, saved = labelled[index][0], labelled[saved_index][1]
        if label.distribution != saved.distribution:
            raise ValueError(
                f"{_describe_draw(index, label)} is {saved.distribution!r} in the state, but "
                f"{label.distribution!r} here; {_REBUILD_HINT}, with unnamed ones in the same order"
            )
        indices[index] = saved_index
    _validate_order({i: (labelled[i][0], labelled[indices[i]][1]) for i in labelled})
    return indices


def _validate_order(pairs: Mapping[int, tuple[DrawLabel, DrawLabel]]) -> None:
    """Raise ValueError if draws with the same name and distribution have exchanged signatures.

    `pairs` has the label and the matched saved label of each draw, by index. Any other change of a
    signature is allowed, since a run may resume with another batch size or dropout rate.
    """
    changed = {index: pair for index, pair in pairs.items() if pair[0] != pair[1]}
    saved_labels = {saved for _, saved in changed.values()}
    current_labels = {label for label, _ in changed.values()}
    for index, (label, saved) in changed.items():
        if label in saved_labels and saved in current_labels:
            raise ValueError(
                f"{_describe_draw(index, label)} has {saved.signature} in the state, but "
                f"{label.signature} here, so the {label.distribution!r} draws are in a different "
                "order; build them in the saved order, or give each a unique name="
            )


def _format_names(names: Counter[str]) -> str:
    return ", ".join(f"a draw named {name!r}" if name else "an unnamed draw" for name in names)


def _parse_checkpoint(state: Mapping[str, ArrayLike]) -> _Checkpoint:
    """Validate `state`, whose values may be arrays of any library."""
    if not isinstance(state, Mapping):
        hint = "; pass one of its items" if isinstance(state, list) else ""
        raise TypeError(
            "state must be the dictionary that get_state() returns, or the result of numpy.load "
            f"after numpy.savez(path, **state), not a {type(state).__name__}{hint}"
        )
    version = validate_integer(np.asarray(state.get("version", VERSION)), "state['version']", 1)
    if version > VERSION:
        raise ValueError(
            f"the state has format version {version}, but this mrgstreams reads up to version "
            f"{VERSION}; upgrade mrgstreams"
        )
    if missing := [entry for entry in _ENTRIES_BY_VERSION[version] if entry not in state]:
        raise ValueError(
            f"the state lacks the entries {missing}; save it with numpy.savez(path, **state)"
        )
    start = validate_states(state["rstate"], "state['rstate']", ndim=1)
    tables = _split_tables(np.asarray(state["states"]), np.asarray(state["lengths"]))
    if version < 3:
        return _Checkpoint(version, start, tables)
    gap_start = validate_states(state["gap_start"], "state['gap_start']", ndim=1)
    labels = _parse_labels(np.asarray(state["draws"]), len(tables))
    return _Checkpoint(version, start, tables, gap_start, labels)


def _split_tables(states: Array, lengths: Array) -> list[Array]:
    row_counts = [validate_integer(n, "each of state['lengths']", 1) for n in lengths.ravel()]
    rows = np.atleast_1d(states)
    if sum(row_counts) != len(rows):
        raise ValueError(
            f"state['states'] must have {sum(row_counts)} rows, the sum of state['lengths'], "
            f"but has {len(rows)}"
        )
    tables = np.split(rows, np.cumsum(row_counts, dtype=np.int64))[:-1]
    return [
        validate_states(table, f"the state of draw {i}", ndim=2) for i, table in enumerate(tables)
    ]


def _parse_labels(encoded: Array, draw_count: int) -> list[DrawLabel | None]:
    try:
        entries = json.loads(encoded.astype(np.uint8).tobytes())
        labels = [None if entry is None else DrawLabel(*map(str, entry)) for entry in entries]
    except (ValueError, TypeError) as error:
        raise ValueError(f"state['draws'] is not JSON triples of strings: {error}") from None
    if len(labels) != draw_count:
        raise ValueError(
            f"state['draws'] lists {len(labels)} draws, but state['lengths'] has {draw_count}"
        )
    return labels
