"""Launches, memory, processes, the kernel cache, and the errors for what is missing."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams.engine import cuda
from tests.distribution_cases import DRAWS
from tests.helpers import assert_same, evaluate, raises_and_keeps_state, run_python

MIB = 1 << 20
FIRST_DRAW = (
    "import mrgstreams as mrg; generator = mrg.Generator(0, 'cuda'); x = generator.uniform(3)\n"
)


def run_program(*arguments, **options):
    return run_python(*arguments, PYTHONPATH=os.pathsep.join(sys.path), **options)  # with PyCUDA's


def run_after_draw(script, **environment):
    """Return the stdout of a program that first draws `x`. It must succeed with no stderr."""
    result = run_program(
        "-W", "ignore::DeprecationWarning", "-c", FIRST_DRAW + script, **environment
    )
    assert not result.stderr
    return result.stdout


def test_scalar_draw_is_one_launch(fake_driver):
    def count_calls():
        prefixes = (b"cuLaunch", b"cuMem", b"cuCtxSynchronize", b"cuStream")
        return np.array([fake_driver.fake_count_calls(prefix) for prefix in prefixes])

    generator = mrg.Generator(0, "cuda")
    generator.normal(1000)
    before = count_calls()
    for std in range(100):
        generator.normal((1000,), std=std)
    assert (count_calls() - before).tolist() == [100, 0, 0, 0]


@pytest.mark.parametrize("name", ["gamma", "poisson", "permutation"])
def test_valid_scalar_draw_does_not_wait(fake_driver, name):
    generator = mrg.Generator(0, "cuda")
    DRAWS[name](generator)
    before = fake_driver.fake_count_calls(b"cuStreamSynchronize")
    DRAWS[name](generator)
    assert fake_driver.fake_count_calls(b"cuStreamSynchronize") == before


@pytest.mark.parametrize("nstreams", [1, 256])
def test_small_draw_fills_the_device(fake_driver, gpu, nstreams):
    mrg.Generator(0, "cuda").uniform(10**4, nstreams=nstreams)
    assert fake_driver.fake_get_last_thread_count() > gpu.runtime.resident_thread_count / 3


def test_idle_memory_is_limited_and_can_be_released(fake_driver):
    generator = mrg.Generator(0, "cuda")
    generator.uniform(1)
    cuda.release_memory()
    baseline = fake_driver.fake_get_bytes_in_use(0)
    arrays = [generator.uniform(MIB // 8 * size) for size in range(1, 11)]
    assert fake_driver.fake_get_bytes_in_use(0) - baseline >= 55 * MIB
    with ThreadPoolExecutor(1) as pool:
        pool.submit(arrays.clear).result()
    assert 0 < fake_driver.fake_get_bytes_in_use(0) - baseline <= 1024 * MIB / 32
    cuda.release_memory()
    assert fake_driver.fake_get_bytes_in_use(0) == baseline


def test_idle_memory_is_freed_for_a_large_array(fake_driver, gpu):
    cuda.release_memory()
    filler = gpu.run(gpu.pycuda.mem_alloc, 1000 * MIB - fake_driver.fake_get_bytes_in_use(0))
    for size in (14, 16):  # 24 MiB are free
        assert mrg.Generator(0, "cuda").uniform(size * MIB // 8).get().size == size * MIB // 8
    gpu.run(filler.free)


def test_exported_memory_is_reused_only_after_its_readers(library):
    generator, reference = mrg.Generator(0, "cuda"), mrg.Generator(0)
    copies, addresses = [], set()
    for _ in range(200):
        sample = generator.uniform(99)
        sample.__dlpack__(stream=library.stream.handle)
        copies.append(library.queue_copy(sample.address, np.empty(99)))
        addresses.add(sample.address)
    sample.get()
    assert len(addresses) < 200
    for copy in copies:
        assert_same(library.download(copy), reference.uniform(99))


def test_forked_child_raises_and_may_drop_arrays(gpu):
    script = """
import os, sys
kept, large = generator.uniform(3), generator.uniform(5 << 20)
if not os.fork():
    del x, large
    for use in (kept.get, generator.uniform, mrg.Generator(0, "cuda:1").uniform):
        try:
            use()
        except mrg.CudaError as error:
            print(error)
    sys.exit()
print("status", os.wait()[1], x.get().size)
"""
    *errors, status = run_after_draw(script).splitlines()
    assert status == "status 0 3"
    assert len(errors) == 3 and all("'spawn'" in error for error in errors)


def test_arrays_outlive_exit_handlers(gpu):
    script = "import atexit; atexit.register(lambda: print(x.get(), generator.uniform(3).get()))\n"
    reference = mrg.Generator(0)
    result = run_program("-c", script + FIRST_DRAW)
    assert (result.stdout, result.stderr) == (
        f"{reference.uniform(3)} {reference.uniform(3)}\n",
        "",
    )


def test_interrupts_leave_no_context_current(gpu):
    script = """
