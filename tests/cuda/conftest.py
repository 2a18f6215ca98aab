import ctypes
import os

import pytest

from mrgstreams.engine import cuda
from mrgstreams.engine.cuda.runtime import open_runtime
from tests.cuda.foreign_library import ForeignLibrary


def open_or_skip(open_device):
    try:
        return open_device(0)
    except cuda.CudaError as error:
        if os.environ.get("MRGSTREAMS_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def gpu():
    """cuda:0 of whichever driver is loaded: NVIDIA's, or the fake one of .ci/cuda."""
    return open_or_skip(cuda.open_gpu)


@pytest.fixture(scope="session")
def runtime():
    """The same device, without PyCUDA."""
    return open_or_skip(open_runtime)


@pytest.fixture
def fake_driver(gpu):
    """The fake driver, which counts the calls that it receives."""
    if "fake" not in gpu.runtime.name:
        pytest.skip("needs the fake driver")
    driver = ctypes.CDLL("libcuda.so.1")
    yield driver
    assert driver.fake_get_context_depth() == 0


@pytest.fixture
def real_gpu(gpu):
    if "fake" in gpu.runtime.name:
        pytest.skip("needs a real GPU")
    return gpu


@pytest.fixture
def library(gpu):
    library = ForeignLibrary(gpu)
    yield library
    gpu.run(library.close)
