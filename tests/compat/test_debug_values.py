"""`compute_test_value` and `DebugMode`. Expected draws are Theano 1.0.5's."""

import numpy as np
import pytest


def test_gradient_has_test_value(theano):
    with theano.change_flags(compute_test_value="raise"):
        x = theano.tensor.dvector()
        x.tag.test_value = np.array([-1.0, 2.0])
        cost = theano.tensor.switch(x > 0, x**3, -x).sum()
        assert theano.grad(cost, x).tag.test_value.tolist() == [-1, 12]


def test_clone_has_test_values(theano):
    with theano.change_flags(compute_test_value="raise"):
        x, y = theano.tensor.dvectors(2)
        x.tag.test_value, y.tag.test_value = np.ones(2), np.ones(2)
        cloned = theano.clone((x * 3).sum(), {x: y.reshape((2,))}, strict=False)
        assert (cloned + 1).tag.test_value == 7


@pytest.mark.parametrize("constructor", ["T.vector('x')", "T.dvector('x')", "T.dvectors('xy')[0]"])
def test_missing_test_value_is_reported(theano, constructor):
    x = eval(constructor, {"T": theano.tensor})
    with (
        theano.change_flags(compute_test_value="raise"),
        pytest.raises(ValueError, match="input x"),
    ):
        x.sum()
    with theano.change_flags(compute_test_value="warn"), pytest.warns(match="input x"):
        abs(x)
    with theano.change_flags(compute_test_value="ignore"):
        assert not hasattr(abs(x).tag, "test_value")


def test_compilation_needs_no_test_values(theano):
    x = theano.tensor.dvector()
    cost = theano.tensor.log(1 + theano.tensor.exp(x)).sum()
    with theano.change_flags(compute_test_value="raise"):
        assert theano.function([x], cost, "FAST_RUN")([1000]) == 1000


def test_shape_mismatch_raises_when_graph_is_built(theano):
    with theano.change_flags(compute_test_value="raise"):
        x = theano.tensor.dmatrix()
        x.tag.test_value = np.ones((2, 3))
        with pytest.raises(ValueError, match=r"not aligned|mismatch"):
            theano.dot(x, x)


@pytest.mark.parametrize("compute_test_value", ["off", "raise", "warn"])
def test_test_values_do_not_change_draws_in_scan(theano, compute_test_value):
    with theano.change_flags(compute_test_value=compute_test_value):
        x = theano.tensor.dmatrix()
        x.tag.test_value = np.ones((2, 3))
        streams = theano.sandbox.rng_mrg.MRG_RandomStreams(1234)
        rows, updates = theano.scan(lambda row: row * streams.uniform(row.shape), x)
        compute_sum = theano.function([x], rows.sum(), updates=updates)
    sums = [compute_sum(np.ones((2, 3))) for _ in range(2)]
    np.testing.assert_allclose(sums, [3.1566, 2.5368], atol=5e-5)


def test_test_value_of_draw_is_its_first_sample(theano):
    with theano.change_flags(compute_test_value="raise"):
        samples = [
            theano.sandbox.rng_mrg.MRG_RandomStreams(1).normal((2,)),
            theano.tensor.shared_randomstreams.RandomStreams(1).normal((2,)),
        ]
    for sample in samples:
        np.testing.assert_array_equal(sample.tag.test_value, sample.eval())


def test_debug_assert_raises_or_warns(theano):
    with (
        theano.change_flags(compute_test_value="raise"),
        pytest.raises(AssertionError, match="NaN"),
    ):
        theano.gof.op.debug_assert(False, "NaN")
    with theano.change_flags(compute_test_value="warn"), pytest.warns(match="NaN"):
        theano.gof.op.debug_error_message("NaN")


def test_discarded_flag_context_does_not_restore_flags(theano):
    """A nested `with model:` of PyMC3 drops the outer context while it is still entered."""
    with theano.change_flags(compute_test_value="off"):
        theano.config.change_flags(compute_test_value="raise").__enter__()
        assert theano.config.compute_test_value == "raise"


def test_debug_mode_advances_random_state(theano):
    sample = theano.sandbox.rng_mrg.MRG_RandomStreams(1).uniform((2,), dtype="float64")
    draw_sample = theano.function([], sample[1], theano.compile.DebugMode(check_c_code=False))
    np.testing.assert_allclose([draw_sample(), draw_sample()], [0.7364, 0.3892], atol=5e-5)
