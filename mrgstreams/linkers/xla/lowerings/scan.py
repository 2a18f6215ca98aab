"""`Scan` as an XLA loop, with the buffer layout of `Scan.perform`.

PyTensor classifies a loop's outputs by their taps. A *mit-mot*, which gradients use, is read and
written at offsets from the step. A *mit-sot* or *sit-sot* is a recurrence over earlier steps, and a
*nit-sot* is only collected; each of these is recorded in a ring buffer. An *untraced* output keeps
only its last value.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from pytensor.graph.basic import Apply
from pytensor.scan.op import Scan

from mrgstreams.linkers.xla.tracing import (
    GraphTracer,
    PaddedArray,
    Value,
    combine_failures,
    register_lowering,
    trace_once,
)


class LoopState(NamedTuple):
    step: jax.Array
    mit_mots: list[jax.Array]
    histories: list[list[jax.Array]]  # the latest values of each recurrence, oldest first
    untraced: list[jax.Array]
    has_failed: jax.Array
    is_done: jax.Array


def _read_row(buffer: Value, index: Any) -> jax.Array:
    return lax.dynamic_index_in_dim(buffer, index, keepdims=False, allow_negative_indices=False)


def _write_row(buffer: jax.Array, index: Any, row: Value) -> jax.Array:
    row = jnp.broadcast_to(row.astype(buffer.dtype), buffer.shape[1:])
    return lax.dynamic_update_index_in_dim(buffer, row, index, 0, allow_negative_indices=False)


def _get_recurrent_buffers(op: Scan, inputs: list[Any]) -> list[Value]:
    return [*op.outer_mitsot(inputs), *op.outer_sitsot(inputs)]


def _lower_step(
    op: Scan, tracer: GraphTracer, inputs: list[Any], state: LoopState
) -> tuple[LoopState, list[Value]]:
    """Return the next state, and the row to record for each recurrence and each nit-sot."""
    info, step = op.info, state.step
    mit_mot_taps = zip(state.mit_mots, info.normalized_mit_mot_in_slices, strict=True)
    history_taps = zip(state.histories, info.tap_array[info.n_mit_mot :], strict=True)
    elements = [_read_row(sequence, step) for sequence in op.outer_seqs(inputs)]
    for element, sequence in zip(elements, op.outer_seqs(inputs), strict=True):
        tracer.add_prediction(element, sequence, 0)
    for history, buffer in zip(state.histories, _get_recurrent_buffers(op, inputs), strict=True):
        for index, value in enumerate(history):
            tracer.add_prediction(value, buffer, index % len(buffer))
    arguments = [
        *elements,
        *(_read_row(buffer, step + tap) for buffer, taps in mit_mot_taps for tap in taps),
        *(history[tap] for history, taps in history_taps for tap in taps),
        *state.untraced,
        *op.outer_non_seqs(inputs),
    ]
    with tracer.collect_failures() as failures:
        outputs = tracer.lower_graph(op.fgraph, arguments)

    mit_mots = list(state.mit_mots)
    for index, rows in enumerate(op.inner_mitmot_outs_grouped(outputs)):
        for tap, row in zip(info.normalized_mit_mot_out_slices[index], rows, strict=True):
            mit_mots[index] = _write_row(mit_mots[index], step + tap, row)
    recurrent = [*op.inner_mitsot_outs(outputs), *op.inner_sitsot_outs(outputs)]
    histories = [
        [*history[1:], jnp.broadcast_to(row.astype(history[0].dtype), history[0].shape)]
        for history, row in zip(state.histories, recurrent, strict=True)
    ]
    untraced = list(map(jnp.asarray, op.inner_untraced_sit_sot_outs(outputs)))
    if [x.shape for x in untraced] != [x.shape for x in state.untraced]:
        raise NotImplementedError("a shape changes from step to step")
    next_state = LoopState(
        step + 1,
        mit_mots,
        histories,
        untraced,
        combine_failures([state.has_failed, *failures]),
        jnp.asarray(outputs[-1] != 0) if info.as_while else state.is_done,
    )
    return next_state, [*recurrent, *op.inner_nitsot_outs(outputs)]


def _finish_buffer(buffer: jax.Array, depth: int, max_steps: int, step_count: Any) -> Any:
    """Put a ring buffer in step order. Its first `depth` entries were the initial values."""
    size, total = len(buffer), depth + step_count
    if size < depth + max_steps and size > 1:
        buffer = jnp.roll(buffer, -jnp.where(total > size, total % size, 0), axis=0)
    if size <= depth + 1:
        return buffer
    if isinstance(step_count, int):
        return buffer.at[total:].set(0) if size > total else buffer
    is_written = jnp.expand_dims(jnp.arange(size) < total, range(1, buffer.ndim))
    length = jnp.where(size > total, jnp.maximum(size - (max_steps - step_count), 0), size)
    return PaddedArray(jnp.where(is_written, buffer, jnp.zeros_like(buffer)), length)


@register_lowering(Scan, always_trace=True)
def lower_scan(op: Scan, tracer: GraphTracer, node: Apply, *values: Value) -> Sequence[Any]:
    info, inputs = op.info, list(values)
    max_steps, *nit_sot_sizes = tracer.specialize_integers(inputs[0], *op.outer_nitsot(inputs))
    if max_steps == 0:
        raise NotImplementedError("the loop has no steps")
    tracer.check(max_steps > 0 and all(len(x) >= max_steps for x in op.outer_seqs(inputs)))
    buffers = list(map(jnp.asarray, _get_recurrent_buffers(op, inputs)))
    depths = [-min(taps) for taps in info.tap_array[info.n_mit_mot :]]
    state = LoopState(
        jnp.zeros((), jnp.int32 if max_steps < 2**30 else jnp.int64),
        list(map(jnp.asarray, op.outer_mitmot(inputs))),
        [[x[i % len(x)] for i in range(depth)] for x, depth in zip(buffers, depths, strict=True)],
        list(map(jnp.asarray, op.outer_untraced_sit_sot(inputs))),
        has_failed=jnp.asarray(False),
        is_done=jnp.asarray(False),
    )
    run_step, (_, rows) = trace_once(lambda state: _lower_step(op, tracer, inputs, state), state)
    for size, row in zip(nit_sot_sizes, rows[len(buffers) :], strict=True):
        buffers.append(jnp.zeros((size, *row.shape), row.dtype))
        depths.append(0)

    def run_iteration(carry: tuple[LoopState, list[jax.Array]]) -> Any:
        state, buffers = carry
        next_state, rows = run_step(state)
        written = []
        for buffer, depth, row in zip(buffers, depths, rows, strict=True):
            index = state.step + depth
            wraps = len(buffer) < depth + max_steps
            written.append(_write_row(buffer, index % len(buffer) if wraps else index, row))
        return next_state, written

    def should_continue(carry: tuple[LoopState, list[jax.Array]]) -> jax.Array:
        state = carry[0]
        has_steps = state.step < max_steps  # alone, this gives XLA a constant trip count
        return has_steps & ~(state.is_done | state.has_failed) if info.as_while else has_steps

    state, buffers = lax.while_loop(should_continue, run_iteration, (state, buffers))
    tracer.check(~state.has_failed)
    step_count = state.step.astype(jnp.int64) if info.as_while else max_steps
    traces = (
        _finish_buffer(buffer, depth, max_steps, step_count)
        for buffer, depth in zip(buffers, depths, strict=True)
    )
    return [*state.mit_mots, *traces, *state.untraced]
