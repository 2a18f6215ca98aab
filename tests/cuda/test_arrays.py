"""Arrays that pass between libraries: as `out`, as parameters, and as results."""

import ctypes
import gc
import weakref

import jax.dlpack
import jax.numpy as jnp
import numpy as np
import pytest
from ml_dtypes import bfloat16

import mrgstreams as mrg
from mrgstreams.engine.cuda.array import DLPACK_CPU, create_capsule
from mrgstreams.engine.cuda.driver import call_driver
from tests.distribution_cases import DISTRIBUTIONS, SIZE, select_names
from tests.helpers import assert_same, raises_and_keeps_state


def create_gpu_generator():
    return mrg.Generator(1, "cuda")


def create_cpu_generator():
    return mrg.Generator(1)


def test_device_array_as_out(gpu):
    out = create_gpu_generator().uniform((3, 4), dtype="bfloat16")
    assert create_gpu_generator().normal(out=out) is out
    assert_same(out, create_cpu_generator().normal((3, 4), dtype="bfloat16"))


@pytest.mark.parametrize("interface", [{}, {"stream": None}], ids=["its stream", "no stream"])
def test_out_is_ordered_with_its_stream(library, interface):
    out = library.upload(np.full(1003, 7.0), lambda base: base[1:-1], **interface)
    assert create_gpu_generator().normal(out=out) is out
    assert_same(library.download(out), [7, *create_cpu_generator().normal(1001), 7])


@pytest.mark.parametrize(
    ("view", "interface", "error", "message"),
    [
        (np.transpose, {}, ValueError, "C-contiguous"),
        (np.ravel, {"data": (8, True)}, ValueError, "writable"),
        (np.ravel, {"data": (9, False)}, ValueError, "aligned"),
        (np.ravel, {"mask": 1}, ValueError, "masked"),
        (np.ravel, {"typestr": ">f8"}, TypeError, "real numbers"),
        (np.ravel, {"data": (8, False)}, ValueError, "not in the memory of any GPU"),
    ],
)
def test_invalid_out_raises(library, view, interface, error, message):
    with raises_and_keeps_state(generator := create_gpu_generator(), error, message):
        generator.uniform(out=library.upload(np.zeros((3, 4)), view, **interface))


def test_out_of_wrong_shape_or_on_host_raises(gpu):
    with pytest.raises(ValueError, match="shape"):
        create_gpu_generator().normal(5, out=create_gpu_generator().normal(6))
    with pytest.raises(TypeError, match="on the GPU"):
        create_gpu_generator().normal(out=np.empty(3))


def test_array_on_another_device_raises(fake_driver, library):
    generator = mrg.Generator(0, "cuda:1")
    for array in (create_gpu_generator().uniform(3), library.upload(np.ones(3))):
        for name in ("out", "high"):
            with raises_and_keeps_state(
                generator, ValueError, "is on cuda:0, but the draw is on cuda:1"
            ):
                generator.uniform(**{name: array})


def test_out_in_another_context_raises(gpu, library):
    context = gpu.pycuda.Device(0).make_context()
    memory = gpu.pycuda.mem_alloc(24)
    try:
        with pytest.raises(ValueError, match="autoprimaryctx"):
            create_gpu_generator().uniform(
                out=library.upload(np.ones(3), data=(int(memory), False))
            )
    finally:
        memory.free()
        context.detach()


@pytest.mark.parametrize(
    "name",
    select_names(lambda distribution: distribution.array_names),
)
def test_parameters_on_the_device(library, name):
    call = DISTRIBUTIONS[name].make_call(SIZE, DISTRIBUTIONS[name].mix_cases(SIZE))
    assert_same(
        call.convert_arrays(library.upload)(create_gpu_generator()), call(create_cpu_generator())
    )


@pytest.mark.parametrize(
    "name",
    select_names(lambda distribution: distribution.array_names),
)
def test_invalid_parameters_on_the_device(library, name):
    distribution, generator = DISTRIBUTIONS[name], create_gpu_generator()
    for invalid in distribution.invalid:
        if invalid.symbolic:
            with raises_and_keeps_state(generator, invalid.error, invalid.message):
                call = distribution.make_call(3, distribution.cases[0] | invalid.changes)
                arrays = {
                    k: distribution.broadcast_parameter(k, call.arguments[k], (3,))
                    for k in distribution.array_names
                }
                distribution.make_call(3, call.arguments | arrays).convert_arrays(library.upload)(
                    generator
                )


