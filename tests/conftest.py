import os
from pathlib import Path

import pytensor
import pytensor.link.c.cvm  # importing it first under a test's cxx="" would fail permanently
import pytest
from hypothesis import settings

from mrgstreams.engine import kernel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["NUMBA", "CVM", "FAST_COMPILE"])
def mode(request):
    """The Numba, C and Python linkers."""
    return request.param


@pytest.fixture
def python_linker():
    """Make the Python linker the default mode, in which PyTensor compiles inner graphs."""
    with pytensor.config.change_flags(mode="FAST_COMPILE", cxx=""):
        yield


@pytest.fixture
def reference_directory():
    """The directory of SSJ's and clRNG's reference vectors, which this repository cannot ship."""
    default = Path(__file__).parents[2] / "shared" / "reference"
    directory = Path(os.environ.get("MRGSTREAMS_REFERENCE", default))
    if not directory.is_dir():
        pytest.skip("set MRGSTREAMS_REFERENCE to a directory with ssj-12x7x5.txt and clrng.json")
    return directory


@pytest.fixture(autouse=True)
def restore_kernel_settings():
    yield
    kernel.configure()
