"""Checking that a newly loaded module gives the CPU's bits, which known answers pin down."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from mrgstreams.engine import _kernel, kernel
from mrgstreams.engine.arrays import get_numpy_dtype
from mrgstreams.engine.cuda.compiler import TAKE_ITEMS, ModuleKey, get_family
from mrgstreams.engine.cuda.operands import (
    describe_operand,
    factorize_covariance,
    get_type_index,
    must_be_on_host,
)
from mrgstreams.engine.kernel import Array, Parameter, Source, Spec

# So few that a small draw takes every route: long runs of steps, and tables.
RESIDENT_THREAD_COUNT = 256

_SHAPE = (65, 257)
_SEED = np.array([2000, 0, 31, 0], np.int32)
_RANGES = {"low": (-2.0, 0.0), "p": (0.3, 0.9), "n": (1.0, 20.0), "which": (1.0, 1.0)}
_DEFAULT_RANGE = (1.0, 4.5)


class Buffer(NamedTuple):
    address: int


class Scratch(Protocol):
    """Device memory and a native device on which only the module under test is needed."""

    device: object

    def reset(self) -> None: ...
    def allocate(self, byte_count: int) -> Buffer: ...
    def upload(self, array: Array) -> int: ...
    def download(self, address: int, like: Array) -> Array: ...


class _Example(NamedTuple):
    size: tuple[int, ...]
    parameters: tuple[Array, ...]  # in the dtypes of the key
    batch_ndim: int = 0


def verify_module(key: ModuleKey, scratch: Scratch) -> bool:
    """Return whether the module gave the CPU's result for each example that its dtype can hold."""
    if key.distribution == TAKE_ITEMS:
        return _verify_take(np.dtype(key.dtype), scratch)
    table = _kernel.substreams(_kernel.hash(2000, 31), 300)
    verdicts = [
        _compare_draw(key, example, source, state.copy(), scratch)
        for example in _list_examples(key)
        for source, state in [(Source.ADVANCE, table), (Source.SEED, _SEED)]
    ]
    return True in verdicts and False not in verdicts


def _verify_take(dtype: np.dtype, scratch: Scratch) -> bool:
    items, indices = np.arange(240, dtype=dtype).reshape(80, 3), np.arange(999) ** 2 % 80
    expected = items[indices]
    scratch.reset()
    output = scratch.allocate(expected.nbytes).address
    addresses = scratch.upload(items), scratch.upload(indices), output
    _kernel.take_on_device(scratch.device, get_type_index(dtype), *addresses, *expected.shape)
    return np.array_equal(scratch.download(output, expected), expected)


def _compare_draw(
    key: ModuleKey, example: _Example, source: Source, state: Array, scratch: Scratch
) -> bool | None:
    """Return whether both devices give the same sample and state, or None if the CPU raises."""
    spec = Spec(key.distribution, key.dtype, batch_ndim=example.batch_ndim, source=source)
    entry, size, rows = spec.entry, example.size, None
    if key.has_rows:
        size, rows = (1 << 40, *size[1:]), np.arange(size[0]) ** 4 - 5
    on_host = tuple(
        value.astype("int64" if parameter.dtype == "int64" else "float64")
        for value, parameter in zip(example.parameters, entry.parameters, strict=False)
    )
    # Without 64-bit types, JAX has float64 samples rounded to float32.
    is_downcast = (entry.dtype, key.dtype) == ("float64", "float32")
    cpu_spec = kernel.pack(spec._replace(dtype="float64") if is_downcast else spec)
    expected_state = state.copy()
    try:
        expected = kernel.draw(cpu_spec, expected_state, size, on_host, rows, None)
    except ValueError:
        return None
    expected = expected.astype("float32") if is_downcast else expected

    scratch.reset()
    arguments, operands = [], []
    for index, value in enumerate(example.parameters):
        parameter, is_by_value = entry.parameters[index], key.operand_dtypes[index] is None
        is_visible = is_by_value or must_be_on_host(entry, parameter)
        if parameter.name == "cov":
            value, is_visible = factorize_covariance(on_host[index]), False
        arguments.append(on_host[index] if is_visible else value.shape)
        operands.append(
            None
            if is_by_value
            else describe_operand(scratch.upload(value), value.dtype, value.shape)
        )
    state_address = scratch.upload(state)
    output = _kernel.draw_on_device(
        scratch.device,
        lambda shape, count: scratch.allocate(expected.nbytes),
        scratch.allocate,
        kernel.pack(spec),
        state,
        size,
        tuple(arguments),
        rows,
        (state_address, 0 if rows is None else scratch.upload(rows), operands),
    )
    assert output is not None
    actual = scratch.download(output.address, expected)
    return actual.tobytes() == expected.tobytes() and np.array_equal(
        scratch.download(state_address, state), expected_state
    )


def _list_examples(key: ModuleKey) -> Iterator[_Example]:
    """Yield calls whose module has this key. Some have samples small enough for any dtype."""
    family, parameters = get_family(key.distribution), kernel.DISTRIBUTIONS[key.distribution][-1]

    def create_values(index: int, shape: tuple[int, ...], value: float | None = None) -> Array:
        return _create_values(parameters[index], key.operand_dtypes[index], shape, value)

    if family == "elementwise":
        shape = _SHAPE[1:] if key.has_inner_axes else _SHAPE
        yield _Example(_SHAPE, tuple(create_values(i, shape) for i in range(len(parameters))))
        if key.dtype == "bool":
            smallest = [float(p.name not in ("low", "lam")) for p in parameters]
            yield _Example(
                _SHAPE, tuple(create_values(i, shape, x) for i, x in enumerate(smallest))
            )
    elif family == "vectors":
        matrices = [np.tril(create_values(1, (9, 9)))] if len(parameters) > 1 else []
        if parameters[-1].name == "cov":
            matrices = [matrices[0] @ matrices[0].T]
        yield _Example((257, 9), (create_values(0, (9,)), *matrices))
    elif family == "shuffle":
        for count in (2, 100):
            yield _Example((65, count), (np.array(count),) if parameters else (), 1)
    else:
        for class_count, count in [(2, 1), (100, 50), (300, 1), (5, 1000)]:
            weights = create_values(0, (9, class_count))
            if parameters[1].name == "n":
                yield _Example(weights.shape, (weights, create_values(1, (9,), count)), 1)
            else:
                yield _Example((9, count), (weights,), 1)


def _create_values(
    parameter: Parameter, dtype: str | None, shape: tuple[int, ...], value: float | None
) -> Array:
    """Return valid values of `parameter`: varied ones, or all `value`. `dtype=None` gives one."""
    low, high = _RANGES.get(parameter.name, _DEFAULT_RANGE) if value is None else (value, value)
    shape = shape if dtype else ()
    fractions: Any = (np.arange(1, np.prod(shape) + 1) * 0.618034 % 1).reshape(shape)
    values, numpy_dtype = low + fractions * (high - low), get_numpy_dtype(dtype or parameter.dtype)
    if numpy_dtype.kind in "biu":
        values = np.maximum(np.ceil(values), 0)
    return np.asarray(values).astype(numpy_dtype)