def test_device_parameters_must_fit_the_dtype(library):
    with raises_and_keeps_state(generator := create_gpu_generator(), ValueError, "wider dtype"):
        generator.integers(low=0, high=library.upload([5, 129]), dtype="int8")
    with raises_and_keeps_state(generator, ValueError, "wider dtype"):
        generator.poisson(lam=library.upload([1.0, 999.0]), dtype="uint8")
    with raises_and_keeps_state(generator, ValueError, "float16"):
        generator.normal(avg=library.upload([1e5, 0]), dtype="float16")


@pytest.mark.parametrize("dtype", [*"?bHiLef", bfloat16])
def test_parameters_of_any_dtype(library, dtype):
    avg = np.array([0, 1, -3, 100, 2**-20, 1 / 3]).astype(
        np.int64 if "u" in np.dtype(dtype).kind else float
    )
    avg = avg.astype(dtype)
    assert_same(
        create_gpu_generator().normal(avg=library.upload(avg)),
        create_cpu_generator().normal(avg=avg),
    )


@pytest.mark.parametrize(
    "view",
    [np.transpose, lambda x: x[::-1, ::2], lambda x: x[:, :1], lambda x: x[2, 3, ...]],
    ids=["transposed", "reversed", "column", "scalar"],
)
def test_parameters_of_any_strides(library, view):
    values = create_cpu_generator().uniform((6, 6))
    size = (2, *np.broadcast_shapes(view(values).shape, (6, 1)))
    expected = create_cpu_generator().normal(size, avg=view(values))
    assert_same(create_gpu_generator().normal(size, avg=library.upload(values, view)), expected)
    with pytest.raises(ValueError, match=r"std must .* -1$"):
        create_gpu_generator().normal(size, std=library.upload(-np.ones((6, 6)), view))


def test_rows_of_a_parameter_on_the_device(library):
    avg = np.arange(12, dtype="int8").reshape(4, 3)
    expected = create_cpu_generator().normal(avg=avg, rows=[3, 0])
    assert_same(create_gpu_generator().normal(avg=library.upload(avg), rows=[3, 0]), expected)


def test_jax_array_on_any_device_is_a_parameter(gpu):
    assert_same(
        *(g.normal(avg=jnp.arange(5.0)) for g in (create_gpu_generator(), create_cpu_generator()))
    )


def test_a_parameter_may_overlap_out(library):
    values = create_cpu_generator().uniform(999)
    out = library.upload(values)
    backwards = library.upload(values, np.flip, data=(out.base + 998 * 8, False))
    create_gpu_generator().normal(avg=backwards, out=out)
    assert_same(library.download(out), create_cpu_generator().normal(avg=values[::-1]))


def test_sample_is_a_parameter_of_the_next_draw(gpu):
    results = [
        g.normal(avg=g.normal(99), std=g.uniform(99))
        for g in (create_gpu_generator(), create_cpu_generator())
    ]
    assert_same(*results)


def test_the_array_interface_names_the_stream(gpu):
    sample = create_gpu_generator().normal((3, 4))
    interface = sample.__cuda_array_interface__
    assert (interface["data"], interface["stream"]) == ((sample.address, False), 1)


def test_dlpack_makes_the_consumers_stream_wait(library):
    sample, expected = create_gpu_generator().normal(999), create_cpu_generator().normal(999)
    sample.__dlpack__(stream=library.stream.handle)
    assert_same(library.download(library.queue_copy(sample.address, expected)), expected)


def test_dlpack_copies_on_request(gpu):
    sample, expected = create_gpu_generator().normal(9), create_cpu_generator().normal(9)
    assert_same(np.from_dlpack(sample, device="cpu"), expected)
    capsule = sample.__dlpack__(copy=True)
    create_gpu_generator().uniform(out=sample)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    address = ctypes.c_uint64.from_address(tensor).value
    assert_same(gpu.run(gpu.download, address, expected.nbytes).view(float), expected)
    for request in ({"dl_device": DLPACK_CPU, "copy": False}, {"dl_device": (2, 7)}):
        with pytest.raises(BufferError, match="can be exported to that device"):
            sample.__dlpack__(**request)


