"""The memory that a draw allocates, `malloc` included, as measured by the operating system."""

import mmap
import sys
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

import mrgstreams as mrg
from tests.helpers import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/self/statm")

# Without these, glibc would serve requests from address space that it has already reserved.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}

PRELUDE = """
import contextlib, ctypes, resource
import numpy as np
import mrgstreams as mrg

@contextlib.contextmanager
def limit_extra_memory(size):
    with open("/proc/self/statm") as file:
        used = int(file.read().split()[0]) * resource.getpagesize()
    limits = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (used + size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)
"""

ALLOCATION_SCRIPT = """
from tests.distribution_cases import DISTRIBUTIONS

def allocates_only_output(draw):
    size = draw().nbytes  # this also starts the kernel's threads
    with limit_extra_memory(int(1.01 * size)), contextlib.suppress(MemoryError):
        return draw().nbytes == size
    return False

generator, libc = mrg.Generator(1), ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p

def draw_with_scratch_buffer():
    sample, scratch = generator.normal((2000, 2000)), libc.malloc(10**6)
    if not scratch:
        raise MemoryError
    libc.free(ctypes.c_void_p(scratch))
    return sample

print("control", allocates_only_output(draw_with_scratch_buffer), sep=":")
for name, distribution in DISTRIBUTIONS.items():
    if distribution.supports_rows:
        call = distribution.make_call((2000, 2000), distribution.mix_cases((2000, 1)))
        print(name, allocates_only_output(lambda: call(generator)), sep=":")
"""


def test_elementwise_draw_allocates_only_its_output():
    """Each draw must succeed with an address-space limit of 1.01 times its output."""
    lines = run_python("-c", PRELUDE + ALLOCATION_SCRIPT, **MALLOC_SETTINGS).stdout.splitlines()
    results = dict(line.split(":") for line in lines)
    assert results["normal"] == "True"
    assert [name for name, result in results.items() if result != "True"] == ["control"]


NEW_THREAD_SCRIPT = """
generator, out, malloc = mrg.Generator(1), np.empty(10**7), ctypes.CDLL(None).malloc
malloc.restype = ctypes.c_void_p
with limit_extra_memory(0):
    while malloc(2**17):  # use up the free heap blocks that could hold the workspace
        pass
    try:
        generator.normal(out=out)
    except MemoryError as error:
        print(error)

mrg.Generator(1).normal(1)
stack, _ = resource.getrlimit(resource.RLIMIT_STACK)
with limit_extra_memory(stack + 2**16):  # enough to start a worker thread, and no more
    generator.normal(out=out)
assert (out == mrg.Generator(1).normal(out.shape)).all()
"""


def test_workspace_allocation_failure_is_recoverable():
    """The calling thread raises and keeps its state. A worker thread skips the tasks."""
    result = run_python(
        "-c", PRELUDE + NEW_THREAD_SCRIPT, MRGSTREAMS_NUM_THREADS="2", **MALLOC_SETTINGS
    )
    assert "bytes of workspace" in result.stdout


def get_address_space_size():
    return int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE


def test_failed_draw_frees_its_output(mode):
    p, output_bytes = pt.matrix(), 2**26
    sample = mrg.MRG_RandomStreams.from_seed(1).choice(size=output_bytes // 8, p=p)
    f, sizes = pytensor.function([p], sample, mode=mode), []
    for _ in range(12):
        with pytest.raises(ValueError, match="holds NaN"):
            f([[1.0, np.nan]])
        sizes.append(get_address_space_size())
    assert sizes[-1] - sizes[1] < 3 * output_bytes
