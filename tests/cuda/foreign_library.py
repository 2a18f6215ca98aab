"""Another library on the same GPU, made of PyCUDA alone, with a non-blocking stream."""

from types import SimpleNamespace

import numpy as np

NON_BLOCKING = 1


class ForeignLibrary:
    def __init__(self, gpu):
        self.gpu, self.pycuda, self.allocations = gpu, gpu.pycuda, []
        self.stream = gpu.run(self.pycuda.Stream, NON_BLOCKING)

    def close(self):
        self.pycuda.Context.synchronize()
        self.stream, self.allocations = None, []

    def upload(self, values, select_view=lambda base: base, **interface):
        """Return `select_view(values)` on the device. The copy is only queued, on our stream."""
        host = np.array(values, order="C")
        view = select_view(host)
        self.allocations.append(self.gpu.run(self.pycuda.mem_alloc, max(host.nbytes, 1)))
        base = int(self.allocations[-1])
        self.gpu.run(self.pycuda.memcpy_htod_async, base, host.tobytes(), self.stream)
        defaults = {
            "version": 3,
            "shape": view.shape,
            "typestr": view.dtype.str,
            "strides": view.strides,
            "data": (base + view.ctypes.data - host.ctypes.data, False),
            "stream": self.stream.handle,
        }
        return SimpleNamespace(__cuda_array_interface__=defaults | interface, base=base, like=host)

    def queue_copy(self, address, like):
        """Return a new array of what `address` holds when this library's stream reaches it."""
        copy = self.upload(np.zeros_like(like))
        self.gpu.run(self.pycuda.memcpy_dtod_async, copy.base, address, like.nbytes, self.stream)
        return copy

    def download(self, array):
        """Return the base of `array`, after waiting for this library's stream alone."""
        host = np.empty(array.like.nbytes, np.uint8)
        self.gpu.run(self.pycuda.memcpy_dtoh_async, host, array.base, self.stream)
        self.gpu.run(self.stream.synchronize)
        return host.view(array.like.dtype).reshape(array.like.shape)