def test_jax_asarray_waits_for_the_sample_and_keeps_it(library, monkeypatch):
    def import_like_jax(exporter):
        capsules.append(exporter.__dlpack__(stream=library.stream.handle))
        return jnp.asarray(library.download(library.queue_copy(exporter.address, expected)))

    capsules, expected = [], create_cpu_generator().normal(99, dtype="float32")
    monkeypatch.setattr(jax.dlpack, "from_dlpack", import_like_jax)
    sample = create_gpu_generator().normal(99, dtype="float32")
    weak_sample = weakref.ref(sample)
    assert_same(jnp.asarray(sample), expected)
    del sample
    assert weak_sample() is not None


def test_out_is_ordered_with_the_consumer_of_its_export(library):
    sample, first = create_gpu_generator().normal(999), create_cpu_generator().normal(999)
    sample.__dlpack__(stream=library.stream.handle)
    before = library.queue_copy(sample.address, first)
    create_gpu_generator().uniform(out=sample)
    after = library.queue_copy(sample.address, first)
    assert_same(library.download(after), create_cpu_generator().uniform(999))
    assert_same(library.download(before), first)


def test_draw_during_graph_capture_raises(fake_driver, gpu, library):
    generator, stream = create_gpu_generator(), ctypes.c_void_p(library.stream.handle)
    array, sample = library.upload(np.ones(3)), generator.normal(3)
    gpu.run(call_driver, "cuStreamBeginCapture_v2", stream, 0)
    try:
        for name in ("out", "avg"):
            with raises_and_keeps_state(generator, mrg.CudaError, "being captured"):
                generator.normal(**{name: array})
        with pytest.raises(mrg.CudaError, match="being captured"):
            sample.__dlpack__(stream=stream.value)
    finally:
        fake_driver.fake_end_capture_and_launch(stream)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # of PyCUDA's own imports
def test_pycuda_gpuarray_as_out_and_parameter(gpu):
    from pycuda import gpuarray

    def draw_with_gpuarrays():
        avg, out = gpuarray.empty(99, np.float32), gpuarray.empty(99, np.float64)
        create_gpu_generator().uniform(out=avg)
        assert create_gpu_generator().normal(avg=avg[::-1], out=out) is out
        return out.get()

    avg = create_cpu_generator().uniform(99, dtype="float32")
    assert_same(
        gpu.run(draw_with_gpuarrays), create_cpu_generator().normal(avg=avg[::-1], dtype=float)
    )


class HostExporter:
    """Exports a capsule of host memory, so that consumers with no GPU can read it."""

    def __init__(self, array):
        self.array = array

    def __dlpack_device__(self):
        return DLPACK_CPU

    def __dlpack__(self, **options):
        return create_capsule(self.array, self.array.ctypes.data, DLPACK_CPU)


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3, 4)])
@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefd", bfloat16])
def test_numpy_and_jax_read_capsules(dtype, shape):
    array = np.asarray(create_cpu_generator().integers(size=shape, high=99)).astype(dtype)
    consumer = jnp if dtype is bfloat16 else np
    assert_same(consumer.from_dlpack(HostExporter(array)), array)


@pytest.mark.parametrize("consume", [np.from_dlpack, HostExporter.__dlpack__])
def test_a_capsule_keeps_its_owner_until_it_is_dropped(consume):
    owner = HostExporter(np.arange(3))
    holder, weak_owner = consume(owner), weakref.ref(owner.array)
    del owner
    gc.collect(1)
    assert weak_owner() is not None
    del holder
    assert weak_owner() is None


def test_indices_beyond_32_bits(real_gpu):
    size = 2**32 + 1000
    tail = create_gpu_generator().bits(size, dtype="uint8").get()[-2000:]
    assert_same(
        tail, create_cpu_generator().bits(size, dtype="uint8", rows=np.arange(size - 2000, size))
    )
