"""Features of `theano.function` that PyTensor's lacks. Expected values are Theano 1.0.5's."""

import io
import pickle

import numpy as np
import pytest


def test_dict_outputs_are_sorted_by_key(theano):
    x = theano.tensor.dscalar()
    results = theano.function([x], {"loss": x * 2, "error": x})(3)
    assert list(results.items()) == [("error", 3), ("loss", 6)]


def test_copy_has_independent_defaults(theano):
    x, total = theano.tensor.dscalars(2)
    first = theano.function([x, theano.In(total, value=2, update=total + x)], [x * total])
    second = first.copy()
    assert [second(3), second(3), first(1)] == [[6], [15], [2]]
    assert (first.value[total], second.value[total]) == (3, 8)


def test_pickle_keeps_updated_default(theano):
    x, total = theano.tensor.dscalars(2)
    accumulate = theano.function([x, theano.In(total, value=2, update=total + x)], total)
    accumulate(3)
    assert pickle.loads(pickle.dumps(accumulate))(0) == 5


def test_unknown_key_raises(theano):
    with pytest.raises(KeyError, match="'weight'"):
        theano.function([], theano.shared(1))["weight"]


@pytest.mark.parametrize(("operator", "expected"), [("add", 200), ("mul", 2.0**100)])
def test_hundred_operands_run_without_compiler(theano, operator, expected):
    terms = [theano.shared(np.int8(2)) for _ in range(99)] + [theano.shared(2.0)]
    assert getattr(theano.tensor, operator)(*terms).eval() == expected


def test_debugprint_takes_theano_arguments(theano):
    buffer = io.StringIO()
    theano.printing.debugprint(-theano.tensor.dscalar("x"), -1, False, buffer, "int")
    assert "x [id 1]" in buffer.getvalue()


def test_rewritten_and_pickled_eigh_equals_numpy(theano):
    matrix = np.array([[2.0, 1, 0], [1, 3, 1], [0, 1, 5]], "float32")
    x = theano.tensor.fmatrix()
    decompose = theano.function([x], theano.tensor.nlinalg.eigh(x + 1), "FAST_RUN")
    actual = pickle.loads(pickle.dumps(decompose))(matrix)
    np.testing.assert_equal(actual, list(np.linalg.eigh(matrix + 1)))
