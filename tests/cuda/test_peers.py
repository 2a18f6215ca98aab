"""Sharing memory and streams with the real CuPy, PyTorch and JAX. These need a GPU."""

import ctypes
import gc
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mrgstreams as mrg
from mrgstreams.engine.cuda.driver import LEGACY_STREAM, call_driver, query_pointer
from tests.helpers import assert_same, raises_and_keeps_state

pytestmark = pytest.mark.usefixtures("real_gpu")

SIZE = 1 << 16
PER_THREAD_STREAM = 2

# Spins for 0.2 seconds.
DELAY_PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry delay() {
    .reg .u64 end, now;
    .reg .pred is_early;
    mov.u64 end, %globaltimer;
    add.u64 end, end, 200000000;
spin:
    mov.u64 now, %globaltimer;
    setp.lt.u64 is_early, now, end;
    @is_early bra spin;
    ret;
}
"""


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def delay_stream(gpu):
    """A function that keeps a stream busy, so that a missing wait gives wrong numbers."""
    module = gpu.run(query_pointer, "cuModuleLoadData", DELAY_PTX)
    kernel = gpu.run(query_pointer, "cuModuleGetFunction", ctypes.c_void_p(module), b"delay")
    samples = [draw_normal(0) for _ in range(6)]  # so that no later draw allocates or loads
    samples[0].get()
    del samples
    arguments = "cuLaunchKernel", ctypes.c_void_p(kernel), 1, 1, 1, 1, 1, 1, 0
    return lambda stream: gpu.run(call_driver, *arguments, ctypes.c_void_p(stream), None, None)


def draw_normal(seed, device="cuda", **options):
    options = options if "out" in options else {"size": SIZE, "dtype": "float32"} | options
    return mrg.Generator(seed, device).normal(**options)


def test_cupy_shares_memory(cupy):
    sample = draw_normal(1)
    assert cupy.asarray(sample).data.ptr == cupy.from_dlpack(sample).data.ptr == sample.address
    with cupy.cuda.Stream(non_blocking=True):
        out = draw_normal(1, std=cupy.ones(SIZE), out=cupy.zeros(SIZE, "float32"))
        assert_same(out.get(), sample)


def test_cupy_per_thread_stream(cupy, delay_stream):
    def fill_after_delay():
        with cupy.cuda.Stream.ptds:
            out = cupy.zeros(SIZE, "float32")
            delay_stream(PER_THREAD_STREAM)
            out.fill(7)
            return draw_normal(1, out=out).get()

    with ThreadPoolExecutor(1) as executor:
        assert_same(executor.submit(fill_after_delay).result(), draw_normal(1, "cpu"))


def test_torch_shares_memory(torch):
    sample = draw_normal(1, dtype="bfloat16")
    assert torch.from_dlpack(sample).data_ptr() == sample.address
    with torch.cuda.stream(torch.cuda.Stream()):
        unaligned = torch.zeros(SIZE + 1, dtype=torch.bfloat16, device="cuda")[1:]
        assert torch.equal(draw_normal(1, out=unaligned), torch.from_dlpack(sample))


def test_torch_copies_on_request(torch):
    sample = draw_normal(1)
    copy = torch.from_dlpack(sample, copy=True)
    assert copy.data_ptr() != sample.address
    assert_same(copy.cpu(), sample)
    assert_same(torch.from_dlpack(sample, device="cpu"), sample)


def test_refill_waits_for_torch_to_read(torch, delay_stream):
    stream, sample = torch.cuda.Stream(), draw_normal(1)
    with torch.cuda.stream(stream):
        tensor = torch.from_dlpack(sample)
        snapshot = tensor.clone()
        for out in (tensor, sample):
            draw_normal(1, out=out)
            delay_stream(stream.cuda_stream)
            snapshot.copy_(tensor)
            draw_normal(2, out=out)
            assert_same(snapshot.cpu(), draw_normal(1, "cpu"))


def test_refill_of_a_saved_tensor_fails_backward(torch):
    weight = torch.nn.Parameter(torch.zeros(8, device="cuda"))
    with torch.no_grad():
        assert draw_normal(1, out=weight) is weight
    noise = draw_normal(2, out=torch.empty(8, device="cuda"))
    loss = (weight * noise).sum()
    draw_normal(3, out=noise)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_draw_during_torch_capture_raises(torch):
    generator, out = mrg.Generator(1, "cuda"), torch.zeros(SIZE, device="cuda")
    sample, graph = draw_normal(1), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out.add_(1)
        with raises_and_keeps_state(generator, mrg.CudaError, "being captured"):
            generator.normal(out=out)
        with pytest.raises(mrg.CudaError, match="being captured"):
            torch.from_dlpack(sample)
        with pytest.raises(mrg.CudaError, match="being captured"):
            sample.__cuda_array_interface__  # noqa: B018
    generator.normal(out=out)
    graph.replay()
    assert_same(out.cpu(), draw_normal(1, "cpu") + 1)


@pytest.mark.parametrize("convert", [jnp.from_dlpack, jnp.asarray, jnp.array])
def test_jax_waits_for_a_sample_and_keeps_it(convert, delay_stream):
    negate = jax.jit(jnp.negative)
    negate(convert(draw_normal(0))).block_until_ready()
    delay_stream(LEGACY_STREAM)
    array = convert(draw_normal(1))
    assert_same(negate(array), -draw_normal(1, "cpu"))
    gc.collect()
    for seed in range(2, 200):  # enough exports for the pool to reuse each released block
        draw_normal(seed).__dlpack__()
    assert_same(negate(array), -draw_normal(1, "cpu"))


def test_jax_takes_bfloat16():
    assert_same(
        jnp.asarray(draw_normal(1, dtype="bfloat16")), draw_normal(1, "cpu", dtype="bfloat16")
    )


def test_jax_parameter_that_is_still_being_transferred():
    for seed in range(4):
        avg = np.full(1 << 24, 1000.0 * seed, "float32")
        sample = draw_normal(seed, size=avg.size, avg=jax.device_put(avg))
        assert_same(sample, draw_normal(seed, "cpu", size=avg.size, avg=avg))
