"""Draws inside XLA programs, through the CUDA handler.

On the fake driver, XLA's CPU backend runs the CUDA lowering and builds the call frame.
"""

import ctypes

import jax
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from mrgstreams.engine import _kernel
from mrgstreams.engine.kernel import Source, Spec, Strictness
from mrgstreams.linkers.jax import ffi
from mrgstreams.ops.draw import Draw
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, assert_same_state, evaluate, raises_and_keeps_state, scan

SEED = np.array([1, 0, 0, 0], np.int32)


@pytest.fixture(scope="module")
def fake_targets(runtime):
    """Register the CUDA handlers for the CPU platform, and return their names there."""
    if "fake" not in runtime.name:
        return None
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    wrap = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
    handlers = {
        "fake_cuda": _kernel.XLA_CUDA_HANDLER,
        "fake_wait": _kernel.XLA_CUDA_BLOCKING_HANDLER,
    }
    for index, (name, capsule) in enumerate(handlers.items()):
        handler = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, None)
        wrapped = wrap(("fake_wrap_xla_handler", ctypes.CDLL("libcuda.so.1")))(index, handler)
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(wrapped), platform="cpu")
    ffi._register_handlers()
    return list(handlers)


@pytest.fixture(autouse=True)
def use_cuda_handler(fake_targets, monkeypatch):
    if fake_targets:
        monkeypatch.setattr(ffi, "_TARGET", fake_targets[0])
        monkeypatch.setattr(ffi, "_BLOCKING_TARGET", fake_targets[1])
        monkeypatch.setattr(ffi, "_lower_for_cpu", ffi._lower_for_cuda)
    else:
        assert jax.default_backend() == "gpu"
    with jax.enable_x64():
        yield


def draw_with_status(spec, size, *parameters, state=SEED, rows=None):
    """Return the outputs of a draw whose arrays are traced, or raise the error in its status."""
    op = Draw(spec, len(size), has_rows=rows is not None)
    shape = size if rows is None else rows.shape + size[1:]
    results = [jax.ShapeDtypeStruct(state.shape, np.int32)] if op.advances else []
    results.append(jax.ShapeDtypeStruct(shape, jax.dtypes.canonicalize_dtype(spec.dtype)))

    @jax.jit
    def draw(state, traced):
        arrays = [np.asarray(x) if y is None else y for x, y in zip(others, traced, strict=True)]
        inputs = state, *map(np.array, size), *arrays
        return ffi.lower_draw(op, inputs, results, ffi.create_status())

    others = parameters if rows is None else (rows, *parameters)
    outputs, status = draw(state, [x if isinstance(x, np.ndarray) else None for x in others])
    ffi.raise_for_status(status)
    return outputs


def draw_on_cpu(spec, size, *parameters, state=SEED, rows=None):
    others = parameters if rows is None else (rows, *parameters)
    op = Draw(spec, len(size), has_rows=rows is not None)
    return op.run(state, *map(np.array, size), *map(np.asarray, others))


def test_every_draw():
    generator, srng = mrg.Generator(5), mrg.MRG_RandomStreams.from_seed(5)
    samples = evaluate([draw(srng) for draw in DRAWS.values()], "JAX")
    for (name, draw), sample in zip(DRAWS.items(), samples, strict=True):
        assert_same(sample, draw(generator), name)


def test_state_tables_advance_on_the_device():
    results = []
    for mode in ("JAX", "FAST_COMPILE"):
        srng, p = mrg.MRG_RandomStreams(5), pt.dscalar()
        masks, updates = scan(
            lambda p, srng=srng: srng.binomial((99,), p=p), non_sequences=p, n_steps=3
        )
        outputs = [masks, srng.normal((1001,)), srng.uniform((5,), nstreams=9)]
        function = pytensor.function([p], outputs, updates=updates, mode=mode)
        results.append((function(0.3) + function(1.5), srng.get_state()))
    for actual, expected in zip(results[0][0], results[1][0], strict=True):
        assert_same(actual, expected)
    assert_same_state(results[0][1], results[1][1])


