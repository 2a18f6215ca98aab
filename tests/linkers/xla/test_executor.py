"""Shared variables, caches, errors and settings."""

import copy
import gc
import io
import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.debug.profiling import ProfileStats
from pytensor.compile.mode import Mode
from pytensor.compile.ops import wrap_py

import mrgstreams as mrg
from mrgstreams.linkers.xla import DeviceUnavailableError, XLALinker, disk_cache, runtime
from mrgstreams.linkers.xla.storage import DeviceValue
from tests.helpers import assert_same, run_python, scan
from tests.linkers.xla.helpers import REFERENCE, compile_function, get_host_ops


def is_on_device(variable):
    return type(variable.container.storage[0]) is DeviceValue


def create_counter(mode=None):
    """Return a shared vector, and a function that returns it and adds 1 to it."""
    weights = pytensor.shared(np.zeros(64))
    options = {} if mode is None else {"mode": mode}
    return weights, compile_function([], weights, updates={weights: weights + 1}, **options)


def test_updated_variables_stay_on_device_and_are_donated():
    weights, step = create_counter()
    first = step()
    array = weights.container.storage[0].array
    assert (step()[0], first[0]) == (1, 0)
    assert is_on_device(weights) and array.is_deleted()


def test_get_value_and_set_value_behave_as_on_the_host():
    weights, step = create_counter()
    step()
    copied = weights.get_value()
    assert type(copied) is np.ndarray
    copied += 10
    assert step()[0] == 1
    weights.get_value(borrow=True)[:] = 5
    assert step()[0] == 5
    buffer = np.full(64 + 8, 7.0)
    aligned = buffer[-buffer.ctypes.data % 64 // 8 :][:64]  # which XLA's CPU backend would adopt
    weights.set_value(aligned, borrow=True)
    assert (step()[0], step()[0], aligned[0]) == (7, 8, 7)


def test_other_linkers_share_the_variable(mode):
    weights, step = create_counter()
    with pytensor.config.change_flags(cxx="g++"):
        double = pytensor.function([], [], updates={weights: weights + weights}, mode=mode)
    for function in step, double, step, double:
        function()
    assert step()[0] == 6


def test_pickles_and_copies_hold_numpy_arrays():
    streams = mrg.MRG_RandomStreams(1)
    weights = pytensor.shared(np.zeros(3))
    step = compile_function([], weights, updates={weights: weights + streams.uniform((3,))})
    step()
    contents = pickle.dumps([weights, streams])
    assert b"DeviceValue" not in contents and b"jax._src" not in contents
    functions = (
        pickle.loads(pickle.dumps(step)),
        copy.deepcopy(step),
        step.copy(delete_updates=True),
    )
    assert_same(pickle.loads(contents)[0].get_value(), step())
    expected = step.copy(delete_updates=True)()
    for function in functions[:2]:
        function()
        assert_same(function(), expected)


def test_function_pickled_for_missing_gpu_loads():
    linker = XLALinker("cuda99")
    with pytest.raises(DeviceUnavailableError, match="GPU"):
        create_counter(Mode(linker, None))
    with pytest.warns(RuntimeWarning, match="cannot use device=cuda99"):
        mode = pickle.loads(pickle.dumps(Mode(linker, None)))
    assert create_counter(mode)[1]()[0] == 0


def test_updates_may_swap_resize_and_repeat_variables():
    def run(mode):
        a, b, c, d = (pytensor.shared(np.full(2, float(n))) for n in range(4))
        updates = {a: b, b: a, c: pt.concatenate([c, a]), d: b}
        step = compile_function([], [a, c, d], mode, updates=updates)
        return [result.tolist() for _ in range(3) for result in step()]

    assert run("XLA") == run(REFERENCE)


def test_update_may_ignore_the_old_value():
    x, weights = pt.dvector(), pytensor.shared(np.zeros(2))
    assign = compile_function([x], [], updates={weights: 2 * x})
    for value in 1.0, 2.0:
        assign([value, value])
    assert_same(weights.get_value(), [4.0, 4.0])


def test_error_leaves_weights_and_state_unchanged():
    index, weights = pt.lscalar(), pytensor.shared(np.arange(3.0))
    noise = mrg.MRG_RandomStreams.from_seed(1).normal(3)
    step = compile_function([index], noise, updates={weights: weights + weights[index]})
    step(1)
    state = noise.rstate.get_value()
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        step(3)
    assert_same(weights.get_value(), [1.0, 2.0, 3.0])
    assert_same(noise.rstate.get_value(), state)


def test_interrupt_during_a_call_keeps_the_weights(request):
    # A background job starts with SIGINT ignored.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    weights, step = create_counter()
    step()
    (program,) = step.vm.usage_order
    executable = program.executable
    program.executable = lambda *inputs: (executable(*inputs), signal.raise_signal(signal.SIGINT))[
        0
    ]
    with pytest.raises(KeyboardInterrupt):
        step()
    assert weights.get_value()[0] == 2


def test_out_of_memory_raises_memory_error_and_keeps_the_weights():
    length, weights = pt.lscalar(), pytensor.shared(np.zeros(2))
    step = compile_function([length], pt.ones(length) * weights[0], updates={weights: weights + 1})
    step(1)
    with pytest.raises(MemoryError):
        step(2**45)
    assert step(1)[0] == 1


def test_threads_do_not_lose_updates():
    weights, step = create_counter()
    steps = [step, compile_function([], weights, updates={weights: weights + 1})]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda f: [(f(), weights.get_value()) for _ in range(50)], steps))
    assert weights.get_value()[0] == 100