import signal, sys, time
signal.signal(signal.SIGALRM, signal.default_int_handler)
sys.unraisablehook = lambda _: None  # one may land in a finalizer
def draw_for(seconds):
    signal.setitimer(signal.ITIMER_REAL, seconds)
    while signal.getitimer(signal.ITIMER_REAL)[0]:
        generator.uniform(3)
    time.sleep(0.01)
for index in range(300):
    try:
        draw_for(1e-4 + index * 1e-7)
    except KeyboardInterrupt:
        pass
print(x.gpu.pycuda.Context.get_current())
"""
    assert run_after_draw(script) == "None\n"


def test_a_damaged_cache_is_rebuilt(gpu, tmp_path):
    expected = run_after_draw("print(x.get())", MRGSTREAMS_CACHE_DIR=str(tmp_path))
    (file,) = tmp_path.glob("*.kernels")
    original = file.read_bytes()
    file.write_bytes(original[: len(original) // 2])
    assert run_after_draw("print(x.get())", MRGSTREAMS_CACHE_DIR=str(tmp_path)) == expected
    assert file.stat().st_size == len(original)
    rebuilt = file.stat().st_mtime_ns
    assert run_after_draw("print(x.get())", MRGSTREAMS_CACHE_DIR=str(tmp_path)) == expected
    assert file.stat().st_mtime_ns == rebuilt


def test_unwritable_cache_warns(gpu, tmp_path):
    (directory := tmp_path / "a file").touch()
    result = run_program("-c", FIRST_DRAW + "print(x.get())", MRGSTREAMS_CACHE_DIR=str(directory))
    assert result.stdout == f"{mrg.Generator(0).uniform(3)}\n"
    assert f"{directory} cannot be written" in result.stderr


def test_kernel_with_wrong_bits_raises_and_right_one_is_verified_once(gpu, tmp_path):
    script = """
import mrgstreams as mrg, pytest
from mrgstreams.engine.cuda import compiler, verification
generator, exact_options = mrg.Generator(0, "cuda"), compiler.OPTIONS
compiler.OPTIONS = tuple(option for option in exact_options if "fmad" not in option)
for _ in range(2):
    with pytest.raises(mrg.CudaError, match="uniform_f64 in float64 does not give the CPU's"):
        generator.uniform(3)
compiler.OPTIONS = exact_options
assert (generator.uniform(3).get() == mrg.Generator(0).uniform(3)).all()
"""
    environment = {"MRGSTREAMS_CACHE_DIR": str(tmp_path), "NVCC_APPEND_FLAGS": "--use_fast_math"}
    run_program("-c", script, **environment)
    assert len(list(tmp_path.glob("*.verified"))) == 1
    prelude = "from mrgstreams.engine.cuda import verification; del verification.verify_module\n"
    run_program("-c", prelude + FIRST_DRAW, **environment)


@pytest.mark.parametrize(
    ("prelude", "message"),
    [
        ("sys.modules['cuda.bindings'] = None", "NVRTC, which compiles"),
        ("os.environ['CUDA_VISIBLE_DEVICES'] = ''", "no usable GPU"),
    ],
)
def test_missing_compiler_or_device_raises(gpu, prelude, message):
    result = run_program("-c", f"import os, sys; {prelude}\n{FIRST_DRAW}", check=False)
    last_line = result.stderr.splitlines()[-1]
    assert "CudaError" in last_line and message in last_line


def test_invalid_device_index_raises(gpu):
    with raises_and_keeps_state(
        generator := mrg.Generator(0, "cuda:99"), mrg.CudaError, "no GPU cuda:99; this"
    ):
        generator.uniform(3)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ModuleNotFoundError("pycuda"), "needs PyCUDA"),
        (ImportError("libcuda.so.1"), "NVIDIA driver"),
    ],
)
def test_missing_pycuda_or_driver_raises(monkeypatch, error, message):
    class Finder:
        def find_spec(self, name, *rest):
            if name.startswith("pycuda"):
                raise error

    for name in ("pycuda", "pycuda.driver"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    monkeypatch.setattr(sys, "meta_path", [Finder(), *sys.meta_path])
    with raises_and_keeps_state(generator := mrg.Generator(0, "cuda:98"), mrg.CudaError, message):
        generator.uniform(3)
    sample = (srng := mrg.MRG_RandomStreams()).uniform((3,), target="cuda:98")
    with raises_and_keeps_state(srng, mrg.CudaError, message):
        evaluate(sample)
