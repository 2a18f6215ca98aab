"""Compares the software fma of the Windows build with this machine's libm."""

import ctypes
import ctypes.util
import subprocess

import numpy as np
import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def software_fma(tmp_path_factory):
    library = tmp_path_factory.mktemp("fma") / "fma.so"
    flags = ["-std=c++17", "-O3", "-ffp-contract=off", "-shared", "-fPIC", "-DMRG_SUPPLIES_FMA"]
    source = ROOT / "mrgstreams/csrc/cpu/fma.cpp"
    subprocess.run(["g++", *flags, source, "-o", library], check=True)
    return ctypes.CDLL(library)


def generate_operands(dtype, count=60_000):
    """Yield operands of every magnitude, with ties, cancellation, overflow and underflow."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    digits = limits.nmant + 1

    def make_values(exponents):
        lengths = rng.integers(1, digits + 1, count)
        dense = 1 + np.ldexp(rng.integers(0, 2 ** (lengths - 1)), 1 - lengths)
        sparse = 1 + np.ldexp(rng.integers(-3, 4, count), 1 - lengths)
        signed = np.where(rng.random(count) < 0.5, dense, sparse) * rng.choice([-1, 1], count)
        return np.ldexp(signed, exponents).astype(dtype)

    first, product = rng.integers(limits.minexp - digits, limits.maxexp + 2, (2, count))
    a, b = make_values(first), make_values(product - first)
    yield a, b, -a * b
    yield a, b, make_values(product + rng.integers(-3 * digits, 3 * digits, count))
    yield a, b, make_values(product + digits + rng.integers(-2, 3, count))
    edges = np.array(
        [0, limits.smallest_subnormal, limits.tiny, 1, limits.max, np.inf, np.nan], dtype
    )
    yield np.reshape(np.meshgrid(*[[*edges, *-edges]] * 3), (3, -1))


@pytest.mark.parametrize("name, real", [("fma", ctypes.c_double), ("fmaf", ctypes.c_float)])
def test_software_fma_matches_libm(software_fma, name, real):
    def compute_results(library):
        function = ctypes.CFUNCTYPE(real, real, real, real)((name, library))
        return np.array([function(*triple).hex() for triple in cases.tolist()])

    with np.errstate(all="ignore"):
        cases = np.hstack(list(generate_operands(np.dtype(real)))).T
    is_mismatch = compute_results(software_fma) != compute_results(
        ctypes.CDLL(ctypes.util.find_library("m"))
    )
    assert cases[is_mismatch][:3].tolist() == []