def test_minibatch_index_does_not_recompile():
    index, data = pt.lscalar(), pytensor.shared(np.arange(22.0))
    batch = data.astype("int32")[index * 4 : (index + 1) * 4]
    gathered = data[pt.arange(index * 2, index * 2 + 2)]
    noise = mrg.Key(1).uniform(batch.shape)
    function = compile_function([index], [batch + 0 * noise, gathered], "XLA")
    for i in range(6):
        actual, pair = function(i)
        assert (actual.tolist(), pair[0]) == (list(range(22))[i * 4 : i * 4 + 4], 2 * i)
    assert (function.vm.trace_count, get_host_ops(function)) == (2, set())  # the last is shorter
    assert is_on_device(data)


def test_programs_are_bounded_in_memory_and_cached_on_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(disk_cache, "get_cache_directory", lambda: tmp_path)
    x = pt.vector()
    function = compile_function([x], 2 * x, Mode(XLALinker(max_programs=2), None))
    gc.collect()
    initial_count = len(function.vm.device.client.live_executables())
    for length in 1, 2, 1, 3, 1, 2:
        assert function(np.ones(length)).sum() == 2 * length
    gc.collect()
    assert len(function.vm.device.client.live_executables()) <= initial_count + 2
    assert (len(function.vm.programs), function.vm.trace_count) == (2, 4)
    assert function.vm.cache_hit_count == 1
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:-9])
    assert function(np.ones(3)).sum() == 6
    assert function.vm.cache_hit_count == 1
    disk_cache.trim_directory(tmp_path, max(path.stat().st_size for path in tmp_path.iterdir()))
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("length", [4000, 5000])
def test_cache_distinguishes_large_constants(length):
    x = pt.scalar()
    for value in 1.0, 2.0:
        constant = np.arange(float(length))
        constant[length // 2] = value
        assert_same(compile_function([x], x + constant)(0), constant)
        loop = scan(lambda y, c=constant: y + c, pt.stack([x, x]), return_updates=False)
        assert_same(compile_function([x], loop)(0)[1], constant)


def test_cache_distinguishes_unused_arguments():
    for x in pt.dvector(), pt.fvector():
        ones = pt.ones_like(pt.exp(x), "float64")  # the exponential is traced, and then removed
        assert_same(compile_function([x], ones)([2]), [1.0])


def test_profile_lists_host_nodes():
    @wrap_py([pt.dvector], [pt.dvector])
    def reverse(values):
        return values[::-1].copy()

    x, profile, output = pt.dvector(), ProfileStats(atexit_print=False), io.StringIO()
    function = compile_function([x], reverse(x + 1) * 2, profile=profile)
    assert function([1, 2]).tolist() == [6, 4]
    profile.summary(output)
    assert "on the host: FromFunctionOp{reverse}, because the op has no XLA" in output.getvalue()
    assert sum(profile.apply_callcount.values()) == 1


@pytest.mark.parametrize(("allow_tf32", "expected"), [(False, "highest"), (True, "tensorfloat32")])
def test_tf32_is_used_only_on_request(allow_tf32, expected):
    options = XLALinker(allow_tf32=allow_tf32).options
    with runtime.apply_tracing_settings(options, runtime.find_device("cpu")):
        assert jax.config.jax_default_matmul_precision == expected
    assert jax.config.jax_default_matmul_precision is None


def test_invalid_options_raise():
    with pytest.raises(ValueError, match=r"device must be .* got 'tpu'"):
        XLALinker("tpu")
    with pytest.raises(ValueError, match="max_programs must be at least 1"):
        XLALinker(max_programs=0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_process_settings_are_unchanged():
    program = """
import os, sys, warnings, numpy as np, pytensor, pytensor.tensor as pt, mrgstreams.linkers.xla
assert "jax" not in sys.modules
import jax
settings, environment = dict(jax.config.values), dict(os.environ)
total = pytensor.shared(np.int64(2**40))
step = pytensor.function([], total, updates={total: total + 1}, mode="XLA")
assert (step(), step()) == (2**40, 2**40 + 1)
assert jax.config.values == settings and jax.numpy.ones(1).dtype == "float32"
assert not [name for name in os.environ.keys() - environment if name.startswith("XLA")]
warnings.simplefilter("ignore")
if not os.fork():
    try:
        step()
    except RuntimeError as error:
        print("spawn" in str(error), flush=True)
    os._exit(0)
os.wait()
x = pt.dscalar()
print(pytensor.function([x], x + 1, mode="JAX")(1).dtype)
"""
    assert run_python("-c", program, PYTENSOR_FLAGS="cxx=").stdout == "True\nfloat64\n"