def test_xla_linker_draws_and_keeps_the_state_after_an_error():
    std, results = pt.dvector(), []
    for mode in ("XLA", "FAST_COMPILE"):
        srng = mrg.MRG_RandomStreams.from_seed(5)
        outputs = [srng.normal((99, 2), std=std), srng.permutation(n=50)]
        function = pytensor.function([std], outputs, mode=mode)
        function([1.0, 2.0])
        if mode == "XLA":
            with raises_and_keeps_state(srng, ValueError, r"std must .* -3"):
                function([1.0, -3.0])
        results.append(function([4.0, 5.0]))
    for actual, expected in zip(*results, strict=True):
        assert_same(actual, expected)


def test_seed_is_hashed_on_the_device():
    seed, rows = pt.lscalar(), pt.lvector()
    sample = mrg.Key(seed).normal((9, 2), rows=rows)
    function = pytensor.function([seed, rows], sample, mode="JAX")
    assert_same(function(-7, [8, -9]), mrg.Generator(-7 % 2**64).normal((9, 2))[[8, 0]])
    with pytest.raises(Exception, match=r"rows\[1\]=9 is out of range"):
        np.asarray(function(1, [0, 9]))


def create_spec(distribution, dtype="float64", batch_ndim=0, **fields):
    return Spec(distribution, dtype, batch_ndim=batch_ndim, **{"source": Source.SEED} | fields)


def create_weights(class_count, invalid):
    weights = np.ones((3, class_count))
    weights[2] = invalid
    return weights


INVALID_CALLS = {
    "domain": (create_spec("normal"), (2,), 0.0, np.array([1, -2.5])),
    "constraint": (create_spec("uniform"), (2,), np.array([0.0, 3.0]), 1.0),
    "range": (create_spec("integers", "int8"), (2,), 0, np.array([5, 129])),
    "count": (create_spec("poisson", "uint8"), (2,), np.array([1.0, 999.0])),
    "negative": (create_spec("picks", "int64", 1), (3, 2), create_weights(5, -1)),
    "zero": (create_spec("picks", "int64", 1), (3, 1), create_weights(300, 0)),
    "nan": (create_spec("logit_picks", "int64", 1), (3, 1), create_weights(300, np.nan)),
    "-inf": (create_spec("logit_picks", "int64", 1), (3, 2), create_weights(5, -np.inf)),
    "alpha": (create_spec("dirichlet"), (3, 2), create_weights(2, 0)),
    "chol": (create_spec("cholesky_normal"), (2,), np.zeros(2), np.ones((2, 2))),
    "host": (create_spec("distinct_picks", "int64", 1), (3, 2), create_weights(5, 0)),
}


@pytest.mark.parametrize("name", INVALID_CALLS)
def test_status_gives_the_error_of_the_cpu(name):
    with pytest.raises(ValueError) as expected:
        draw_on_cpu(*INVALID_CALLS[name])
    with pytest.raises(ValueError) as actual:
        draw_with_status(*INVALID_CALLS[name])
    assert str(actual.value) == str(expected.value)


def test_invalid_state_sets_the_status():
    table = np.ones((4, 6), np.int32)
    table[3, 4] = -1
    with pytest.raises(ValueError, match="row 3 of the state is invalid"):
        draw_with_status(create_spec("normal", source=Source.ADVANCE), (9,), 0.0, 1.0, state=table)


@pytest.mark.parametrize(
    ("strictness", "std"), [(Strictness.LENIENT, -2.0), (Strictness.UP_TO_ROUNDING, -1e-6)]
)
def test_wider_domains(strictness, std):
    call = create_spec("normal", strict=strictness), (2,), 0.0, np.array([1, std])
    assert_same(draw_with_status(*call)[0], draw_on_cpu(*call)[0])


def test_without_64_bit_types():
    with jax.enable_x64(False):
        for call in [
            (create_spec("normal"), (9,), 0.1, 3.0),
            (create_spec("integers", "int64"), (2,), -5, np.array([5, 2**20], np.int32)),
        ]:
            (actual,) = draw_with_status(*call)
            wide = [x.astype(np.int64) if isinstance(x, np.ndarray) else x for x in call]
            assert_same(actual, draw_on_cpu(*wide)[0].astype(actual.dtype))
