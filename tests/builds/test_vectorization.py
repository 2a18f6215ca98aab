"""Each distribution's loops are vectorized. One `const` struct or branch can prevent that."""

import re
import runpy
import subprocess
from unittest import mock

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow


def disassemble_backend(compiler, directory):
    """Compile the AVX2 backend, and return the instructions of each function and the symbols."""
    with mock.patch("setuptools.setup"):
        build = runpy.run_path(ROOT / "setup.py")
    flags = [*build["FLAGS"], *build["INSTRUCTION_SETS"]["avx2"], "-DMRG_TARGET=avx2"]
    backend = directory / "backend.o"
    subprocess.run([compiler, *flags, "-c", ROOT / build["BACKEND"], "-o", backend], check=True)
    listing = subprocess.check_output(["objdump", "-dC", "--no-show-raw-insn", backend], text=True)
    _, *parts = re.split(r"^[0-9a-f]+ <(.*)>:$", listing, flags=re.M)
    symbols = subprocess.check_output(["nm", "-C", backend], text=True).splitlines()
    return dict(zip(parts[::2], parts[1::2], strict=True)), symbols


@pytest.fixture(scope="module", params=["g++", "clang++"])
def backend(request, tmp_path_factory):
    return disassemble_backend(request.param, tmp_path_factory.mktemp("backend"))


def is_vectorized(instructions):
    """A vectorized loop has the word's vector subtraction, followed by 256-bit arithmetic."""
    return "vpsubd" in instructions and re.search(r"v(p|mul|fm|cvt|cmp)\w+ .*%ymm", instructions)


def test_every_vectorizable_loop_is_vectorized(backend):
    functions, _ = backend
    # The last template argument of `attempt_loop` is the sampler's `is_vectorizable`.
    expected = [
        name for name in functions if re.search(r"attempt_loop<.*true>\(|pairs_loop<", name)
    ]
    expected = [name for name in expected if "PackedStep" not in name]  # which only copies
    assert len(expected) > 100
    assert [name for name in expected if not is_vectorized(functions[name])] == []


def test_scalar_loop_is_detected(backend):
    functions, _ = backend
    scalar = [
        name for name in functions if re.search(r"attempt_loop<mrg::Poisson, mrg::Poisson,", name)
    ]
    assert scalar and not any(is_vectorized(functions[name]) for name in scalar)


def test_no_function_is_shared_with_another_instruction_set(backend):
    """The linker would keep one copy, which might hold instructions that the processor lacks."""
    _, symbols = backend
    assert [line for line in symbols if " W " in line and "mrg::avx2::" not in line] == []
