"""The static types that users see."""

import inspect
import json

import numpy as np
import pytest

import mrgstreams as mrg
from tests.distribution_cases import DISTRIBUTIONS
from tests.helpers import ROOT, run_python
from tools import generate_overloads

# A type checker must report exactly the lines that end in "# error".
PROGRAM = """
from typing import Any, assert_type

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor.variable import TensorVariable

import mrgstreams as mrg

generator = mrg.Generator(1)
weights: NDArray[np.float32] = np.ones(3, np.float32)
assert_type(mrg.Generator(1).normal((3,)), NDArray[np.float64])
assert_type(generator.normal(weights.shape, std=2), NDArray[np.float64])
assert_type(generator.normal(avg=weights), NDArray[np.float64])
assert_type(generator.exponential(scale=2), np.float64)
assert_type(generator.uniform(3, dtype=np.float32), NDArray[np.float32])
assert_type(generator.uniform(3, dtype="float32"), NDArray[Any])
assert_type(generator.uniform(out=weights), NDArray[np.float32])
assert_type(generator.poisson(size=3, lam=[1, 2, 3]), NDArray[np.int64])
assert_type(generator.permutation(n=3), NDArray[np.int64])
assert_type(generator.bits(3), NDArray[np.uint32])
assert_type(generator.split(2)[0].dirichlet(alpha=weights), NDArray[np.float64])

x: TensorVariable = pt.matrix()
assert_type(mrg.Key(1).normal((x.shape[0], 3), std=x), TensorVariable)
assert_type(mrg.MRG_RandomStreams.from_seed(1).bernoulli(x.shape, p=0.5), TensorVariable)

generator.normal("three")  # error
generator.normal((3,), std="two")  # error
generator.normal((3,), scale=2)  # error
generator.gamma((3,))  # error
generator.gaussian((3,))  # error
mrg.Key(1).normal("three")  # error
mrg.Keys  # error
"""


def test_stub_matches_its_generator():
    assert generate_overloads.STUB_PATH.read_text() == generate_overloads.generate_stub()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_declared_type_matches_sample(name):
    distribution = DISTRIBUTIONS[name]
    declared = eval(
        generate_overloads.get_default_type(distribution.method), {"np": np, "Any": None}
    )
    assert declared in (None, distribution.draw(mrg.Generator(1), (2,)).dtype.type)
    if "size" in inspect.signature(getattr(mrg.Generator, distribution.method)).parameters:
        is_vector = distribution.method in generate_overloads.VECTOR_METHODS
        assert declared is None or (distribution.draw(mrg.Generator(1), ()).ndim > 0) == is_vector


def run_mypy(path):
    """Return the message for each line of `path` that has an error."""
    arguments = ["--config-file=", "--follow-imports=silent", "--output=json", path.name]
    result = run_python("-m", "mypy", *arguments, check=False, cwd=path.parent, MYPYPATH=str(ROOT))
    assert result.stdout, result.stderr
    reports = map(json.loads, result.stdout.splitlines())
    return {r["line"]: r["message"] for r in reports if r["severity"] == "error"}


def run_pyright(path):
    """Return the message for each line of `path` that has an error."""
    result = run_python("-m", "pyright", "--outputjson", path.name, check=False, cwd=path.parent)
    assert result.stdout, result.stderr
    reports = json.loads(result.stdout)["generalDiagnostics"]
    errors = [report for report in reports if report["severity"] == "error"]
    return {error["range"]["start"]["line"] + 1: error["message"] for error in errors}


@pytest.mark.slow
@pytest.mark.parametrize("run_checker", [run_mypy, run_pyright])
def test_type_checker_infers_results_and_reports_bad_calls(run_checker, tmp_path):
    path = tmp_path / "program.py"
    path.write_text(PROGRAM)
    errors = run_checker(path)
    expected = {i for i, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# error")}
    assert errors.keys() == expected, errors
