"""Values, dtypes, broadcast patterns and gradients, against what tools/record_nnet.py recorded."""

import json

import numpy as np
import pytest
from pytensor.compile import Mode

from mrgstreams.linkers.numpy.linker import NumPyLinker
from tests.compat.nnet.cases import CASES, evaluate
from tests.helpers import DATA

with np.load(DATA / "theano-nnet.npz") as file:
    INDEX, NUMBERS = json.loads(file["index"].item()), file["numbers"]
MODES = Mode(NumPyLinker(), None), Mode(NumPyLinker(), "fast_run")


@pytest.mark.parametrize("floatX", ["float32", "float64"])
@pytest.mark.parametrize("name", CASES, ids=lambda name: name[:70])
def test_case(theano, name, floatX):
    with theano.change_flags(floatX=floatX), np.errstate(all="ignore"):
        arrays, patterns = evaluate(theano, name, *MODES)
    recorded = INDEX[f"{floatX} {name}"]
    assert patterns == recorded["patterns"]
    is_single = floatX == "float32" or any(array.dtype == "float32" for array in arrays)
    for array, (dtype, shape, start) in zip(arrays, recorded["arrays"], strict=True):
        assert (array.dtype, list(array.shape)) == (dtype, shape)
        expected = NUMBERS[start : start + array.size]
        assert np.isfinite(expected).all()
        error = (1e-5 if is_single else 1e-12) * max(1, abs(expected).max())
        np.testing.assert_allclose(array.ravel(), expected, rtol=0, atol=error)


def test_batch_statistics_are_constant_in_a_second_derivative(theano):
    x, ones = theano.shared(np.array([1.0, 2, 4])), np.ones(1)
    output, *statistics = theano.tensor.nnet.bn.batch_normalization_train(x, ones, 0 * ones)
    gradient = theano.grad(output[0], x)
    second_derivative = theano.grad(gradient[0], x, consider_constant=statistics)
    np.testing.assert_allclose(second_derivative.eval(), [0.38176496, -0.07635299, -0.07635299])


@pytest.mark.parametrize(
    ("rewrite", "expected"), [("local_ultra_fast_sigmoid", 0.7045454), ("local_hard_sigmoid", 0.65)]
)
def test_sigmoid_is_approximated_only_on_request(theano, rewrite, expected):
    x = theano.tensor.dscalar()
    y = theano.tensor.nnet.sigmoid(x)
    assert theano.function([x], y, MODES[1].including(rewrite))(0.75) == pytest.approx(expected)
    assert theano.function([x], y, MODES[1])(0.75) == pytest.approx(1 / (1 + np.exp(-0.75)))
