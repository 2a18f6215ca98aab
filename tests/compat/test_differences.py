"""Where Theano was wrong, the result is correct, with one warning at the calling line."""

import inspect

import numpy as np
import pytest

from mrgstreams.compat.notices import TheanoWarning


@pytest.fixture(
    params=["sandbox.rng_mrg.MRG_RandomStreams", "tensor.shared_randomstreams.RandomStreams"]
)
def streams(theano, request):
    return eval(f"theano.{request.param}")


def test_truncated_normal_warns_once_at_calling_line(theano):
    srng = theano.sandbox.rng_mrg.MRG_RandomStreams(1)
    with pytest.warns(TheanoWarning, match="truncated normals") as records:
        line = inspect.currentframe().f_lineno + 1
        srng.truncated_normal((2,))
        srng.normal((2,), truncate=True)
    assert [(warning.filename, warning.lineno) for warning in records] == [(__file__, line)]


@pytest.mark.parametrize("closed_over", [False, True])
def test_omitted_scan_updates_are_applied(theano, streams, closed_over):
    def build_scan():
        srng = streams(1)
        outside = srng.uniform((2,))
        steps, updates = theano.scan(
            lambda: outside * 1 if closed_over else srng.uniform((2,)), n_steps=3
        )
        return [steps, outside], updates

    outputs, updates = build_scan()
    with_updates = theano.function([], outputs[0], updates=updates)
    with pytest.warns(TheanoWarning, match="was not given the scan's updates") as records:
        without_updates = theano.function([], build_scan()[0])
    assert records[0].filename == __file__
    values = [without_updates()[0] for _ in range(3)]
    np.testing.assert_array_equal(values, [with_updates() for _ in range(3)])
    assert len(np.unique(values)) == 18


def test_draw_replaced_by_givens_needs_no_inputs(theano, streams):
    size = theano.tensor.lscalar()
    steps, _ = theano.scan(lambda: streams(1).uniform((size,)), n_steps=2)
    replacement = np.ones((2, 2), steps.dtype)
    assert theano.function([], steps.sum(), givens={steps: replacement})() == 4


def test_ddof_over_several_axes_matches_numpy(theano):
    x = np.arange(6.0).reshape(2, 3)
    with pytest.warns(TheanoWarning, match="ddof"):
        assert theano.shared(x).var(ddof=1).eval() == x.var(ddof=1)


def test_inverse_permutation_gradient_is_correct(theano):
    with pytest.warns(TheanoWarning, match="inverse permutation"):
        theano.gradient.verify_grad(
            lambda x: theano.tensor.permute_row_elements(x, [2, 0, 1], inverse=1), [np.ones((2, 3))]
        )


def test_gradient_of_broadcast_row_is_correct(theano):
    theano.gradient.verify_grad(lambda x: theano.tensor.alloc(x, 2, 3), [np.ones((1, 3))])


def test_row_assigned_to_full_slice_broadcasts_after_rewrites(theano):
    x, row = theano.tensor.dmatrices(2)
    function = theano.function([x, row], theano.tensor.set_subtensor(x[:], row), mode="FAST_RUN")
    assert function(np.zeros((2, 1)), [[5]]).tolist() == [[5], [5]]


def test_unravel_index_applies_fortran_order(theano):
    with pytest.warns(TheanoWarning, match="unravel_index"):
        rows, _ = theano.tensor.unravel_index(theano.shared(np.array([1, 4])), (2, 3), order="F")
    assert rows.eval().tolist() == np.unravel_index([1, 4], (2, 3), order="F")[0].tolist()
