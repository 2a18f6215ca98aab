"""Run NumPy's tests of `Generator`, from the installed wheel, on `mrgstreams.random.Generator`.

    python -m tools.numpy_suite

The tests get `MRG31k3p` in place of `MT19937` and `PCG64`. Those that then fail with NumPy's own
`Generator` pin the values or the state of those bit generators. This one must pass all others,
except `KNOWN_DIFFERENCES`.

A pinned value would hide the assertions after it, so the comparison is repeated with array
assertions that check only shapes and dtype kinds. Most of the tests draw small arrays, so each
comparison is also repeated with the kernels drawing those.
"""

import contextlib
import io
import sys
from importlib import import_module
from unittest import mock

import numpy as np
import pytest

import mrgstreams as mrg

MODULES = [
    f"numpy.random.tests.{name}"
    for name in ("test_generator_mt19937", "test_generator_mt19937_regressions", "test_smoke")
]
OTHER_BIT_GENERATORS = ("TestPhilox", "TestSFC64", "TestPCG64", "TestDefaultRNG")
ARRAY_ASSERTIONS = ("assert_array_equal", "assert_array_almost_equal", "assert_allclose")
KNOWN_DIFFERENCES = {
    "TestRandomDist::test_random_distribution_of_lsb": (
        "NumPy's uniforms are multiples of 2**-53 or 2**-24. The kernel's are finer below 0.5."
    ),
    "TestRandomDist::test_poisson": (
        "It pins MT19937's values, which NumPy's sampler also gives on MRG31k3p by chance."
    ),
    "test_legacy_pickle": "A pickle of NumPy's own class is not a mrgstreams Generator.",
}


class ResultCollector:
    """A pytest plugin that records the result of each test."""

    def __init__(self):
        self.passed, self.failures = set(), {}

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.partition("::")[2]
        if report.failed:
            self.failures[name] = report.longreprtext
        elif report.passed and report.when == "call":
            self.passed.add(name)


def assert_same_layout(actual, desired, *arguments, **options):
    if np.ndim(actual) and np.ndim(desired):
        assert np.shape(actual) == np.shape(desired)
    if isinstance(actual, np.ndarray) and isinstance(desired, np.ndarray):
        assert (actual.dtype.kind == "f") == (desired.dtype.kind == "f")


def run_tests(generator_class, compare_values):
    replacements = {
        "Generator": generator_class,
        "MT19937": mrg.MRG31k3p,
        "PCG64": mrg.MRG31k3p,
        "random": generator_class(mrg.MRG31k3p(0)),
        **({} if compare_values else dict.fromkeys(ARRAY_ASSERTIONS, assert_same_layout)),
    }
    selection = " and ".join(f"not {name}" for name in OTHER_BIT_GENERATORS)
    options = [
        "--tb=native",
        "--assert=plain",
        "-p",
        "no:cacheprovider",
        "-p",
        "no:hypothesispytest",
        "-k",
        selection,
    ]
    collector = ResultCollector()
    with contextlib.ExitStack() as stack:
        for module in map(import_module, MODULES):
            stack.enter_context(mock.patch.dict(vars(module), replacements))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        pytest.main([*options, "--pyargs", *MODULES], plugins=[collector])
    return collector


def main():
    differences = {}
    for compare_values in True, False:
        expected = run_tests(np.random.Generator, compare_values)
        if not expected.passed:
            sys.exit("none of NumPy's tests passed with its own Generator")
        for min_kernel_size in mrg.random._MIN_KERNEL_SIZE, 2:
            with mock.patch.object(mrg.random, "_MIN_KERNEL_SIZE", min_kernel_size):
                actual = run_tests(mrg.random.Generator, compare_values)
            for name in expected.passed - actual.passed:
                differences[name.partition("[")[0]] = actual.failures.get(name, "it was skipped")
            print(
                f"comparing {'values' if compare_values else 'shapes'}, with kernels from "
                f"{min_kernel_size} elements: {len(actual.passed)} passed, "
                f"{len(actual.failures.keys() & expected.failures.keys())} pin values, "
                f"{len(expected.passed - actual.passed)} differ"
            )
    for name in sorted(differences.keys() - KNOWN_DIFFERENCES.keys()):
        print(f"FAILED {name}\n{differences[name]}\n")
    for name in sorted(KNOWN_DIFFERENCES.keys() - differences.keys()):
        print(f"{name} no longer differs; remove it from KNOWN_DIFFERENCES")
    return int(differences.keys() != KNOWN_DIFFERENCES.keys())


if __name__ == "__main__":
    sys.exit(main())
