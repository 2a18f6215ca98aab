"""Recording which random states are created inside the step function of a loop.

A draw inside a step must be fresh at every step, and one that the step closes over must not. The
two give identical graphs, and PyTensor has no API that tells them apart, so this module inspects
the call stack when a state is created. `carry.py` acts on the record.
"""

import inspect
import threading
import traceback
from collections.abc import Iterator
from itertools import groupby
from types import FrameType

import pytensor
from pytensor.compile import SharedVariable

SCAN_CODE = inspect.unwrap(pytensor.scan).__code__
SCAN_LOCALS = ("new_shareds", "non_sequences", "return_updates", "single_step_requested", "strict")
_BUILDER_CODES = [
    inspect.unwrap(getattr(pytensor, name)).__code__
    for name in ("scan", "loop")
    if hasattr(pytensor, name)
]
# These call user code (an op's methods, a rewrite, a decorated function), but not to trace a loop.
_NON_TRACING_PACKAGES = ("compile", "configparser", "gradient", "graph", "link")


class _OpenSteps(threading.local):
    def __init__(self) -> None:
        self.states_by_frame: dict[FrameType, list[SharedVariable]] = {}


_open_steps = _OpenSteps()


def is_builder_frame(frame: FrameType) -> bool:
    """Return whether `frame` belongs to `pytensor.scan` or `pytensor.loop`."""
    return any(frame.f_code is code for code in _BUILDER_CODES)


def is_trusted_caller(frame: FrameType) -> bool:
    """Return whether a `Scan` applied in `frame` hides no step function from `register_state`.

    That holds for PyTensor, for this package, and for a rewrite, which rebuilds an existing scan.
    """
    return _get_module(frame)[0] in ("pytensor", "mrgstreams") or any(
        _get_module(outer)[:3] == ["pytensor", "graph", "rewriting"]
        for outer, _ in traceback.walk_stack(frame)
    )


def register_state(state: SharedVariable) -> None:
    """Record the new `state` with every loop whose step function is running.

    Raises `NotImplementedError` inside a function that any other part of PyTensor is tracing.
    """
    frames = list(_find_builder_frames())
    records = _open_steps.states_by_frame  # those of steps that raised are dropped here
    _open_steps.states_by_frame = records = {frame: records.get(frame, []) for frame in frames}
    for frame in frames:
        if frame.f_code is SCAN_CODE:
            if frame.f_locals["single_step_requested"]:
                continue  # scan inlines the step, and builds no `Scan`
            _declare_to_scan(frame, state)
        records[frame].append(state)
        state.tag.open_step_count = get_open_step_count(state) + 1


def close_step(frame: FrameType) -> None:
    """Record that the `Scan` built in `frame` carries the states of its step."""
    for state in _open_steps.states_by_frame.pop(frame, ()):
        state.tag.open_step_count -= 1
        if not state.tag.open_step_count:
            del state.tag.open_step_count


def get_step_states(frame: FrameType) -> list[SharedVariable]:
    """Return the states created by the step function that the builder in `frame` called."""
    return _open_steps.states_by_frame.get(frame, [])


def get_open_step_count(state: SharedVariable) -> int:
    """Return the number of loops whose step created `state`, and that do not carry it yet."""
    return getattr(state.tag, "open_step_count", 0)


def is_step_local(state: SharedVariable) -> bool:
    """Return whether a loop that is still being built will carry `state`."""
    return bool(get_open_step_count(state)) and any(
        state in get_step_states(frame) for frame, _ in traceback.walk_stack(None)
    )


def _find_builder_frames() -> Iterator[FrameType]:
    stack = (frame for frame, _ in traceback.walk_stack(None))
    for is_pytensor, group in groupby(stack, lambda frame: _get_module(frame)[0] == "pytensor"):
        if not is_pytensor:
            continue
        frames = list(group)  # innermost first, so frames[0] called the user's function
        builder_frames = list(filter(is_builder_frame, frames))
        module = _get_module(frames[0])
        if not builder_frames and module[1:] and module[1] not in _NON_TRACING_PACKAGES:
            raise NotImplementedError(
                f"a stateful draw was created in a function that {'.'.join(module)} traces, and "
                "would repeat its noise if that function is applied more than once. Draw outside "
                "the function and pass the sample in, or draw from a Key whose seed is an argument"
            )
        yield from builder_frames


def _get_module(frame: FrameType) -> list[str]:
    return str(frame.f_globals.get("__name__")).split(".")


def _declare_to_scan(frame: FrameType, state: SharedVariable) -> None:
    """Make `scan` return the update of `state` if it returns updates, and else only read it."""
    scan_locals = frame.f_locals
    updated = scan_locals["new_shareds"]  # PyTensor appends only to the innermost scan's list
    if updated and updated[-1] is state:
        updated.pop()
    if scan_locals["return_updates"]:
        updated.append(state)
    elif scan_locals["strict"]:
        declared = scan_locals["non_sequences"]
        scan_locals["non_sequences"] = [*(() if declared is None else declared), state]
